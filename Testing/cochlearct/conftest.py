import json

import numpy as np
import pytest

import cochlearct
from cochlearct.atlas import load_atlas


@pytest.fixture(scope="session")
def sample():
    return cochlearct.read(cochlearct.SAMPLE_SCAN)


@pytest.fixture(scope="session")
def atlas():
    return load_atlas()


@pytest.fixture(scope="session")
def labels(shared_data):
    """Reads a real scan's landmark file, with its points as arrays."""

    def read(name):
        found = json.loads((shared_data / f"{name}.json").read_text())
        return found | {
            side: {k: np.array(p) for k, p in found[side].items()} for side in ("left", "right") if side in found
        }

    return read
