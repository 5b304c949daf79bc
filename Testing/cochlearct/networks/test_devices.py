import pytest
import torch

from cochlearct import Refusal
from cochlearct.networks.devices import for_device, run_on
from cochlearct.restoring.networks import Generator


def fails_on_cuda(device):
    if device.type == "cuda":
        raise RuntimeError("CUDA out of memory.\nA long account of the allocator")
    return 42


@pytest.fixture
def card(monkeypatch):
    return lambda present: monkeypatch.setattr(torch.cuda, "is_available", lambda: present)


def test_auto_falls_back_to_the_cpu_and_says_so(card):
    card(True)
    assert run_on("auto", fails_on_cuda) == (
        42,
        "cpu",
        ("The CUDA card failed (CUDA out of memory.), so the CPU was used.",),
    )


def test_without_a_card_auto_takes_the_cpu_silently(card):
    card(False)
    assert run_on("auto", fails_on_cuda) == (42, "cpu", ())


@pytest.mark.parametrize(
    ("present", "name", "cause"), [(True, "cuda", "failed"), (False, "cuda", "no CUDA"), (True, "gpu", "'gpu'")]
)
def test_a_device_that_was_asked_for_and_cannot_work_is_refused(card, present, name, cause):
    card(present)
    with pytest.raises(Refusal, match=cause):
        run_on(name, fails_on_cuda)


def test_a_generator_gives_about_the_same_image_and_gradients_in_half_precision():
    torch.manual_seed(0)
    generator = for_device(Generator(widths=[16, 16, 32]), torch.device("cpu"))
    torch.nn.init.normal_(generator.head.weight, std=0.02)
    hu, results = 1000 * torch.randn(4, 16, 16, 16), []
    for half in (False, True):
        with torch.autocast("cpu", enabled=half):
            image = generator(hu)
        results.append([image.detach(), *torch.autograd.grad(image.square().mean(), list(generator.parameters()))])
    errors = [float((half - full).norm() / full.norm()) for full, half in zip(*results)]
    assert errors[0] < 0.01
    assert max(errors) < 0.4
