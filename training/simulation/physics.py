"""What metal and a finite dose add to a CT image.

The tissue image is already a reconstruction, so only the difference is reconstructed: a polychromatic, noisy,
scattered measurement with the metal, less an ideal one without it.
"""

from __future__ import annotations

import numpy as np
import torch

from cochlearct.filters import FWHM_PER_SIGMA, gaussian_matrix
from cochlearct.resampling import tensor
from cochlearct.volume import Grid
from training.randomness import Rng, direction, white
from training.simulation.metal import Metal
from training.simulation.scanners import Scanner
from training.simulation.tomography import Tomograph

# Linear attenuation in 1/mm [read: xraydb 4.6.2, computed]. Bins meet at platinum's K edge, 78 keV.
_KEV = np.array([40, 50, 60, 72, 84, 100, 120])
_BIN_KEV = np.array([12, 10, 11, 12, 13, 19, 30])
_WATER = np.array([0.0268, 0.0227, 0.0206, 0.0191, 0.0181, 0.0171, 0.0161])
_BONE = np.array([0.1278, 0.0815, 0.0604, 0.0479, 0.0410, 0.0356, 0.0318])
_PLATINUM = np.array([26.7, 14.9, 9.32, 5.85, 16.5, 10.7, 6.89])
_CORTICAL_HU = 1500.0
_SAMPLING_VARIANCE = 1 / 3  # pixels squared: the detector's aperture and the back-projector's interpolation


def spectrum(kvp: float) -> np.ndarray:
    """Energy per bin, by Kramers' law behind a filter worth 8 mm of aluminium, for which bone stands in."""
    energy = np.clip(kvp - _KEV, 0, None) * _BIN_KEV * np.exp(-10 * _BONE)
    return energy / energy.sum()


def _head_mm(rng: Rng, angles: torch.Tensor) -> torch.Tensor:
    """The chord through an ear of an elliptical head, for each view."""
    a, b = rng.uniform(60, 85), rng.uniform(80, 105)
    reach = (a * angles.cos()) ** 2 + (b * angles.sin()) ** 2
    return 2 * a * b * (reach - (0.5 * a * angles.cos()) ** 2).sqrt() / reach


def _shadow(metal: Metal, grid: Grid, scan: Tomograph, beam: torch.Tensor, drift: torch.Tensor) -> torch.Tensor:
    """The share of each detector cell's beam that gets past the metal.

    Intensities, not path lengths, are averaged over the fine rays of a cell: that is the partial-volume streak.
    """
    pixel_mm, _, slice_mm = grid.spacing_mm
    index, volumes = tensor(grid.index(metal.points), scan.device), tensor(metal.volumes_mm3, scan.device)
    near = (index[:, 2] > -3) & (index[:, 2] < grid.shape[0] + 2)
    index, volumes = index[near], volumes[near]
    per_column, per_slice = pixel_mm / metal.grain_mm, slice_mm / metal.grain_mm
    columns, slices = int(scan.columns * per_column), int((grid.shape[0] - 1) * per_slice) + 1
    u = ((scan.column(index[:, :2]) + (drift[:2] * scan.across).sum(0)) * per_column).round().long()
    v = ((index[:, 2:] + drift[2]) * per_slice).round().long()
    seen = (u >= 0) & (u < columns - per_column) & (v >= 0) & (v < slices)
    keys = ((torch.arange(scan.views, device=scan.device) * columns + u) * slices + v)[seen]
    rays, ray_of = keys.unique(return_inverse=True)
    path_mm = (
        volumes.new_zeros(len(rays)).index_add_(0, ray_of, volumes[:, None].expand_as(u)[seen]) / metal.grain_mm**2
    )
    view = rays // (columns * slices)
    lost = 1 - (beam[view] * (-(path_mm[:, None] * tensor(_PLATINUM, scan.device)).clamp(max=30)).exp()).sum(1)
    column, row = (rays // slices % columns) / per_column, (rays % slices) / per_slice
    shadow = volumes.new_zeros(scan.views, scan.columns + 1, grid.shape[0] + 1)
    for right in (0, 1):
        for up in (0, 1):
            weight = (1 - right - column.frac()).abs() * (1 - up - row.frac()).abs() / (per_column * per_slice)
            cell = (view * shadow.shape[1] + column.long() + right) * shadow.shape[2] + row.long() + up
            shadow.view(-1).index_add_(0, cell, lost * weight)
    passed = (1 - shadow[:, :-1, :-1]).clamp(min=1e-4)
    distance = float((index[:, :2] - scan.middle).norm(dim=1).min()) if len(index) else 0.0
    return passed if distance < scan.columns / 2 else _from_afar(passed, distance, scan)


def _from_afar(passed: torch.Tensor, distance: float, scan: Tomograph) -> torch.Tensor:
    """Metal outside the region sweeps over the detector within each view, and fades out towards its cut-off ends."""
    sweep = gaussian_matrix(scan.columns, 0.7 * distance * np.pi / scan.views).to(scan.device)
    fade = torch.linspace(0, np.pi, scan.columns, device=scan.device).sin()[:, None]
    return (sweep @ passed.clamp(min=0.05).log() * fade).exp()


def _drift(rng: Rng, scanner: Scanner, grid: Grid) -> torch.Tensor:
    """The head's shift in voxels at each view: a slow slide or one twitch."""
    time = np.linspace(-1, 1, scanner.views)
    course = np.tanh((time - rng.uniform(-0.6, 0.6)) * rng.choice([1, 12]))
    return tensor(np.outer(direction(rng) * scanner.motion_mm / grid.spacing_mm, course - course.mean()))


def artifact(
    rng: Rng, hu: torch.Tensor, grid: Grid, metals: list[Metal], scanner: Scanner, *, thickness_mm: float = 0.0
) -> torch.Tensor:
    """The HU to add to the tissue image `hu`, on whose device the work is done. Pixels must be square.

    `thickness_mm` is the FWHM along k where that is more than the scanner's blur.
    """
    device, (pixel_mm, _, slice_mm) = hu.device, grid.spacing_mm
    scan = Tomograph(grid.shape, scanner.views, rng.uniform(0, np.pi), device)
    source, water, bone = (tensor(values, device) for values in (spectrum(scanner.kvp), _WATER, _BONE))
    head_mm, skull_mm = _head_mm(rng, scan.angles), rng.uniform(10, 25)
    beam = source * (-head_mm[:, None] * water - skull_mm * bone).exp()  # what reaches the detector, (views, bins)

    local_bone_mm = scan.project(hu.clamp(min=0) / _CORTICAL_HU) * pixel_mm
    ideal = sum(beam[:, n, None, None] * (local_bone_mm * (water[n] - bone[n])).exp() for n in range(len(_KEV)))
    assert isinstance(ideal, torch.Tensor)
    measured, drift = ideal, _drift(rng, scanner, grid).to(device)
    for metal in metals:
        measured = measured * _shadow(metal, grid, scan, beam / beam.sum(1, keepdim=True), drift)

    sigma_mm = np.array([scanner.blur_mm, max(scanner.blur_mm, thickness_mm)]) / FWHM_PER_SIGMA
    sigma_u, sigma_k = np.sqrt(np.maximum((sigma_mm / (pixel_mm, slice_mm)) ** 2 - (_SAMPLING_VARIANCE, 1 / 6), 0))
    ramp, slices = scan.ramp(sigma_u, scanner.overshoot), gaussian_matrix(grid.shape[0], sigma_k).to(device)
    mu_water = float((beam * water).sum() / beam.sum())
    to_hu = 1000 / (mu_water * pixel_mm)

    # The dose is whatever gives the scanner's noise level; behind metal the same dose starves the detector.
    gain = float(ramp[scan.columns // 2].norm() * slices[len(slices) // 2].norm()) * np.pi / scanner.views**0.5 * 0.9
    scatter = scanner.scatter * ideal.mean((1, 2), keepdim=True)
    photons = float((1 / ideal).mean()) * (1 + scanner.scatter) * (gain * to_hu / scanner.noise_hu) ** 2
    counts = photons * (measured + scatter)
    counts = (counts + (counts + 4).sqrt() * white(rng, counts.shape).to(device)).clamp(min=0.5)
    # Scatter fills the metal's shadow; the contrast that it takes from tissue is restored, as by a calibration.
    difference = (photons * (ideal + scatter) / counts).log() * (1 + scanner.scatter)
    difference = difference * (1 + rng.uniform(0, 0.04) * difference.clamp(min=0))  # the scanner's water correction
    return scan.back_project(ramp @ difference @ slices.T) * to_hu
