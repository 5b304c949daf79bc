"""The shape model: a mean cochlea, the ways in which it varies, and what CT shows along each vertex's normal."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch

from cochlearct import DATA
from cochlearct.anatomy.shape import Cochlea
from cochlearct.resampling import sample, tensor
from cochlearct.volume import Grid

SHAPE_MODEL_FILE = DATA / "shape-model.npz"


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """Everything lies in the cochlear frame of a right ear."""

    name: str
    mean: Cochlea
    modes: torch.Tensor
    """Displacement fields on `controls`, (modes, 3, k, j, i), each one standard deviation strong."""
    controls: Grid
    image: torch.Tensor
    """The mean labyrinth in HU, on `image_grid`."""
    image_grid: Grid
    profiles: np.ndarray
    """Points along the normals of a subset of the vertices."""
    trust: np.ndarray
    """Each profile point's weight: high where CT shows the wall in every ear, low at the partition and the windows."""
    surroundings: np.ndarray
    """Points in and around the whole labyrinth, which fix its pose before its shape is fitted."""
    to_atlas: np.ndarray
    """The usual pose in the atlas's right ear."""

    def shifts(self, points: np.ndarray) -> np.ndarray:
        """How each mode moves each point, (points, 3, modes)."""
        return np.ascontiguousarray(sample(self.modes, self.controls, tensor(points)).permute(2, 1, 0).numpy())

    @cached_property
    def lumen(self) -> np.ndarray:
        """Points along the middle of the scala vestibuli."""
        return self.mean.tubes[1].mean(1)

    @cached_property
    def vertex_shifts(self) -> np.ndarray:
        return self.shifts(self.mean.vertices)

    @cached_property
    def profile_shifts(self) -> np.ndarray:
        return self.shifts(self.profiles)


@lru_cache(maxsize=1)
def load_shape_model() -> ShapeModel:
    with np.load(SHAPE_MODEL_FILE) as file:
        modes, image = tensor(file["modes"]), tensor(file["image"])
        return ShapeModel(
            name=str(file["name"]),
            mean=Cochlea(file["vertices"].astype(float)),
            modes=modes,
            controls=Grid(modes.shape[2:], file["controls"]),
            image=image,
            image_grid=Grid(image.shape, file["image_grid"]),
            profiles=file["profiles"].astype(float),
            trust=file["trust"].astype(float),
            surroundings=file["surroundings"].astype(float),
            to_atlas=file["to_atlas"],
        )
