"""The scan as the survey sees it: coarse, trimmed to its bone, and in pieces small enough for memory."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.geometry import transform
from cochlearct.intensity import AIR_HU, GreyScale
from cochlearct.resampling import resample_hu
from cochlearct.volume import Grid, Volume

_PIECE_VOXELS = 2_500_000
_OVERLAP_MM = 100.0  # so that an ear and its surroundings lie whole in some piece
_GLANCE_MM = 5.0
_MARGIN_MM = 18.0
_BONE_HU = 200.0
_PETROUS_HU = 500.0  # the mean of 27 voxels; around a labyrinth it is twice that


def _right_angle_turns() -> list[np.ndarray]:
    swaps = (np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3))
    turns = [turn for turn in swaps if np.linalg.det(turn) > 0]  # a mirror image would swap the ears
    return sorted(turns, key=lambda turn: (-abs(turn[2, 2]), -abs(turn[0, 0])))[1:]


TURNS = _right_angle_turns()
"""The 23 ways to turn a cube: first prone and feet first, then on a side. Any pose is within 63 degrees of one."""


def pieces(scan: Volume, scale: GreyScale, spacing_mm: float) -> Iterator[Volume]:
    """The part of the field that holds bone, in HU, along the LPS axes."""
    step = np.maximum(_GLANCE_MM // scan.grid.spacing_mm, 1).astype(int)
    is_bone = scan.array[:: step[2], :: step[1], :: step[0]] > scale.from_hu(np.array(_BONE_HU))
    if not is_bone.any():
        return
    bone, field = transform(scan.affine, _outline(is_bone) * step), scan.grid.corners
    low, high = np.clip([bone.min(0) - _MARGIN_MM, bone.max(0) + _MARGIN_MM], field.min(0), field.max(0))
    for grid in _split(low, high, spacing_mm):
        yield Volume(resample_hu(scan, grid, scale).numpy(), grid.affine)


def densest(piece: Volume) -> Volume | None:
    """The part of a piece, if any, whose bone is massive enough to hold a labyrinth."""
    is_massive = F.avg_pool3d(torch.from_numpy(piece.array)[None], 3, 1, 1)[0].numpy() > _PETROUS_HU
    return piece.crop(transform(piece.affine, _outline(is_massive)), _MARGIN_MM) if is_massive.any() else None


def turned(piece: Volume, turn: np.ndarray, multiple: int) -> tuple[torch.Tensor, np.ndarray]:
    """A piece padded for the network and turned by right angles, and the point that it was turned about."""
    size = np.array(piece.array.shape)
    extra = np.maximum(size + -size % multiple, 3 * multiple) - size
    hu = np.pad(piece.array, np.column_stack([extra // 2, extra - extra // 2]), constant_values=AIR_HU)
    centre = transform(piece.affine, ((size - 1 + extra % 2) / 2)[::-1])
    by_kji = turn[::-1, ::-1]
    hu = np.flip(hu.transpose(np.abs(by_kji).argmax(1)), tuple(np.flatnonzero(by_kji.sum(1) < 0)))
    return torch.from_numpy(hu.copy()), centre


def _outline(mask: np.ndarray) -> np.ndarray:
    """The (i, j, k) of each row's first and last voxel, which bound the mask in any direction."""
    k, j = np.nonzero(mask.any(-1))
    rows = mask[k, j]
    ends = (rows.argmax(-1), mask.shape[-1] - 1 - rows[:, ::-1].argmax(-1))
    return np.concatenate([np.column_stack([i, j, k]) for i in ends])


def _split(low: np.ndarray, high: np.ndarray, spacing_mm: float) -> Iterator[Grid]:
    size = np.ceil((high - low) / spacing_mm).astype(int) + 3
    if size.prod() <= _PIECE_VOXELS:
        yield Grid.around((low + high) / 2, tuple(size[::-1]), spacing_mm)
        return
    cut = np.eye(3)[size.argmax()] * (high - low - _OVERLAP_MM) / 2
    yield from _split(low + cut, high, spacing_mm)
    yield from _split(low, high - cut, spacing_mm)
