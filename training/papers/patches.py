"""Patch pairs, turned and stretched as in section 3.1 of Wang et al. 2019."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cochlearct.networks.stretch import stretch
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.restoring.paper_generator import PaperGenerator
from cochlearct.restoring.patch import SPACING_MM
from cochlearct.volume import Grid
from training.randomness import Rng, chance
from training.restorer.losses import box_weights
from training.restorer.pool import Pair

_COPIES = 61  # each pair as it is, and turned by 20 angles about each of three axes


def turn(rng: Rng) -> np.ndarray:
    angle_deg = 0 if chance(rng, 1 / _COPIES) else rng.uniform(-10, 10)
    return Rotation.from_rotvec(np.eye(3)[rng.integers(3)] * angle_deg, degrees=True).as_matrix()


class Patches:
    """The generator's patch about the cochlea, or a `crop` of it; for a 2D generator, one axial slice of that."""

    def __init__(self, generator: PaperGenerator, settings: Mapping[str, Any]) -> None:
        self.generator, self.box = generator, settings.get("box_voxels")
        self.extent = np.full(3, float(settings.get("crop", generator.size)))  # along i, j and k, in 0.4 mm voxels
        if generator.dimensions == 2:
            self.extent[2] = 1 / generator.upsampling
        self._limits: dict[Pair, list[tuple[float, float]]] = {}

    def draw(self, rng: Rng, pair: Pair) -> torch.Tensor:
        """The Post-CT, the Pre-CT and the L1 weights, stacked."""
        size, finer = self.generator.size, self.generator.upsampling
        middle_mm = rng.uniform(-0.5, 0.5, 3) * (size - self.extent) * SPACING_MM
        local = Grid.around(middle_mm, tuple(round(n * finer) for n in self.extent[::-1]), SPACING_MM / finer)
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = pair.post.affine[:3, :3] / SPACING_MM @ turn(rng), pair.cochlea.centre
        both = tensor(np.stack([pair.post.array, pair.pre.array]))
        if pair not in self._limits:
            self._limits[pair] = [self.generator.limits_hu(hu) for hu in both]
        images = [
            stretch(hu, *ends) for hu, ends in zip(regrid(both, pair.post.grid, local.moved(pose)), self._limits[pair])
        ]
        weights = torch.ones(local.shape)
        if self.box:
            weights = box_weights(positions(local).abs().amax(-1) < self.box * SPACING_MM / 2, self.box**3, size**3)
        return torch.stack([*images, weights])
