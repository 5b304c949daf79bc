"""MSSIM, the measure of how close a synthetic Pre-CT is to the real one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from cochlearct.errors import Refusal
from cochlearct.filters import blur
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.volume import Grid, Volume

_BOX, _SPACING_MM, _COCHLEA_MM = 56, 0.4, 5.0
_WINDOW_SIGMA, _WINDOW_RADIUS = 1.5, 5


@dataclass(frozen=True)
class Mssim:
    box: float
    """The mean over the 22.4 mm box, as in the paper."""
    cochlea: float
    """The mean within 5 mm of the cochlea's centre; the box's stays high even if the cochlea is painted solid."""


def ssim_map(truth: torch.Tensor, candidate: torch.Tensor, value_range: float | torch.Tensor) -> torch.Tensor:
    """Local structural similarity (Wang et al. 2004) with Gaussian windows, for images whose air is 0."""
    x, y = truth / value_range, candidate / value_range
    mean_x, mean_y, squares, product = blur(torch.stack([x, y, x * x + y * y, x * y]), _WINDOW_SIGMA)
    cross, power = mean_x * mean_y, mean_x**2 + mean_y**2
    return (2 * cross + 0.01**2) * (2 * (product - cross) + 0.03**2) / ((power + 0.01**2) * (squares - power + 0.03**2))


def mssim(truth: Volume, candidate: Volume, centre: ArrayLike) -> Mssim:
    """Compare two volumes that lie in the same patient space, around a cochlea.

    The candidate is first mapped linearly onto the truth, since cone-beam values are not HU. Voxels that either
    volume lacks are left out.

    Example:
        >>> from cochlearct.atlas import load_atlas
        >>> atlas = load_atlas()
        >>> round(mssim(atlas.volume, atlas.volume, atlas.landmarks["left"][4]).cochlea, 3)
        1.0
    """
    box = Grid.around(centre, (_BOX,) * 3, _SPACING_MM)
    blocks = [volume.crop(box.corners, 1) for volume in (truth, candidate)]
    x, y = (regrid(tensor(block.array), block.grid, box).double() for block in blocks)
    at = positions(box).numpy()
    seen = torch.from_numpy((truth.grid.depth_mm(at) >= 0) & (candidate.grid.depth_mm(at) >= 0))
    near = seen & torch.from_numpy(np.linalg.norm(at - np.asarray(centre), axis=-1) <= _COCHLEA_MM)
    if not near.any() or x[seen].std() == 0:
        raise Refusal("The two scans do not both show the cochlea, so they cannot be compared; register them first.")
    y = y - y[seen].mean()
    y = y * ((x * y)[seen].mean() / (y[seen].square().mean() + 1e-12)) + x[seen].mean()
    air = x[seen].min()
    local = ssim_map(x - air, y - air, x[seen].max() - air)
    whole_window = (slice(_WINDOW_RADIUS, -_WINDOW_RADIUS),) * 3
    return Mssim(float(local[whole_window][seen[whole_window]].mean()), float(local[near].mean()))
