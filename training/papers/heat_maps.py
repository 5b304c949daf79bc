"""The target maps and the losses of Zhang et al. 2020, equations 1 and 4."""

from __future__ import annotations

from functools import cache

import numpy as np
import torch

from cochlearct.resampling import tensor
from cochlearct.volume import Grid

_FLOOR = 0.05


def gaussians(index: np.ndarray, size: int, sigma_voxels: float) -> torch.Tensor:
    """A cube for each (i, j, k) of `index`, with a peak of 1 there and 0 below 0.05. All 0 for NaN."""
    offsets = (np.arange(size) - np.nan_to_num(index, nan=-1e4)[..., None]) / sigma_voxels
    i, j, k = tensor(np.exp(-(offsets**2).clip(max=40) / 2)).unbind(-2)
    maps = k[..., :, None, None] * (j[..., :, None] * i[..., None, :])[..., None, :, :]
    return torch.threshold_(maps, _FLOOR, 0)


def targets(landmarks: np.ndarray, grid: Grid, sigma_voxels: float) -> torch.Tensor:
    """(side, landmark, k, j, i): a Gaussian on each landmark, and a negative one on its twin in the other ear."""
    maps = gaussians(grid.index(landmarks), grid.shape[0], sigma_voxels)
    return maps - maps.flip(0)


@cache
def _whole_gaussian_voxels(sigma_voxels: float) -> int:
    reach = int(3 * sigma_voxels) + 1
    return int(gaussians(np.full(3, reach), 2 * reach + 1, sigma_voxels).count_nonzero())


def weights(truth: torch.Tensor, predicted: torch.Tensor, sigma_voxels: float, delta: float | None) -> torch.Tensor:
    """N_zero / N_nonzero where a target is not zero, or is missed by over `delta`; elsewhere 1.

    Counted for each map. An empty map has no such ratio, so a map counts as holding at least one whole Gaussian.
    """
    heavy = truth != 0
    nonzero = heavy.sum((-3, -2, -1), keepdim=True).clamp(min=_whole_gaussian_voxels(sigma_voxels))
    if delta is not None:
        heavy = heavy | ((truth - predicted.detach()).abs() > delta)
    return torch.where(heavy, (truth.shape[-3:].numel() - nonzero) / nonzero, 1.0)


def regression_loss(
    truth: torch.Tensor, predicted: torch.Tensor, known: torch.Tensor, sigma_voxels: float, delta: float | None
) -> torch.Tensor:
    """The weighted squared error, averaged over the voxels of those maps whose target is `known`."""
    errors = (weights(truth, predicted, sigma_voxels, delta) * (truth - predicted).square()).mean((-3, -2, -1))
    return (errors * known).sum() / known.sum().clamp(min=1)
