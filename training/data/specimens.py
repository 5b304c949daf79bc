"""The cadaver labyrinths of Wimmer et al. 2019, and their group mean in the cochlear frame.

The frame is a right ear's: the origin is the centre of the basal turn, +z points to the apex and +x to the round
window, so that the duct winds anticlockwise. Left ears are mirrored into it.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

import cochlearct
from cochlearct.anatomy.shape import frame_through
from cochlearct.filters import blur
from cochlearct.geometry import affine, nearest_rotation, transform
from cochlearct.intensity import TISSUE_HU
from cochlearct.resampling import positions, regrid, sample, tensor
from cochlearct.volume import Grid, Volume
from training.data.registration import Deformation, fit_affine, fit_deformation

FRAME = Grid.around((4.0, -4.0, -1.5), (104, 124, 132), 0.2)
_PUBLISHED_POINTS = ("round_window", "basal_turn_centre", "apex", "oval_window", "vestibule")
CAPSULE_HU = 2200.0


@dataclass(frozen=True, eq=False)
class Specimen:
    """One labyrinth as scanned."""

    name: str
    grid: Grid
    dry: torch.Tensor
    """HU, with air wherever the specimen had it."""
    wet: torch.Tensor
    """HU, with all air turned to fluid."""
    distance: torch.Tensor
    """Signed distance in mm to the surface of the published mask; negative inside."""
    mask: np.ndarray
    points: np.ndarray
    """The published landmarks, in the order of `shape.POINTS`."""
    pose: np.ndarray
    """From the cochlear frame to the scan, as those landmarks give it."""

    @property
    def features(self) -> torch.Tensor:
        """What registration compares: the mask shapes the wall, and the image shows the bone between turns."""
        return torch.stack([self.distance.clamp(-1, 1.5), self.wet / 2500])


@dataclass(frozen=True, eq=False)
class MeanLabyrinth:
    """The group mean, on `FRAME`."""

    wet: torch.Tensor
    distance: torch.Tensor
    points: np.ndarray


def refill(hu: np.ndarray) -> np.ndarray:
    """Turn air into fluid, keeping each edge where it is: a voxel's share of its darkest neighbour is raised."""
    darkest = ndimage.gaussian_filter(ndimage.minimum_filter(ndimage.gaussian_filter(hu, 0.7), 7), 1).clip(
        -1000, TISSUE_HU
    )
    return hu + (TISSUE_HU - darkest) * ((CAPSULE_HU - hu) / (CAPSULE_HU - darkest)).clip(0, 1)


def signed_distance(mask: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    outside, inside = (ndimage.distance_transform_edt(part, spacing_mm[::-1]) for part in (~mask, mask))
    half_voxel = spacing_mm.mean() / 2
    return ndimage.gaussian_filter(np.where(mask, half_voxel - inside, outside - half_voxel), 0.7)


def make_specimen(name: str, scan: Volume, mask: np.ndarray, points: np.ndarray, pose: np.ndarray) -> Specimen:
    hu, distance = scan.array.astype(np.float32), signed_distance(mask, scan.grid.spacing_mm)
    return Specimen(name, scan.grid, tensor(hu), tensor(refill(hu)), tensor(distance), mask, points, pose)


def read_specimens(folder: Path) -> list[Specimen]:
    """Every labyrinth that has a mask."""
    import SimpleITK as sitk

    specimens = []
    for mask_path in sorted(folder.glob("*-mask.nrrd")):
        name = mask_path.name.removesuffix("-mask.nrrd")
        scan, mask = cochlearct.read(folder / f"{name}.nrrd"), sitk.GetArrayFromImage(sitk.ReadImage(mask_path)) > 0
        labels = json.loads((folder / f"{name}.json").read_text())
        points = np.array([labels[point] for point in _PUBLISHED_POINTS])
        pose = frame_through(*points[:3], mirrored=labels["side"] == "left")
        specimens.append(make_specimen(name, scan, mask, points, pose))
    return specimens


def register(specimen: Specimen, mean: MeanLabyrinth, *, deform: bool = True) -> Deformation:
    """The map from the group mean into a specimen."""
    near = (mean.distance < 1.0) & (torch.arange(mean.distance.numel()).reshape(FRAME.shape) % 5 == 0)
    points = positions(FRAME)[near]
    wanted = torch.stack([mean.distance.clamp(-1, 1.5), mean.wet / 2500])[:, near]
    weights = 1 + 2 * (points.norm(dim=1) < 6)
    features = specimen.features

    def cost(moved: torch.Tensor) -> torch.Tensor:
        return ((sample(features, specimen.grid, moved) - wanted).square() * weights).mean()

    matrix = fit_affine(cost, points, specimen.pose, stiffness=0.02, steps=50)
    if not deform:
        return Deformation(matrix, FRAME, torch.zeros(3, *FRAME.shape))
    return fit_deformation(cost, points, matrix, FRAME, spacing_mm=1.3, stiffness=1.5)


def rigid_part(deformation: Deformation) -> np.ndarray:
    """The pose, mirrored for a left ear, that best matches a deformation over the cochlea."""
    grid = positions(Grid.around((0.5, 0, 0.5), (4, 7, 8), 1.0)).reshape(-1, 3)
    source, target = grid.numpy().astype(float), deformation(grid).numpy().astype(float)
    flip = np.diag([1, np.sign(np.linalg.det(deformation.matrix)), 1])
    linear = nearest_rotation((target - target.mean(0)).T @ (source - source.mean(0)) @ flip) @ flip
    return affine(linear, target.mean(0) - linear @ source.mean(0))


def _average(specimens: list[Specimen], maps: list[Deformation]) -> MeanLabyrinth:
    lattice = Grid.around(FRAME.centre, tuple(n // 3 + 2 for n in FRAME.shape), 0.6)
    at = positions(lattice)
    # Take out what all the maps share, so that the mean keeps the mean size, shape and published frame.
    drift = (
        torch.stack([tensor(transform(np.linalg.inv(s.pose), m(at).numpy())) for s, m in zip(specimens, maps)]).mean(0)
        - at
    )
    at = at - blur(drift.movedim(-1, 0), 1).movedim(0, -1)
    total, seen, distance = torch.zeros(FRAME.shape), torch.zeros(FRAME.shape), torch.zeros(FRAME.shape)
    for specimen, deformation in zip(specimens, maps):
        sources = regrid(deformation(at).movedim(-1, 0), lattice, FRAME).movedim(0, -1)
        wet = sample(specimen.wet, specimen.grid, sources, torch.nan)
        total, seen = total + wet.nan_to_num(), seen + wet.isfinite()
        distance += sample(specimen.distance, specimen.grid, sources) / len(specimens)
    points = np.mean([transform(np.linalg.inv(s.pose), s.points) for s in specimens], axis=0)
    return MeanLabyrinth((total + 1e-3 * TISSUE_HU) / (seen + 1e-3), distance, points)


def group_mean(specimens: list[Specimen]) -> MeanLabyrinth:
    mean = _average(specimens, [Deformation(s.pose, FRAME, torch.zeros(3, *FRAME.shape)) for s in specimens])
    for deform in (False, True, True):
        mean = _average(specimens, [register(specimen, mean, deform=deform) for specimen in specimens])
    return mean
