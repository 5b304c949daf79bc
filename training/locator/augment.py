"""Cheap stand-ins for disease, surgery, implants and scanners, good enough at a millimetre and coarser."""

from __future__ import annotations

import numpy as np
import torch

from cochlearct.filters import blur
from cochlearct.intensity import AIR_HU
from cochlearct.landmarks import COCHLEA, LANDMARKS
from cochlearct.resampling import positions, tensor
from cochlearct.volume import Grid
from training.randomness import Rng, chance, direction, field, log_uniform, rotation, white

_MASTOID, _OSSICLES, _HENLE = (LANDMARKS.index(name) for name in ("mastoid", "ossicles", "spine_of_henle"))


def _distance(at: torch.Tensor, point: np.ndarray) -> torch.Tensor:
    return (at - tensor(point)).square().sum(-1).sqrt()


def vary_tissue(rng: Rng, hu: torch.Tensor, grid: Grid) -> torch.Tensor:
    """Fill or add air cells, and change the density of bone."""
    spacing_mm = grid.spacing_mm[0]
    if chance(rng, 0.45):
        enclosed = ((blur(hu, 5 / spacing_mm) + 450) / 150).clamp(0, 1)
        share = enclosed * (field(rng, grid, 20) + rng.uniform(0, 1.5)).clamp(0, 1)
        air = ((-60 - hu) / 940).clamp(0, 1)
        hu = hu + share * air * (rng.choice([30, 30, rng.uniform(100, 1000)]) - AIR_HU)
    if chance(rng, 0.4):
        marrow = (1 - (hu - 600).abs() / 500).clamp(0, 1)
        hu = hu + marrow * (350 * field(rng, grid, 12) + 250 * field(rng, grid, 2.5 * spacing_mm))
    density = (rng.normal(0, 0.2) + 0.12 * field(rng, grid, 25)).exp()
    return hu + (density - 1) * (hu - 60).clamp(min=0)


def paint_implant(rng: Rng, hu: torch.Tensor, grid: Grid, ear: np.ndarray) -> torch.Tensor:
    """A bright coil in the cochlea and, where the landmarks show the way, a drilled mastoid, a lead and a receiver."""
    at, spacing_mm = positions(grid), grid.spacing_mm[0]
    coil = ear[COCHLEA] + rng.normal(0, 0.5, 3)
    height = (at - tensor(coil)) @ tensor(direction(rng))
    radius = (_distance(at, coil) ** 2 - height**2).clamp(min=0).sqrt()
    width_mm = max(rng.uniform(0.6, 1.4), spacing_mm / 2)
    hu = (
        hu
        + rng.uniform(600, 3000)
        * (-((radius - rng.uniform(1.5, 3)) ** 2 + height**2) / width_mm**2 / 2).clamp(min=-20).exp()
    )
    if not np.isfinite(ear).all():
        return hu
    lateral = ear[_HENLE] - ear[COCHLEA]
    cavity = (ear[_MASTOID] + ear[_HENLE]) / 2 + 0.5 * (ear[_MASTOID] - ear[_HENLE]) + (0, 0, rng.uniform(2, 8))
    drilled = (rng.uniform(6, 11) + 1.5 * field(rng, grid, 8) - _distance(at, cavity)).clamp(0, 1)
    hu = torch.lerp(hu, torch.tensor(rng.choice([AIR_HU, 30.0]), dtype=hu.dtype), drilled)
    receiver = ear[_HENLE] + 0.2 * lateral + (0, rng.uniform(20, 45), rng.uniform(10, 40))
    bends = [ear[COCHLEA] * 0.6 + ear[_OSSICLES] * 0.4, cavity + rng.normal(0, 3, 3), receiver]
    lead = np.concatenate([np.linspace(a, b, 40) for a, b in zip(bends, bends[1:])])
    index = np.rint(grid.index(lead[grid.depth_mm(lead) > 0.1])).astype(int)
    hu[index[:, 2], index[:, 1], index[:, 0]] = rng.uniform(500, 3000) / max(1, spacing_mm - 1)
    return paint_metal(rng, hu, grid, receiver, rng.uniform(5, 11))


def paint_metal(rng: Rng, hu: torch.Tensor, grid: Grid, centre: np.ndarray, radius_mm: float) -> torch.Tensor:
    """A lump of metal with streaks across its slices."""
    offset = positions(grid) - tensor(centre)
    across = offset[0, ..., :2].norm(dim=-1)
    angle = torch.atan2(offset[0, ..., 1], offset[0, ..., 0])
    rays = sum(torch.cos(2 * int(rng.integers(1, 14)) * angle + rng.uniform(0, 7)) for _ in range(4))
    in_slices = (radius_mm - offset[:, :1, :1, 2].abs()).clamp(0, 2) / 2
    hu = hu + in_slices * rays * rng.uniform(50, 500) * radius_mm / (across + radius_mm)
    lump = (offset * tensor(np.array([rng.uniform(1, 3), 1, 1]))).square().sum(-1) < radius_mm**2
    return hu.masked_fill(lump, 3000)


def vary_scanner(rng: Rng, hu: torch.Tensor, grid: Grid) -> torch.Tensor:
    """Thick slices, soft and sharp kernels, noise, cone-beam shading, and errors of the grey scale."""
    spacing_mm = grid.spacing_mm[0]
    sigma_mm = np.full(3, rng.uniform(0, 0.7))
    if chance(rng, 0.35):
        sigma_mm[2 if chance(rng, 0.85) else rng.integers(2)] = rng.uniform(0.5, 2.3)
    hu = blur(hu, sigma_mm / spacing_mm)
    if chance(rng, 0.25):
        hu = hu + rng.uniform(0, 1) * (hu - blur(hu, 0.8))
    if chance(rng, 0.35):
        hu = (hu - AIR_HU) * (0.09 * field(rng, grid, 45)).exp() + AIR_HU + 50 * field(rng, grid, 35)
    hu = (hu - 30) * float(np.exp(rng.normal(0, 0.1))) + rng.normal(30, 35)
    return hu + white(rng, grid.shape) * log_uniform(rng, 5, 140) / spacing_mm


def cut_field(rng: Rng, hu: torch.Tensor, grid: Grid, points: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
    """Shrink the field of view; also gives the depth of each of `points` inside what is left."""
    half_mm = np.array(grid.shape[::-1]) * grid.spacing_mm / 2
    low, high = np.full(3, -1e3), np.full(3, 1e3)
    if chance(rng, 0.3):  # a small cone-beam field
        size, centre = rng.uniform(38, 80, 3), rng.normal(0, 0.3, 3) * half_mm
        low, high = centre - size / 2, centre + size / 2
    else:
        for axis in rng.integers(3, size=rng.integers(4)):
            sign = rng.choice([-1, 1])
            (high if sign > 0 else low)[axis] = sign * rng.uniform(-0.15, 0.9) * half_mm[axis]
        high = np.maximum(high, low + 20)
    axes = rotation(rng, 15 if chance(rng, 0.3) else 0)
    at = positions(grid) @ tensor(axes)
    outside = ((at < tensor(low)) | (at > tensor(high))).any(-1)
    return hu.masked_fill(outside, AIR_HU), np.minimum(points @ axes - low, high - points @ axes).min(-1)


def as_mri(rng: Rng, hu: torch.Tensor) -> torch.Tensor:
    """Dark bone and air, bright fluid and fat."""
    signal = (-(((hu - rng.uniform(-80, 60)) / rng.uniform(80, 300)) ** 2).clamp(max=20)).exp()
    return AIR_HU + signal * rng.uniform(900, 3000)
