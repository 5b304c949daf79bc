"""Random fields, poses and warps. Everything draws from a NumPy generator, so a seed gives the same on any device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from cochlearct.filters import along_axes
from cochlearct.geometry import transform
from cochlearct.resampling import positions, sample, tensor
from cochlearct.volume import Grid

Rng = np.random.Generator


def chance(rng: Rng, probability: float) -> bool:
    return bool(rng.random() < probability)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def direction(rng: Rng) -> np.ndarray:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def rotation(rng: Rng, sigma_deg: ArrayLike) -> np.ndarray:
    return Rotation.from_rotvec(rng.normal(size=3) * np.asarray(sigma_deg), degrees=True).as_matrix()


def white(rng: Rng, shape: Sequence[int]) -> torch.Tensor:
    return torch.from_numpy(rng.standard_normal(tuple(shape), np.float32))


def field(rng: Rng, grid: Grid, scale_mm: float, channels: tuple[int, ...] = ()) -> torch.Tensor:
    """Smooth noise of unit variance, with features about `scale_mm` across."""
    bases = []
    for size, spacing_mm in zip(grid.shape, grid.spacing_mm[::-1]):
        at = torch.arange(size) * float(spacing_mm / scale_mm) + float(rng.random())
        bumps = (-((at[:, None] - torch.arange(-1, int(at[-1]) + 3)) ** 2).clamp(max=12) / 0.8).exp()
        bases.append(bumps / bumps.norm(dim=1, keepdim=True))
    return along_axes(white(rng, (*channels, *(basis.shape[1] for basis in bases))), bases)


@dataclass(frozen=True, eq=False)
class Warp:
    """Takes each voxel of `grid` to the point of a source that it shows: a smooth shift, then a matrix."""

    grid: Grid
    matrix: np.ndarray
    shift: torch.Tensor  # (3, k, j, i), in mm

    @classmethod
    def random(cls, rng: Rng, grid: Grid, matrix: np.ndarray, sizes_mm: dict[float, float]) -> Warp:
        """`sizes_mm` gives the shift's standard deviation at each scale."""
        shift = torch.zeros(3, *grid.shape)
        for scale_mm, sigma_mm in sizes_mm.items():
            shift += sigma_mm * field(rng, grid, scale_mm, (3,))
        return cls(grid, matrix, shift)

    def sources(self) -> torch.Tensor:
        matrix = tensor(self.matrix)
        return (positions(self.grid) + self.shift.permute(1, 2, 3, 0)) @ matrix[:3, :3].T + matrix[:3, 3]

    def place(self, points: np.ndarray) -> np.ndarray:
        """Where points of the source appear; NaN stays NaN."""
        straight = transform(np.linalg.inv(self.matrix), points)
        placed = straight
        for _ in range(5):
            placed = straight - sample(self.shift, self.grid, tensor(np.nan_to_num(placed))).movedim(0, -1).numpy()
        return placed
