"""The reference that ears are aligned to."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from cochlearct import DATA
from cochlearct.geometry import MIRROR, transform
from cochlearct.volume import Volume

ATLAS_FILE = DATA / "atlas.npz"


@dataclass(frozen=True, eq=False)
class Atlas:
    """A reference CT and, for one side or both, its seven landmarks as a (7, 3) array in `LANDMARKS` order."""

    volume: Volume
    landmarks: dict[str, np.ndarray]


def _both(right: np.ndarray) -> dict[str, np.ndarray]:
    return {"left": transform(MIRROR, right), "right": right}


@lru_cache(maxsize=1)
def atlas_landmarks() -> dict[str, np.ndarray]:
    """The shipped atlas's landmarks, without the cost of loading its voxels."""
    with np.load(ATLAS_FILE) as file:
        return _both(file["landmarks"])


def load_atlas(path: Path = ATLAS_FILE) -> Atlas:
    """The shipped group-mean atlas. Its file holds the right half, which ends at the midline."""
    with np.load(path) as file:
        half = file["hu"]
        return Atlas(Volume(np.concatenate([half, half[..., ::-1]], -1), file["affine"]), _both(file["landmarks"]))
