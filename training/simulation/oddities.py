"""Arrays and images that no catalogue or scanner here gives, so that a network cannot lean on this simulator."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from cochlearct.filters import FWHM_PER_SIGMA, blur
from cochlearct.volume import Grid
from training.randomness import Rng, chance, direction, log_uniform, white
from training.simulation.arrays import ARRAYS, ArrayDesign
from training.simulation.metal import Metal
from training.simulation.scanners import Scanner

_PLATINUM_HU = 4e5  # of a thin sheet, after some hardening


def odd_design(rng: Rng) -> ArrayDesign:
    """Mostly a catalogue array with figures a little off, as second-hand figures may be; sometimes an invented one."""
    counts = np.array([design.contacts for design in ARRAYS])
    weights = np.bincount(counts)[counts] ** -0.6 * [1 + design.hug for design in ARRAYS]
    design = ARRAYS[rng.choice(len(ARRAYS), p=weights / weights.sum())]
    active_mm = design.active_mm * np.exp(rng.normal(0, 0.008))
    if chance(rng, 0.14):
        count, active_mm = int(rng.integers(8, 25)), rng.uniform(11, 27)
        active_mm = float(np.clip(active_mm, 0.6 * (count - 1), 2.6 * (count - 1)))
        design = replace(design, contacts=count, hug=design.hug * (active_mm < 18), marker_mm=None)
    graded = design.pitch_growth > 1 and chance(rng, 0.75)
    marker_mm = design.marker_mm if chance(rng, 0.85) else None
    if design.marker_mm is None and active_mm / design.contacts < 1.2 and design.contacts != 22 and chance(rng, 0.1):
        marker_mm = rng.uniform(2.5, 3.5)
    return replace(
        design,
        active_mm=active_mm,
        insert_mm=max(design.insert_mm - design.active_mm, 2.5) + active_mm,
        pitch_growth=rng.uniform(1.3, 2.0) if graded else np.exp(rng.normal(0, 0.04) * (design.contacts == 22)),
        marker_mm=marker_mm,
        hug=float(np.clip(design.hug + rng.uniform(-0.3, 0.5) * chance(rng, 0.3), 0, 1)),
        contact_shape=str(rng.choice(["band", "ring", "pad", "ball", "ball"]))
        if chance(rng, 0.4)
        else design.contact_shape,
    )


def odd_wiring(rng: Rng) -> float:
    return 0.0 if chance(rng, 0.12) else log_uniform(rng, 0.15, 1.5) if chance(rng, 0.4) else 1.0


def uneven(rng: Rng, metal: Metal) -> Metal:
    """No two contacts are quite as bright."""
    waves = np.sin(metal.points @ rng.normal(0, 1.2, (3, 4)) + rng.uniform(0, 7, 4)).sum(1)
    return replace(metal, volumes_mm3=metal.volumes_mm3 * np.exp(rng.uniform(0, 0.12) * waves))


def _deposit(points: np.ndarray, amounts: np.ndarray, grid: Grid) -> torch.Tensor:
    """Share each amount among the eight voxels around its point."""
    index = grid.index(points)[:, ::-1]
    inside = ((index >= 0) & (index < np.array(grid.shape) - 1)).all(1)
    index, amounts = index[inside], amounts[inside]
    corners = np.indices((2, 2, 2)).reshape(3, -1).T[:, None]
    cells = index.astype(int) + corners
    shares = (1 - np.abs(index - cells)).prod(-1) * amounts
    keys = np.ravel_multi_index(tuple(cells.reshape(-1, 3).T), grid.shape)
    return torch.from_numpy(np.bincount(keys, shares.ravel(), int(np.prod(grid.shape))).reshape(grid.shape)).float()


def paint(
    rng: Rng, hu: torch.Tensor, grid: Grid, metals: list[Metal], scanner: Scanner, *, thickness_mm: float = 0.0
) -> torch.Tensor:
    """Stands in for `physics.artifact` with no physics: blurred metal, a dark halo, and noise of any grain."""
    points = np.concatenate([metal.points for metal in metals])
    volumes = np.concatenate([metal.volumes_mm3 for metal in metals]) / np.prod(grid.spacing_mm)
    twitch, share = direction(rng) * 2 * scanner.motion_mm, rng.uniform(0.35, 0.65)
    density = _deposit(
        np.r_[points + (1 - share) * twitch, points - share * twitch],
        np.r_[share * volumes, (1 - share) * volumes],
        grid,
    )
    fwhm_mm = np.array([scanner.blur_mm, scanner.blur_mm, max(scanner.blur_mm, thickness_mm)]) * rng.uniform(0.8, 1.15)
    sigma = np.sqrt(np.maximum((fwhm_mm / FWHM_PER_SIGMA / grid.spacing_mm) ** 2 - 1 / 6, 0))
    bloom = blur(density, sigma) * _PLATINUM_HU * log_uniform(rng, 0.3, 2.5)
    if chance(rng, 0.55):
        bloom = bloom - rng.uniform(0.1, 0.7) * blur(bloom, rng.uniform(0.4, 1.3) / grid.spacing_mm * (1, 1, 0))
    noise = blur(white(rng, grid.shape), rng.uniform(0, 1))
    return (bloom + noise * (scanner.noise_hu / noise.std())).to(hu.device)
