"""A labelled scan as it might also have come: cropped, turned, a child's, or wrong."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.landmarks import COCHLEA
from cochlearct.resampling import positions, sample, tensor
from cochlearct.volume import Volume
from training.randomness import Rng, chance, field

_LABYRINTH_MM, _BLEND_MM = 6.0, 20.0  # a child's head is an adult's within the first radius, and scaled past the second
# Air, the edge of the skin, fat, fluid, brain, muscle, marrow and cortex.
_TISSUES_HU = (-1000, -300, -100, 0, 30, 70, 250, 600)
_SIGNALS = {"T1": (0, 0, 1000, 200, 550, 400, 500, 0), "T2": (0, 0, 600, 1000, 450, 250, 300, 0)}


@dataclass(frozen=True, eq=False)
class Labelled:
    scan: Volume
    landmarks: np.ndarray
    """(side, landmark, 3); NaN where unlabelled."""

    @property
    def cochleae(self) -> list[np.ndarray]:
        return [point for point in self.landmarks[:, COCHLEA] if np.isfinite(point).all()]

    def moved(self, matrix: np.ndarray) -> Labelled:
        """The same voxels under another header. In a mirror image each ear is the other side's."""
        landmarks = transform(matrix, self.landmarks)[:: int(np.sign(np.linalg.det(matrix)))]
        return Labelled(Volume(self.scan.array, matrix @ self.scan.affine), landmarks)

    def turned(self, rotation_deg: ArrayLike) -> Labelled:
        return self.moved(affine(Rotation.from_rotvec(rotation_deg, degrees=True).as_matrix()))


def varied(rng: Rng, whole: Labelled) -> Labelled:
    """A random crop, pose, mirror and grey scale. Each side of the crop is at least 50 mm, or all that there is."""
    scan, cochleae = whole.scan, whole.cochleae
    middle = transform(scan.affine, scan.array.shape[::-1] * rng.random(3))
    if cochleae and chance(rng, 0.8):
        middle = cochleae[rng.integers(len(cochleae))] + rng.normal(0, 13, 3)
    block = _cropped(scan, middle, rng.uniform(50, rng.choice([70, 130, 400]), 3))
    if (block.array[::2, ::4, ::4] > -300).mean() < 0.05:  # a crop of the air beside a head tests nothing
        return varied(rng, whole)
    return _rescanned(rng, replace(whole, scan=block))


def one_ear(rng: Rng, whole: Labelled) -> Labelled:
    """A field of 40 to 50 mm a side around one cochlea, varied as `varied` does."""
    middle = whole.cochleae[rng.integers(len(whole.cochleae))] + rng.uniform(-8, 8, 3)
    return _rescanned(rng, replace(whole, scan=_cropped(whole.scan, middle, rng.uniform(40, 50, 3))))


def _cropped(scan: Volume, middle: np.ndarray, sides_mm: np.ndarray) -> Volume:
    size = np.array(scan.array.shape[::-1])
    kept = np.minimum(size, sides_mm / scan.grid.spacing_mm).astype(int)
    low = np.clip(scan.grid.index(middle) - kept / 2, 0, size - kept).astype(int)
    return scan.crop(transform(scan.affine, [low + 0.01, low + kept - 1.01]))


def _rescanned(rng: Rng, case: Labelled) -> Labelled:
    if chance(rng, 0.35):  # cone-beam grey values: another gain and offset, shading and noise
        array = case.scan.array
        shading = (0.05 * field(rng, case.scan.grid, 60)).exp() * tensor(np.maximum(array, -1000) + 1000)
        noisy = shading.numpy() + rng.standard_normal(array.shape, np.float32) * rng.uniform(10, 90)
        case = replace(case, scan=Volume(noisy * rng.uniform(0.5, 1.6) + rng.uniform(-1000, 200), case.scan.affine))
    turn = Rotation.from_euler("xyz", rng.uniform(-1, 1, 3) * (30, 20, 25), degrees=True).as_matrix()
    return case.moved(affine(turn, rng.normal(0, 100, 3)) @ (MIRROR if chance(rng, 0.5) else np.eye(4)))


def as_child(adult: Labelled, size: float) -> Labelled:
    """A smaller head whose cochleae keep their size, as a child's do."""
    child = adult.moved(affine(size * np.eye(3)))
    scan, landmarks = Volume(child.scan.array.copy(), child.scan.affine), child.landmarks
    radii_mm, scaled_mm = [0, _LABYRINTH_MM, _BLEND_MM, 1e4], [0, size * _LABYRINTH_MM, _BLEND_MM, 1e4]
    for cochlea in child.cochleae:
        block = scan.crop(cochlea, _BLEND_MM)
        sources = _radially(positions(block.grid).numpy(), cochlea, radii_mm, scaled_mm)
        block.array[:] = sample(tensor(block.array), block.grid, tensor(sources)).numpy()
        landmarks = _radially(landmarks, cochlea, scaled_mm, radii_mm)
    return Labelled(scan, landmarks)


def _radially(points: np.ndarray, centre: np.ndarray, from_mm: list[float], to_mm: list[float]) -> np.ndarray:
    radius_mm = np.maximum(np.linalg.norm(points - centre, axis=-1, keepdims=True), 1e-6)
    return centre + (points - centre) * np.interp(radius_mm, from_mm, to_mm) / radius_mm


def _prone(case: Labelled) -> Labelled:
    """The voxels of a patient lying face down, under a header that says so."""
    _, rows, columns = case.scan.array.shape
    half_turn = affine(np.diag([-1.0, -1, 1]), (columns - 1, rows - 1, 0))
    return replace(case, scan=Volume(case.scan.array[:, ::-1, ::-1], case.scan.affine @ half_turn))


def _any_pose(rng: Rng, case: Labelled) -> Labelled:
    return case.turned(Rotation.random(random_state=rng).as_rotvec(degrees=True))


POSES: dict[str, tuple[int, Callable[[Rng, Labelled], Labelled]]] = {
    "45° off on one axis": (4, lambda rng, case: case.turned(rng.permutation([rng.choice([-45, 45]), 0, 0]))),
    "prone, as the header says": (1, lambda _, case: _prone(case)),
    "prone, the header says supine": (1, lambda _, case: case.turned((0, 0, 180))),
    "upside down": (1, lambda rng, case: case.turned(rng.permutation([180, 0]) @ np.eye(2, 3))),
    "any pose": (2, _any_pose),
    "a child's head, 0.65 to 0.85": (4, lambda rng, case: as_child(case, rng.uniform(0.65, 0.85))),
    "one ear, 40 to 50 mm": (8, one_ear),
    "one ear, in any pose": (5, lambda rng, case: _any_pose(rng, one_ear(rng, case))),
}
"""For each kind of pose, how many to draw from a scan, and how."""


def respaced(scan: Volume, factor: ArrayLike) -> Volume:
    return Volume(scan.array, scan.affine @ affine(np.eye(3) * np.asarray(factor)))


def as_mri(weighting: str, case: Labelled) -> Volume:
    """The head with the contrast of an MRI: a look-up of its HU, not a simulation of the physics."""
    coarse = respaced(Volume(case.scan.array[:, ::2, ::2], case.scan.affine), (2, 2, 1))
    signal = np.interp(coarse.array, _TISSUES_HU, _SIGNALS[weighting]).astype(np.float32)
    noise = np.random.default_rng(0).standard_normal(signal.shape, np.float32)
    return Volume(np.abs(signal + 15 * noise), coarse.affine)


def _slab(slices: int, case: Labelled) -> Volume:
    size = np.array([1e4, 1e4, (slices + 0.5) * case.scan.grid.spacing_mm[2]])
    return _cropped(case.scan, case.cochleae[0], size)


MISTAKES: dict[str, Callable[[Labelled], Volume]] = {
    "voxel size doubled": lambda case: respaced(case.scan, 2),
    "voxel size halved": lambda case: respaced(case.scan, 0.5),
    "1 mm voxels assumed": lambda case: respaced(case.scan, 1 / case.scan.grid.spacing_mm),
    "pixel size doubled": lambda case: respaced(case.scan, (2, 2, 1)),
    "pixel size halved": lambda case: respaced(case.scan, (0.5, 0.5, 1)),
    "slice gap doubled": lambda case: respaced(case.scan, (1, 1, 2)),
    "slice gap halved": lambda case: respaced(case.scan, (1, 1, 0.5)),
    "centimetres taken for mm": lambda case: respaced(case.scan, 0.1),
    "metres taken for mm": lambda case: respaced(case.scan, 0.001),
    "five slices through a cochlea": partial(_slab, 5),
    "T1-like contrast": partial(as_mri, "T1"),
    "T2-like contrast": partial(as_mri, "T2"),
}
"""Ways to turn a scan with ears into one that must give none."""
