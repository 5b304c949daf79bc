"""The image along a curve, straightened into a stack of cross-sections."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.geometry import affine
from cochlearct.intensity import AIR_HU, GreyScale
from cochlearct.resampling import resample_hu, sample, tensor
from cochlearct.volume import Grid, Volume

STEP_MM = 0.2
SECTIONS = 184
"""Enough for the longest array, with room before its tip and for a marker behind it."""
_ACROSS_MM = np.array([-1.9, -1.2, -0.7, -0.3, 0, 0.3, 0.7, 1.2, 1.9])  # wide, for the rim of a saturated bloom
_SECTION = np.stack(np.meshgrid(_ACROSS_MM, _ACROSS_MM), -1).reshape(-1, 2)
CHANNELS = 2 * len(_SECTION) + 9
_REACH_MM, _FINEST_MM = 26.0, 0.26


class Block(NamedTuple):
    """The scan around an ear in HU, on its own voxels."""

    hu: torch.Tensor
    grid: Grid


def cut_block(scan: Volume, scale: GreyScale, centre: np.ndarray) -> Block:
    """Voxels much finer than any that the networks were trained on are averaged."""
    grid = scan.crop(centre, _REACH_MM).grid
    factor = np.maximum((_FINEST_MM / grid.spacing_mm + 0.3).astype(int), 1)
    shape = tuple(np.maximum(np.array(grid.shape) // factor[::-1], 1).tolist())
    grid = Grid(shape, grid.affine @ affine(np.diag(factor), (factor - 1) / 2))
    return Block(resample_hu(scan, grid, scale, limits_hu=(AIR_HU, 30000.0), fill=None), grid)


def straighten(hu: torch.Tensor, grid: Grid, line: np.ndarray, axes: np.ndarray) -> torch.Tensor:
    """(`CHANNELS`, sections) for a line with points `STEP_MM` apart and its `curves.frames`, padded to `SECTIONS`.

    Beside the image, the channels say how the line bends and which way the voxels are longest.
    """
    values = sample(hu, grid, tensor(line[:, None] + _SECTION @ axes[:, 1:]), 0.0)
    peak = values[:, len(_SECTION) // 2].topk(12).values[-1].clamp(min=1000)
    longest = axes @ grid.affine[:3, np.argmax(grid.spacing_mm + np.array([0, 0, 1e-3]))]
    pairs = np.triu_indices(3)
    bend = (axes[:, 1:] @ np.gradient(axes[:, 0], STEP_MM, axis=0)[..., None])[..., 0]
    pixel = np.full(len(line), 3 * grid.spacing_mm.min())
    geometry = np.c_[longest[:, pairs[0]] * longest[:, pairs[1]], 2 * bend.clip(-2, 2), pixel]
    channels = torch.cat([torch.asinh(values / 2000), 2 * (values / peak).clamp(-1, 2), tensor(geometry)], 1)
    return F.pad(channels.T, (0, SECTIONS - len(line)))
