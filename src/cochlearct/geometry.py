"""Points and 4 x 4 transforms, in LPS millimetres."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
"""Swaps left and right."""


def as_right(side: str) -> np.ndarray:
    """The transform between an ear of this side and a right ear: `MIRROR`, or the identity."""
    return MIRROR if side == "left" else np.eye(4)


def affine(linear: ArrayLike | None = None, offset: ArrayLike = 0.0) -> np.ndarray:
    """Build a 4 x 4 transform from its 3 x 3 part (the identity by default) and its translation."""
    matrix = np.eye(4)
    if linear is not None:
        matrix[:3, :3] = linear
    matrix[:3, 3] = offset
    return matrix


def transform(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Apply a 4 x 4 transform to points of shape (..., 3)."""
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


def nearest_rotation(linear: np.ndarray) -> np.ndarray:
    """The proper rotation closest to a 3 x 3 matrix."""
    u, _, vt = np.linalg.svd(linear)
    return u @ np.diag([1.0, 1.0, np.sign(np.linalg.det(u @ vt))]) @ vt


def fit_rigid(source: ArrayLike, target: ArrayLike) -> tuple[np.ndarray, float]:
    """The least-squares rigid transform from `source` to `target` points, and its RMS residual in mm."""
    moving, fixed = np.asarray(source, float), np.asarray(target, float)
    rotation = nearest_rotation((fixed - fixed.mean(0)).T @ (moving - moving.mean(0)))
    matrix = affine(rotation, fixed.mean(0) - rotation @ moving.mean(0))
    return matrix, float(np.sqrt(((transform(matrix, moving) - fixed) ** 2).sum(1).mean()))
