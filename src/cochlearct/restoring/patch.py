"""The cube around a cochlea that the restoring networks see."""

from __future__ import annotations

from itertools import permutations

import numpy as np
import torch

from cochlearct.geometry import affine, nearest_rotation, transform
from cochlearct.intensity import AIR_HU, GreyScale
from cochlearct.resampling import resample_hu
from cochlearct.volume import Grid, Volume

SPACING_MM = 0.4
SIZE = 96
_LIMITS_HU = (AIR_HU, 30000.0)


def patch_grid(scan: Grid, centre: np.ndarray, size: int = SIZE) -> Grid:
    """A 0.4 mm cube along the scan's own axes, ordered like L, P, S.

    One of its voxels lies on one of the scan's, so that a 0.4 mm scan is not blurred by interpolation.
    """
    directions = scan.affine[:3, :3] / scan.spacing_mm
    directions = max((directions[:, order] for order in permutations(range(3))), key=lambda each: np.abs(each).trace())
    linear = SPACING_MM * nearest_rotation(directions * np.sign(np.diag(directions)))
    anchor = transform(scan.affine, np.rint(scan.index(centre)))
    steps = np.rint(np.linalg.solve(linear, centre - anchor)) - size // 2
    return Grid((size,) * 3, affine(linear, anchor + linear @ steps))


def cut_patch(scan: Volume, grid: Grid, scale: GreyScale = GreyScale()) -> torch.Tensor:  # noqa: B008 (frozen)
    """The scan on `grid` in HU, metal included. Beyond the scan its edge carries on, which adds no false wall."""
    return resample_hu(scan, grid, scale, limits_hu=_LIMITS_HU, fill=None)
