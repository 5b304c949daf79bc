import json

import numpy as np
import pytest
import torch

import cochlearct
from cochlearct import Refusal
from cochlearct.locating.pipeline import LOCATOR
from cochlearct.networks.model_file import load_model, save_model
from cochlearct.restoring.networks import Detector, Generator
from cochlearct.restoring.pipeline import RESTORER

CPU = torch.device("cpu")
ARCHITECTURE = {"generator": {"widths": [4, 6]}, "detector": {"widths": [4, 4, 4]}}


@pytest.fixture
def saved(tmp_path):
    torch.manual_seed(0)
    networks = {"generator": Generator(widths=[4, 6]), "detector": Detector(widths=[4, 4, 4])}
    networks["detector"](1000 * torch.randn(2, 16, 16, 16))  # gives its batch norms statistics to keep
    description = {"name": "tiny", "architecture": ARCHITECTURE, "preprocessing": RESTORER.preprocessing}
    save_model(tmp_path / "tiny.npz", RESTORER, networks, description)
    return tmp_path / "tiny.npz", networks


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {"description": json.dumps(json.loads(str(arrays["description"])) | changes)})


def test_a_saved_network_gives_the_same_answer_when_loaded(saved):
    path, networks = saved
    hu = 1000 * torch.randn(1, 16, 16, 16)
    with torch.no_grad():
        loaded, original = load_model(RESTORER, path, CPU).networks["detector"](hu), networks["detector"].eval()(hu)
    assert loaded.numpy() == pytest.approx(original.numpy(), abs=0.01)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "newer"),
        ({"preprocessing": "percentiles"}, "preprocessing"),
        ({"architecture": ARCHITECTURE | {"generator": {"widths": [8, 8]}}}, "damaged"),
    ],
)
def test_a_model_that_this_release_cannot_run_is_refused(saved, changes, cause):
    rewrite(saved[0], **changes)
    with pytest.raises(Refusal, match=cause):
        load_model(RESTORER, saved[0], CPU)


@pytest.mark.parametrize("damage", [lambda whole: whole[:2000], lambda whole: b"", lambda whole: b"weights"])
def test_a_damaged_file_is_refused(saved, damage):
    saved[0].write_bytes(damage(saved[0].read_bytes()))
    with pytest.raises(Refusal, match="damaged"):
        load_model(RESTORER, saved[0], CPU)


def test_a_missing_file_or_the_other_stages_model_is_refused(saved, tmp_path):
    with pytest.raises(Refusal, match="cannot be read"):
        load_model(LOCATOR, tmp_path / "absent.npz", CPU)
    with pytest.raises(Refusal, match="give a HeadLocNet model"):
        load_model(LOCATOR, saved[0], CPU)


def test_the_shipped_models_fit_in_twelve_megabytes():
    assert sum(path.stat().st_size for path in cochlearct.DATA.glob("*.npz")) < 12e6
