"""Head volumes of the four classes, cropped and deformed as in section 2 of Zhang et al. 2020."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cochlearct.errors import Refusal
from cochlearct.filters import blur
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import AIR_HU
from cochlearct.landmarks import COCHLEA, CONTENTS, SIDES
from cochlearct.resampling import regrid, resample_hu, tensor
from cochlearct.volume import Grid, Volume
from training.data.heads import Head
from training.locator.augment import paint_implant
from training.locator.survey import head_weights
from training.randomness import Rng, chance, field, white

_CUT_MM = 4.5  # a cochlea nearer than this to the edge of the field is of neither class
_SMALLEST_MM = 50.0
_IMPLANT_MM = 65.0  # from the cochlea to beyond the receiver
_TRIES = 400
_IMPLANTED, _CONE_BEAM = 408 / 2602, 576 / 2602  # the shares in the paper's Table 1


@dataclass(frozen=True, eq=False)
class Labelled:
    scan: Volume
    landmarks: np.ndarray
    """(side, landmark, 3); NaN where unlabelled, and for an absent ear."""
    head: Head
    implanted: bool
    scanner: str

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self.landmarks[:, COCHLEA, 0])

    @property
    def content(self) -> int:
        return int(self.present @ (1, 2))


def deformation(rng: Rng) -> np.ndarray:
    """Scaling by 0.95 to 1.05, rotation by -5 to 5 degrees and skew by 0 to 0.05, along and around each axis."""
    turn = Rotation.from_euler("xyz", rng.uniform(-5, 5, 3), degrees=True).as_matrix()
    return turn @ (np.eye(3) + np.triu(rng.uniform(0, 0.05, (3, 3)), 1)) * rng.uniform(0.95, 1.05, 3)


def _near(hu: torch.Tensor, grid: Grid, points: np.ndarray, margin_mm: float) -> tuple[torch.Tensor, Grid]:
    """A view of the voxels around some points, to change in place."""
    block = Volume(hu.numpy(), grid.affine).crop(points, margin_mm)
    return torch.from_numpy(block.array), block.grid


class HeadVolumes:
    """Volumes at `spacing_mm`, at most `reach_mm` across, with each class as likely as the heads allow."""

    def __init__(self, heads: list[Head], spacing_mm: float, reach_mm: float, *, mirror: bool = False) -> None:
        self.heads, self.weights = heads, head_weights(heads)
        self.spacing_mm, self.reach_mm, self.mirror = spacing_mm, reach_mm, mirror
        self._smooth: dict[Head, np.ndarray] = {}

    def draw(self, rng: Rng) -> Labelled:
        head, grid, to_head, present = self.choose(rng, int(rng.integers(len(CONTENTS))))
        hu = self._voxels(head, grid.moved(to_head))
        landmarks = transform(np.linalg.inv(to_head), np.where(present[:, None, None], head.landmarks, np.nan))
        implanted, scanner = any(present[SIDES.index(side)] for side in head.implanted), head.scanner
        if not scanner:
            if implanted := bool(present.any()) and chance(rng, _IMPLANTED * 4 / 3):
                ear = landmarks[rng.choice(np.flatnonzero(present))]
                near, part = _near(hu, grid, ear[COCHLEA], _IMPLANT_MM)
                near.copy_(paint_implant(rng, near, part, ear).clamp(max=3000))
            scanner = "cone beam" if chance(rng, _CONE_BEAM) else "conventional"
            if scanner == "cone beam":
                hu = (hu - AIR_HU) * (0.09 * field(rng, grid, 45)).exp() + AIR_HU
                hu = hu + white(rng, grid.shape) * 90 / self.spacing_mm
        if self.mirror and chance(rng, 0.5):
            grid, landmarks = grid.moved(MIRROR), transform(MIRROR, landmarks[::-1])
        return Labelled(Volume(hu.numpy(), grid.affine), landmarks, head, implanted, scanner)

    def choose(self, rng: Rng, content: int) -> tuple[Head, Grid, np.ndarray, np.ndarray]:
        """A head, a grid about the origin, the map from that into the head, and which ears it holds."""
        found = None
        for index in rng.choice(len(self.heads), _TRIES, p=self.weights):
            head = self.heads[index]
            corners = head.coarse.grid.corners
            whole = np.array([corners.min(0), corners.max(0)])
            low, high = np.where(rng.random((2, 3)) < 0.3, rng.uniform(whole[0], whole[1], (2, 3)), whole)
            if (high - low < np.minimum(_SMALLEST_MM, np.ptp(whole, axis=0))).any():
                continue
            shape = np.ceil(np.minimum(high - low, self.reach_mm) / self.spacing_mm / 2 - 1e-9).astype(int) * 2
            grid = Grid.around(np.zeros(3), tuple(shape[::-1].tolist()), self.spacing_mm)
            to_head = affine(deformation(rng), (low + high) / 2 + rng.uniform(-0.5, 0.5, 3) * self.spacing_mm)
            cochleae = head.landmarks[:, COCHLEA]
            depth_mm = np.minimum(grid.moved(to_head).depth_mm(cochleae), head.field.depth_mm(cochleae))
            if not (np.abs(depth_mm) < _CUT_MM).any():
                found = head, grid, to_head, depth_mm > 0
                if found[3] @ (1, 2) == content:
                    break
        if found is None:
            raise Refusal("The edge of the field cuts a cochlea in every scan; give scans that hold whole ears.")
        return found

    def _voxels(self, head: Head, grid: Grid) -> torch.Tensor:
        coarse = head.coarse.grid
        if self.spacing_mm < coarse.spacing_mm[0]:  # finer than the whole head is kept: use the ears' own voxels
            hu = regrid(tensor(head.coarse.array), coarse, grid, AIR_HU)
            for ear in head.ears.values():
                near, part = _near(hu, grid, ear.grid.corners, 0)
                fine = resample_hu(ear, part, fill=torch.nan)
                near.copy_(torch.where(fine.isnan(), near, fine))
            return hu
        if head not in self._smooth:
            smooth = blur(tensor(head.coarse.array), 0.28 * self.spacing_mm / coarse.spacing_mm)
            self._smooth[head] = smooth.numpy()
        return regrid(torch.from_numpy(self._smooth[head]), coarse, grid, AIR_HU)
