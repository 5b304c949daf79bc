import pytest
import torch

from cochlearct import Refusal
from cochlearct.networks.devices import run_on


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
