"""A scan in memory: voxels and where they lie in the patient."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from numpy.typing import ArrayLike

from cochlearct.geometry import affine, transform


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of voxel centres: `shape` is (k, j, i), and `affine` maps (i, j, k) to LPS mm."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def around(
        cls, centre: ArrayLike, shape: tuple[int, ...], spacing_mm: ArrayLike, axes: np.ndarray | None = None
    ) -> Grid:
        """A grid centred on a point, along the columns of `axes` (LPS by default)."""
        linear = (np.eye(3) if axes is None else axes) * np.asarray(spacing_mm, float)
        return cls(shape, affine(linear, np.asarray(centre) - linear @ (np.array(shape[::-1]) - 1) / 2))

    @property
    def spacing_mm(self) -> np.ndarray:
        """Voxel size along i, j and k."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def centre(self) -> np.ndarray:
        return transform(self.affine, (np.array(self.shape[::-1]) - 1) / 2)

    @property
    def corners(self) -> np.ndarray:
        """The centres of the eight corner voxels."""
        return transform(self.affine, list(product(*((0, n - 1) for n in self.shape[::-1]))))

    def moved(self, matrix: np.ndarray) -> Grid:
        return Grid(self.shape, matrix @ self.affine)

    def index(self, points: ArrayLike) -> np.ndarray:
        """The continuous (i, j, k) of LPS points."""
        return transform(np.linalg.inv(self.affine), points)

    def depth_mm(self, points: ArrayLike) -> np.ndarray:
        """How far each point lies inside the nearest face of the field; negative outside."""
        index = self.index(points)
        plane_gap_mm = 1 / np.linalg.norm(np.linalg.inv(self.affine[:3, :3]), axis=1)
        return ((np.minimum(index, np.array(self.shape[::-1]) - 1 - index) + 0.5) * plane_gap_mm).min(-1)


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels indexed [k, j, i], and the matrix from (i, j, k) to LPS mm, which may be oblique, flipped or sheared.

    Example:
        >>> Volume(np.zeros((2, 3, 4)), np.diag([0.5, 0.5, 2, 1])).grid.spacing_mm.tolist()
        [0.5, 0.5, 2.0]
    """

    array: np.ndarray
    affine: np.ndarray
    synthetic: bool = False
    """True for an image that the generator painted."""
    slice_gap_mm: np.ndarray | None = None
    """For each k, the gap or thickness of the scanner's slices there; None if that is just the grid's spacing."""

    @property
    def grid(self) -> Grid:
        return Grid(self.array.shape, self.affine)

    def resolution_mm(self, point: ArrayLike, radius_mm: float = 0.0) -> float:
        """The coarsest real sampling at an LPS point, or within a radius; interpolated slices do not improve it."""
        voxel_mm = float(self.grid.spacing_mm.max())
        gaps_mm = self.crop(point, radius_mm).slice_gap_mm
        return voxel_mm if gaps_mm is None else max(voxel_mm, float(gaps_mm.max()))

    def along_lps(self) -> Volume:
        """A view whose i, j and k run most nearly along x, y and z: the same for any order of the stored axes."""
        axes = self.affine[:3, :3] / self.grid.spacing_mm
        order = list(max(permutations(range(3)), key=lambda each: np.abs(axes[range(3), each]).sum()))
        signs = np.where(axes[range(3), order] < 0, -1, 1)
        array = self.array.T.transpose(order)[:: signs[0], :: signs[1], :: signs[2]]
        linear = np.eye(3)[:, order] * signs
        first = np.abs(linear) @ ((np.array(array.shape) - 1) * (signs < 0))
        return Volume(array.T, self.affine @ affine(linear, first), self.synthetic)

    def crop(self, points: ArrayLike, margin_mm: float = 0.0) -> Volume:
        """A view of the smallest block of voxels that holds the points and a margin; never empty."""
        index, size = self.grid.index(points).reshape(-1, 3), np.array(self.array.shape[::-1])
        margin = margin_mm / self.grid.spacing_mm
        low = np.clip(np.floor(index.min(0) - margin), 0, size - 1).astype(int)
        high = np.clip(np.ceil(index.max(0) + margin) + 1, low + 1, size).astype(int)
        block = self.array[low[2] : high[2], low[1] : high[1], low[0] : high[0]]
        gaps_mm = None if self.slice_gap_mm is None else self.slice_gap_mm[low[2] : high[2]]
        return Volume(block, self.affine @ affine(offset=low), self.synthetic, gaps_mm)
