"""Named landmarks, of which a user may have moved or removed some."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cochlearct.geometry import fit_rigid
from cochlearct.landmarks import COCHLEA, LANDMARKS

Points = Mapping[str, Any]
"""LPS positions by landmark name."""

CENTRE = LANDMARKS[COCHLEA]


def named(positions: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(LANDMARKS, positions))


def edited(points: Points, edits: Points) -> dict[str, Any]:
    """The points after `edits`, in which None removes one."""
    return {name: point for name in points if (point := edits.get(name, points[name])) is not None}


def pairs(source: Points, target: Points) -> tuple[np.ndarray, np.ndarray]:
    names = [name for name in source if name in target]
    return np.array([source[name] for name in names]), np.array([target[name] for name in names])


def fit(source: Points, target: Points) -> np.ndarray | None:
    """The rigid transform between the landmarks that both have, or None if those are too few to fix one."""
    moving, fixed = pairs(source, target)
    return fit_rigid(moving, fixed)[0] if len(moving) >= 3 else None
