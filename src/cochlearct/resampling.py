"""Resampling in torch, shared by inference and training."""

from __future__ import annotations

from math import prod

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.geometry import affine
from cochlearct.intensity import AIR_HU, GreyScale
from cochlearct.volume import Grid, Volume

_SLAB_VOXELS = 1 << 22


def tensor(values: np.ndarray, device: torch.device | None = None) -> torch.Tensor:
    return torch.as_tensor(np.ascontiguousarray(values, np.float32), device=device)


def positions(grid: Grid, device: torch.device | None = None) -> torch.Tensor:
    """The position of every voxel centre, shaped (k, j, i, 3)."""
    matrix = tensor(grid.affine[:3], device)
    k, j, i = (torch.arange(n, device=device)[:, None] for n in grid.shape)
    return (k * matrix[:, 2] + matrix[:, 3])[:, None, None] + ((j * matrix[:, 1])[:, None] + i * matrix[:, 0])


def _to_unit_cube(grid: Grid) -> np.ndarray:
    size = np.array(grid.shape[::-1])
    return affine(np.diag(2 / size), 1 / size - 1) @ np.linalg.inv(grid.affine)


def _interpolate(values: torch.Tensor, unit: torch.Tensor, fill: float | None) -> torch.Tensor:
    channels = values.reshape(1, -1, *values.shape[-3:])
    result = F.grid_sample(channels, unit.reshape(1, 1, 1, -1, 3), padding_mode="border", align_corners=False)
    result = result.reshape(*values.shape[:-3], *unit.shape[:-1])
    if fill is None:
        return result
    beyond = unit.abs() > 1
    return result.masked_fill(beyond[..., 0] | beyond[..., 1] | beyond[..., 2], fill)


def sample(values: torch.Tensor, grid: Grid, points: torch.Tensor, fill: float | None = None) -> torch.Tensor:
    """Interpolate `values` (..., k, j, i) on `grid` at LPS points; outside is `fill`, or else the nearest edge."""
    matrix = tensor(_to_unit_cube(grid), values.device)
    return _interpolate(values, points @ matrix[:3, :3].T + matrix[:3, 3], fill)


def regrid(values: torch.Tensor, grid: Grid, target: Grid, fill: float | None = None) -> torch.Tensor:
    """As `sample`, at every voxel of `target`."""
    return _interpolate(values, positions(target.moved(_to_unit_cube(grid)), values.device), fill)


def resample_hu(
    volume: Volume,
    target: Grid,
    scale: GreyScale = GreyScale(),  # noqa: B008 (frozen)
    *,
    limits_hu: tuple[float, float] = (AIR_HU, 3000.0),
    fill: float | None = AIR_HU,
) -> torch.Tensor:
    """The scan on `target`, in HU. Values are limited first, then finer voxels are averaged so that none alias."""
    spacing_mm = float(target.spacing_mm.min())
    block = volume.crop(target.corners, 2 * spacing_mm)
    factor = np.clip((spacing_mm / block.grid.spacing_mm + 0.25).astype(int), 1, block.array.shape[::-1])
    stride = np.maximum(factor // 3, 1)  # three samples an axis give the mean well enough
    window = factor // stride
    array = block.array[:: stride[2], :: stride[1], :: stride[0]]
    slab = int(window[2]) * max(1, _SLAB_VOXELS // (array[0].size * int(window[2])))
    limits = scale.from_hu(np.array(limits_hu)).tolist()
    slabs = []
    for start in range(0, len(array) - window[2] + 1, slab):  # in slabs, so that a large scan is never copied whole
        values = torch.from_numpy(array[start : start + slab].astype(np.float32, order="C")).clamp_(*limits)
        slabs.append(_block_means(values, window[::-1].tolist()))
    pooled = torch.cat(slabs).sub_(scale.air).mul_(scale.hu_per_unit).add_(AIR_HU)
    grid = Grid(pooled.shape, block.affine @ affine(np.diag(stride * window), stride * (window - 1) / 2))
    return regrid(pooled, grid, target, fill)


def _block_means(values: torch.Tensor, window: list[int]) -> torch.Tensor:
    """As `avg_pool3d`, but an axis at a time, which is several times faster on a CPU."""
    for axis, size in enumerate(window):
        if size > 1:
            first, *others = values.unfold(axis, size, size).unbind(-1)
            values = sum(others, first)
    return values / prod(window)
