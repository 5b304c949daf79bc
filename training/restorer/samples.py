"""Training crops from the pool."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.intensity import AIR_HU
from cochlearct.resampling import positions, tensor
from cochlearct.volume import Grid
from training.randomness import Rng, chance
from training.restorer.pool import Pair
from training.restorer.repaint import repaint


class Crop(NamedTuple):
    post: torch.Tensor
    pre: torch.Tensor
    from_cochlea_mm: torch.Tensor
    """Each voxel's distance from the cochlea's centre along the furthest axis, for the box of the weighted L1."""
    from_duct_mm: torch.Tensor
    """Each voxel's distance from the line through the middle of the duct."""
    from_array_mm: torch.Tensor
    """The distance from each of the detector's cells to the nearest contact; NaN for a real implant."""


def _distance_mm(grid: Grid, points: np.ndarray) -> torch.Tensor:
    return torch.cdist(positions(grid).reshape(-1, 3), tensor(points)).amin(1).reshape(grid.shape)


def crop(rng: Rng, pair: Pair, size: int, spread: float, repainted: float) -> Crop:
    """A cube, mostly near the cochlea, turned and flipped, with the errors that reading a grey scale makes.

    `spread` is how far, in voxels, most crops stray from it; `repainted` is the share that get painted bloom.
    """
    grid = pair.post.grid
    wanted = grid.index(pair.cochlea.centre) - size / 2 + rng.normal(0, spread if chance(rng, 0.7) else 14, 3)
    low = np.clip(wanted, 0, grid.shape[0] - size).astype(int)
    window = tuple(slice(start, start + size) for start in low[::-1])
    post, pre = tensor(pair.post.array[window]), tensor(pair.pre.array[window])
    if repainted and np.isfinite(pair.contacts).any() and chance(rng, repainted):
        post = repaint(rng, post, pre, grid.index(pair.contacts) - low)
    (gain, air_gain), offset = np.exp(rng.normal(0, (0.11, 0.03))).tolist(), rng.normal(0, 20)
    # Air is read off the scan itself, so it is nearly right whatever happens to bone.
    post, pre = ((hu * (gain * (hu > 0) + air_gain * (hu <= 0)) + offset).clamp(min=AIR_HU) for hu in (post, pre))

    middle = grid.affine[:3, :3] @ (low + (size - 1) / 2) + grid.affine[:3, 3]
    from_cochlea = positions(Grid.around(middle - pair.cochlea.centre, (size,) * 3, grid.spacing_mm)).abs().amax(-1)
    duct = np.mean(pair.cochlea.tubes[:2], axis=(0, 2))[::4]
    from_duct = _distance_mm(Grid.around(middle, (size // 2,) * 3, 2 * grid.spacing_mm), duct)
    from_duct = F.interpolate(from_duct[None, None], scale_factor=2, mode="trilinear")[0, 0]
    cells = Grid.around(middle, (size // 4,) * 3, 4 * grid.spacing_mm)
    from_array = _distance_mm(cells, np.r_[pair.contacts, [[1e3] * 3]])

    # Most scans arrive the usual way up, and the networks may make use of that.
    order = rng.permutation(3).tolist() if chance(rng, 0.15) else [0, 1, 2]
    flips = [axis for axis in range(3) if chance(rng, 0.5 if axis == 2 else 0.12)]
    return Crop(*(part.permute(order).flip(flips) for part in (post, pre, from_cochlea, from_duct, from_array)))


def batch(
    rng: Rng, pairs: list[Pair], count: int, device: torch.device, *, size: int, spread: float, repainted: float
) -> Crop:
    crops = [crop(rng, pairs[index], size, spread, repainted) for index in rng.integers(len(pairs), size=count)]
    return Crop(*(torch.stack(part).to(device) for part in zip(*crops)))
