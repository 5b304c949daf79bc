import numpy as np
import pytest
import torch

from training.data.prepared import prepare
from training.workspace import Workspace

SUBSET = {
    "train": ["pcir-a-soft", "nasalseg-021", "nasalseg-020", "labyrinths/f01", "labyrinths/t06"],
    "check": ["nasalseg-029", "labyrinths/t07"],
}


@pytest.fixture(scope="session")
def scans(shared_data, tmp_path_factory):
    """A few of the real scans, laid out like all of them."""
    folder = tmp_path_factory.mktemp("scans")
    for split, names in SUBSET.items():
        (folder / split / "labyrinths").mkdir(parents=True)
        for path in (path for name in names for path in (shared_data / split).glob(f"{name}*")):
            (folder / path.relative_to(shared_data)).symlink_to(path)
    return folder


@pytest.fixture(scope="session")
def workspace(scans, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("work"), torch.device("cpu"))
    prepare(scans, workspace.folder / "prepared")
    return workspace


@pytest.fixture
def rng():
    return np.random.default_rng(0)
