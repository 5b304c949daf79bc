"""Training samples for the survey: any part of any scan, in any likely pose."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from cochlearct.filters import blur
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import AIR_HU
from cochlearct.landmarks import COCHLEA
from cochlearct.resampling import sample, tensor
from cochlearct.volume import Grid
from training.data.heads import Head
from training.locator import augment
from training.randomness import Rng, Warp, chance, rotation

_SHAPES = ((24, 24, 24), (24, 24, 40), (32, 32, 40))
_PRESENT_DEPTH_MM, _ABSENT_DEPTH_MM = 2.0, -3.0


class Sample(NamedTuple):
    hu: torch.Tensor
    landmarks: torch.Tensor  # (ears, 7, 3); NaN where unknown
    present: torch.Tensor  # (ears,): 1, 0, or NaN for a cochlea on the edge of the field


def labelled(hu: torch.Tensor, landmarks: np.ndarray, depth_mm: np.ndarray) -> Sample:
    """Judge each ear by the depth of its cochlea in the field, which is NaN where there is none."""
    present = np.where(depth_mm > _PRESENT_DEPTH_MM, 1, np.where(depth_mm > _ABSENT_DEPTH_MM, np.nan, 0))
    return Sample(hu, tensor(landmarks), tensor(present))


def head_weights(heads: list[Head]) -> np.ndarray:
    """Whole heads are few, but only they show all seven landmarks; scans of one subject share its weight."""
    kinds = ["whole" if head.has_whole_ear else "part" if head.is_small else "other" for head in heads]
    weights = np.array([1 / sum(other.subject == head.subject for other in heads) for head in heads])
    for kind, share in {"whole": 0.58, "part": 0.32, "other": 0.1}.items():
        chosen = np.array(kinds) == kind
        weights[chosen] *= share / max(weights[chosen].sum(), 1e-9)
    return weights / weights.sum()


class SurveySamples:
    def __init__(self, heads: list[Head], spacing_mm: float) -> None:
        self.heads, self.spacing_mm, self.weights = heads, spacing_mm, head_weights(heads)
        sigma = [0.28 * spacing_mm / head.coarse.grid.spacing_mm for head in heads]
        self.smooth = [blur(tensor(head.coarse.array), s) for head, s in zip(heads, sigma)]

    def batch(self, rng: Rng, size: int) -> list[Sample]:
        grid = Grid.around(np.zeros(3), _SHAPES[rng.integers(len(_SHAPES))], self.spacing_mm)
        return [self._draw(rng, grid) for _ in range(size)]

    def _draw(self, rng: Rng, grid: Grid) -> Sample:
        index = rng.choice(len(self.heads), p=self.weights)
        head = self.heads[index]
        pose = rotation(rng, (17, 9, 11) if chance(rng, 0.55) else 27)
        size = np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.05, 3)) * (
            rng.uniform(1.1, 1.4) if chance(rng, 0.12) else 1
        )
        matrix = affine(pose * size + rng.normal(0, 0.03, (3, 3)), _centre(rng, head, grid))
        landmarks = head.landmarks
        if chance(rng, 0.5):
            matrix, landmarks = matrix @ MIRROR, landmarks[::-1]
        warp = Warp.random(rng, grid, matrix, {35: 2.0, 14: 0.7})
        hu = augment.vary_tissue(rng, sample(self.smooth[index], head.coarse.grid, warp.sources(), AIR_HU), grid)
        placed = warp.place(landmarks)
        native_depth_mm = head.field.depth_mm(landmarks[:, COCHLEA])
        for ear in placed[np.isfinite(native_depth_mm)]:
            if chance(rng, 0.3):
                hu = augment.paint_implant(rng, hu, grid, ear)
        if chance(rng, 0.1):
            hu = augment.paint_metal(rng, hu, grid, rng.normal(0, 30, 3), rng.uniform(2, 7))
        hu, depth_mm = augment.cut_field(rng, augment.vary_scanner(rng, hu, grid), grid, placed[:, COCHLEA])
        return labelled(hu, placed, np.min([depth_mm, native_depth_mm, grid.depth_mm(placed[:, COCHLEA])], axis=0))


def _centre(rng: Rng, head: Head, grid: Grid) -> np.ndarray:
    cochleae = [head.cochlea(side) for side in head.ears]
    if not cochleae or chance(rng, 0.15):
        return transform(head.coarse.affine, rng.uniform(0.12, 0.88, 3) * head.coarse.array.shape[::-1])
    if grid.shape[2] > 32 and chance(rng, 0.5):
        return np.mean(cochleae, axis=0) + rng.normal(0, 9, 3)
    return cochleae[rng.integers(len(cochleae))] + rng.normal(0, 12, 3)
