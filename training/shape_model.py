"""Build the cochlear shape model from the training labyrinths."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from cochlearct.anatomy.model import ShapeModel
from cochlearct.geometry import transform
from cochlearct.resampling import positions, regrid, sample, tensor
from cochlearct.volume import Grid
from training.atlas import cochlear_pose, mean_landmarks
from training.data import store
from training.data.prepared import Labyrinth, Prepared
from training.data.specimens import FRAME, rigid_part

_CONTROLS = Grid.around((1.5, -0.3, 0.7), (9, 13, 15), 1.0)
_IMAGE = Grid.around((2.6, -2.0, -0.5), (64, 96, 100), 0.2)
_MODES = 40
_PROFILE_MM = np.array([-0.6, -0.25, 0.05, 0.35, 0.75])
# Thirteen ears cannot show all the ways in which cochleae differ. Stretches widen the model to the population's
# A of 9.23 ± 0.53 mm and B of 6.99 ± 0.37 mm [recalled], and smooth random bends fill in the rest.
_SIZE_SD, _STRETCH_SD, _BEND_SD_MM, _BEND_SCALE_MM = 0.03, 0.025, 0.07, 2.5


def _modes(data: Prepared, labyrinths: list[Labyrinth]) -> np.ndarray:
    nodes = positions(_CONTROLS).reshape(-1, 3)
    at = nodes.numpy().astype(float)
    seen = [
        transform(np.linalg.inv(rigid_part(ear.from_mean)), ear.from_mean(nodes).numpy()) - at for ear in labyrinths
    ]
    factors = (
        [shift / np.sqrt(len(seen)) for shift in seen]
        + [_SIZE_SD * at]
        + [_STRETCH_SD * at * axis for axis in np.eye(3)]
    )
    strengths, bends = np.linalg.eigh(np.exp(-((at[:, None] - at) ** 2).sum(-1) / (2 * _BEND_SCALE_MM**2)))
    for strength, bend in zip(strengths[-80:], bends.T[-80:]):
        factors += [_BEND_SD_MM * np.sqrt(strength) * np.outer(bend, axis) for axis in np.eye(3)]
    stacked = np.array(factors)
    on_cochlea = (sample(data.mean.distance, FRAME, nodes) < 0.8).numpy() & (
        np.linalg.norm(at - (0.8, 0.8, 0.5), axis=1) < 6
    )
    mixes = np.linalg.svd(stacked[:, on_cochlea].reshape(len(stacked), -1), full_matrices=False)[0][:, :_MODES]
    return np.einsum("fm,fnc->mcn", mixes, stacked).reshape(_MODES, 3, *_CONTROLS.shape)


def _profiles(data: Prepared, labyrinths: list[Labyrinth]) -> tuple[np.ndarray, np.ndarray]:
    """Points across the scalae's surfaces, and how far to trust each."""
    points, areas = [], []
    for rings in data.cochlea.tubes[:2]:
        normals = np.cross(np.gradient(rings, axis=0), np.roll(rings, -1, 1) - np.roll(rings, 1, 1))[::2, ::2]
        area = np.linalg.norm(normals, axis=-1, keepdims=True)
        points.append(rings[::2, ::2, None] + _PROFILE_MM[:, None] * (normals / area)[:, :, None])
        areas.append(area)
    profiles, area = np.concatenate(points).reshape(-1, len(_PROFILE_MM), 3), np.concatenate(areas).reshape(-1, 1)
    values = torch.stack(
        [sample(ear.specimen.wet, ear.specimen.grid, ear.from_mean(tensor(profiles))) for ear in labyrinths]
    ).numpy()
    edge = np.ptp(values.mean(0), axis=1, keepdims=True)
    trust = area * (0.25 + np.clip(edge / 1500, 0, 1)) / (1 + (values.std(0) / 200) ** 2)
    kept = trust.ravel() > 0.15 * trust.mean()
    return profiles.reshape(-1, 3)[kept], trust.ravel()[kept] / trust.mean()


def build_shape_model(data: Prepared, labyrinths: list[Labyrinth]) -> ShapeModel:
    lattice = positions(Grid.around(_IMAGE.centre, (15, 23, 24), 0.7)).reshape(-1, 3)
    surroundings = lattice[sample(data.mean.distance, FRAME, lattice) < 1.3].numpy()
    image = (regrid(data.mean.wet, FRAME, _IMAGE) / 8).round() * 8
    modes, pose = tensor(_modes(data, labyrinths)), cochlear_pose(data, mean_landmarks(data))
    return ShapeModel(
        "cochlea-asm-1", data.cochlea, modes, _CONTROLS, image, _IMAGE, *_profiles(data, labyrinths), surroundings, pose
    )


def save_shape_model(model: ShapeModel, path: Path) -> None:
    points = {
        "vertices": model.mean.vertices,
        "profiles": model.profiles,
        "trust": model.trust,
        "surroundings": model.surroundings,
    }
    grids = {"controls": model.controls.affine, "image_grid": model.image_grid.affine, "to_atlas": model.to_atlas}
    fields = {"modes": model.modes.half().numpy(), "image": model.image.short().numpy()}
    store.save(
        path,
        {"name": model.name, **{name: values.astype(np.float32) for name, values in points.items()}, **grids, **fields},
    )
