"""A new ear: a real labyrinth seated in a real head, then warped, mirrored, diseased and drilled."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.anatomy.shape import Cochlea
from cochlearct.filters import blur
from cochlearct.geometry import transform
from cochlearct.intensity import AIR_HU, TISSUE_HU
from cochlearct.resampling import positions, sample, tensor
from cochlearct.volume import Grid
from training.data.prepared import Host, Labyrinth, Prepared
from training.data.specimens import FRAME, rigid_part
from training.randomness import Rng, Warp, chance, field

MALFORMATIONS = ("common_cavity", "missing_turn", "ossification")
APPROACH = np.array([0.9, -0.42, 0.0])
"""In the cochlear frame, the way out from the round window through the facial recess to the mastoid."""


@dataclass(frozen=True, eq=False)
class Ear:
    """An ear without metal, on a scanner's grid."""

    grid: Grid
    hu: torch.Tensor
    distance: torch.Tensor
    """To the wall of the labyrinth, in mm; negative inside."""
    cochlea: Cochlea
    malformation: str | None = None

    def in_frame(self) -> torch.Tensor:
        """Each voxel's place in the cochlear frame."""
        return positions(self.grid.moved(np.linalg.inv(self.cochlea.frame)))


def _ramp(values: torch.Tensor, start: float, end: float) -> torch.Tensor:
    return ((values - start) / (end - start)).clamp(0, 1)


def own_ear(data: Prepared, host: Host, warp: Warp) -> Ear:
    """The head's own ear, whose geometry is taken to be the posed mean."""
    sources, scan = warp.sources(), host.head.ears[host.side]
    distance = sample(data.mean.distance, FRAME.moved(host.pose), sources)
    cochlea = Cochlea(warp.place(transform(host.pose, data.cochlea.vertices)))
    block = scan.crop(sources.reshape(-1, 3)[::97].numpy(), 4)
    return Ear(warp.grid, sample(tensor(block.array), block.grid, sources), distance, cochlea)


def seat(rng: Rng, ear: Ear, labyrinth: Labyrinth) -> Ear:
    """Replace the ear's labyrinth, and the bone around it, with a specimen's."""
    specimen = labyrinth.specimen
    size = np.diag([*np.exp(rng.normal(0, 0.03) + rng.normal(0, (0.025, 0.025, 0.04))), 1])
    to_specimen = rigid_part(labyrinth.from_mean) @ size @ np.linalg.inv(ear.cochlea.frame)
    warp = Warp.random(rng, ear.grid, to_specimen, {6: 0.13, 2.5: 0.04})
    near = ear.distance < 6
    sources, host = warp.sources()[near], ear.hu[near]
    dry, wet, distance = sample(torch.stack([specimen.dry, specimen.wet, specimen.distance]), specimen.grid, sources)
    # The specimen's air is kept only where the head has air too: elsewhere it stands for nerve or brain.
    darkest = -F.max_pool3d(-ear.hu[None], 3, 2, 1)
    darkest = F.interpolate(darkest[None], ear.hu.shape, mode="trilinear")[0, 0]
    aerated = _ramp(darkest[near], -100, -400) * _ramp(distance, 0.3, 0.8)
    bone = torch.lerp(wet, dry, aerated)
    bone = bone + (bone - TISSUE_HU).clamp(min=0) * (rng.uniform(0.75, 1.05) - 1)
    reach_mm = rng.uniform(1.5, 4)
    inside = _ramp(tensor(specimen.grid.depth_mm(sources.numpy())), 0, 1)
    share = _ramp(torch.minimum(distance, ear.distance[near]), reach_mm + 1.5, reach_mm) * inside
    hu, distances = ear.hu.clone(), ear.distance.clone()
    hu[near], distances[near] = torch.lerp(host, bone, share), distance
    return Ear(ear.grid, hu, distances, Cochlea(warp.place(labyrinth.cochlea.vertices)))


def vary_bone(rng: Rng, ear: Ear, *, texture: bool, demineralised: bool = False) -> Ear:
    """Change density, fill air cells, and sometimes demineralise the capsule.

    `texture` adds the fine cells and trabeculae that a soft scan has blurred away.
    """
    hu, grid = ear.hu, ear.grid
    if texture:
        mixed = torch.maximum(1 - (hu + 450).abs() / 400, 1 - (hu - 650).abs() / 500).clamp(min=0)
        hu = (
            hu
            + mixed
            * _ramp(ear.distance, 1.5, 3)
            * rng.uniform(150, 500)
            * field(rng, grid, rng.uniform(0.7, 1.5)).tanh()
        )
    if chance(rng, 0.45):
        filled = (field(rng, grid, 9) * 2 + rng.uniform(-1, 3)).clamp(0, 1)
        air = -F.avg_pool3d(F.pad(hu.clamp(max=0)[None], [1] * 6, "replicate"), 3, 1)[0] / 1000
        hu = hu + filled * torch.maximum(_ramp(hu, 0, AIR_HU), air * _ramp(hu, 1200, 0)) * (TISSUE_HU - AIR_HU)
    density = (rng.normal(0, 0.1) + 0.05 * field(rng, grid, 8)).exp()
    if chance(rng, 0.08) or demineralised:
        halo = _ramp(ear.distance, 0.2, 0.7) * _ramp(ear.distance, 2.2, 1.3) * (field(rng, grid, 4) + 0.7).clamp(0, 1)
        density = density * (1 - rng.uniform(0.3, 0.6) * halo)
    return replace(ear, hu=hu + (density - 1) * (hu - TISSUE_HU).clamp(min=0))


def malform(rng: Rng, ear: Ear, kind: str) -> Ear:
    """One of `MALFORMATIONS`. The ear keeps the geometry that it would have had."""
    at = ear.in_frame()
    capsule_hu = float(ear.hu[(ear.distance > 0.6) & (ear.distance < 1.2) & (at.norm(dim=-1) < 6)].quantile(0.7))
    lumen = _ramp(ear.distance, 0.9, 0.3) * _ramp(at[..., 2], -1.8, -1.0)
    if kind == "common_cavity":
        radii = tensor(np.array([5.0, 3.6, 2.3]) * rng.uniform(0.85, 1.1, 3))
        radius = ((at - tensor(np.array([1.3, -0.2, 0.6]))) / radii).norm(dim=-1) + 0.04 * field(rng, ear.grid, 4)
        hu = torch.lerp(
            torch.lerp(ear.hu, torch.tensor(capsule_hu), lumen * (at[..., :2].norm(dim=-1) < 5)),
            torch.tensor(TISSUE_HU),
            blur(_ramp(radius, 1.03, 0.97), 0.25 / ear.grid.spacing_mm),
        )
    elif kind == "missing_turn":
        upper = _ramp(at[..., 2] - 0.15 * at[..., :2].norm(dim=-1) - rng.uniform(0.5, 1.1), -0.3, 0.3)
        hu = torch.lerp(ear.hu, torch.tensor(capsule_hu), lumen * upper * _ramp(at[..., :2].norm(dim=-1), 3.0, 2.4))
    else:
        patchy = (field(rng, ear.grid, 3.5) * 0.7 + rng.uniform(0.7, 1.6)).clamp(0, 1)
        filled = (
            lumen
            * patchy
            * _ramp(at[..., :2].norm(dim=-1), 5.8, 4.8)
            * _ramp(at[..., 1] - 0.4 * at[..., 0].clamp(min=2), -4, -3)
        )
        hu = ear.hu + filled * (rng.uniform(0.55, 0.95) * capsule_hu - ear.hu).clamp(min=0)
    return replace(ear, hu=hu, malformation=kind)


def drill(rng: Rng, ear: Ear, entry: np.ndarray) -> Ear:
    """Open the mastoid and the facial recess, and a way in at `entry`."""
    way_out = ear.cochlea.frame[:3, :3] @ APPROACH
    offset = positions(ear.grid) - tensor(entry)
    along = offset @ tensor(way_out)
    across = (offset.square().sum(-1) - along**2).clamp(min=0).sqrt()
    rough = 0.5 * field(rng, ear.grid, 4)
    recess = _ramp(across - 0.45 - 0.16 * along.clamp(0, 8), 0.25, -0.25) * _ramp(along, -0.3, 0.3) * (along < 15)
    centre = way_out * rng.uniform(17, 21) + (0, 0, rng.uniform(0, 4))
    cavity = _ramp((offset - tensor(centre)).norm(dim=-1) + rough - rng.uniform(7, 10), 0.4, -0.4)
    opened = torch.maximum(recess, cavity * _ramp(ear.distance, 1, 2))
    # Tissue seals the entry; further out the cavity holds air or has filled.
    content = TISSUE_HU + (AIR_HU - TISSUE_HU) * _ramp(along + 6 * rough - rng.uniform(2, 25), 0, 1.2)
    return replace(ear, hu=ear.hu - opened * (ear.hu - content).clamp(min=0))
