"""What the detector reads behind a head with an implant, and how far that is from an ideal reading without it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F

from cochlearct.filters import FWHM_PER_SIGMA
from cochlearct.geometry import affine
from cochlearct.volume import Grid, Volume
from training.independent.beam import BONE, WATER, Beam, passed
from training.independent.gantry import Gantry, ramp_matrix
from training.independent.implant import Implant, Solid
from training.independent.protocols import Protocol
from training.randomness import Rng

_CONTACT_RAY_MM = 0.09
_WIRE_PIECE_MM = 3.0
_TISSUE_VOXEL_MM = 1.3
_ELECTRONIC_NOISE = 3.0  # in photons


def _tissue_mm(rng: Rng, gantry: Gantry, tissue: Volume, head: np.ndarray, bone_hu: float) -> list[np.ndarray]:
    """Paths through water and bone: the ear, in a head of water with a skull and the other ear's petrous bone."""
    radii_mm = rng.uniform((70, 88, 95), (82, 104, 115))
    whole_mm = gantry.chords_mm(head, radii_mm)
    skull_mm = whole_mm - gantry.chords_mm(head, radii_mm - rng.uniform(4, 7))
    skull_mm += 0.6 * gantry.chords_mm(head * (2, 0, 0), np.array([24.0, 13, 30]))

    step = np.maximum(np.rint(_TISSUE_VOXEL_MM / tissue.grid.spacing_mm), 1).astype(int)
    hu = torch.from_numpy(tissue.array)
    parts = F.avg_pool3d(torch.stack([hu.clamp(max=0) / 1000, hu.clamp(min=0) / bone_hu]), step[::-1].tolist())
    lattice = tissue.affine @ affine(np.diag(step), (step - 1) / 2 - step)
    air_mm, bone_mm = (gantry.project(Volume(np.pad(part, 1), lattice)) for part in parts.numpy())
    return [whole_mm + air_mm - skull_mm - bone_mm, skull_mm + bone_mm]


def _platinum_mm(gantry: Gantry, solids: Iterable[Solid], rays_per_cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The (view, row, column) of each ray that meets metal, and its whole path through it."""
    voxel_mm = gantry.protocol.cell_mm / rays_per_cell
    size, keys, paths = np.array(gantry.shape) * (1, rays_per_cell, rays_per_cell), [np.zeros(0, int)], [np.zeros(0)]
    for solid in solids:
        low, high = solid.points.min(0), solid.points.max(0)
        grid = Grid.around((low + high) / 2, tuple(np.ceil((high - low)[::-1] / voxel_mm).astype(int) + 4), voxel_mm)
        rays, path_mm = gantry.project_small(Volume(solid.shares(grid), grid.affine), rays_per_cell)
        keys.append(np.ravel_multi_index(tuple(rays), size))
        paths.append(path_mm)
    rays, which = np.unique(np.concatenate(keys), return_inverse=True)
    return np.array(np.unravel_index(rays, size)), np.bincount(which, np.concatenate(paths))


def _pieces(wires: Solid, field: Grid) -> list[Solid]:
    points = wires.points[field.depth_mm(wires.points) > -2]
    _, box = np.unique(np.floor(points / _WIRE_PIECE_MM) @ (1, 1e3, 1e6), return_inverse=True)
    return [Solid(points[box == number], wires.each_mm3) for number in np.unique(box)]


def _past_metal(gantry: Gantry, implant: Implant, spectra: np.ndarray) -> np.ndarray:
    """The share of each cell's signal that the metal lets by. A cell adds up its rays' intensities, not their paths."""

    def spectra_at(view: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        return spectra[view, row // gantry.binning, column // gantry.binning]

    share, wire_mm = np.ones(gantry.shape, np.float32), np.zeros(gantry.shape, np.float32)
    cells, path_mm = _platinum_mm(gantry, _pieces(implant.wires, gantry.field), 1)
    wire_mm[*cells], share[*cells] = path_mm, passed(spectra_at(*cells), path_mm)
    per_cell = int(np.ceil(gantry.protocol.cell_mm / _CONTACT_RAY_MM))
    rays, path_mm = _platinum_mm(gantry, implant.contacts, per_cell)
    cells = rays // np.array([[1], [per_cell], [per_cell]])
    lost = share[*cells] - passed(spectra_at(*cells), path_mm + wire_mm[*cells])
    np.subtract.at(share, tuple(cells), lost / np.float32(per_cell**2))
    return share.clip(0)


def _spread(size: int, fwhm_cells: float) -> np.ndarray:
    """A Gaussian blur as a matrix; cut off in frequency, so that it is right even when narrower than a cell."""
    padded = np.fft.rfft(np.pad(np.eye(size), ((0, 0), (size, size)), "symmetric"))
    response = ndimage.fourier_gaussian(padded, (0, fwhm_cells / FWHM_PER_SIGMA), n=3 * size)
    return np.fft.irfft(response, 3 * size)[:, size:-size].astype(np.float32)


def _blurred(values: np.ndarray, fwhm_cells: float) -> np.ndarray:
    return _spread(values.shape[1], fwhm_cells).T @ (values @ _spread(values.shape[2], fwhm_cells))


def row_blur_mm(protocol: Protocol) -> float:
    """The FWHM by which rows are merged into a slice; a cone-beam scanner smooths them about as its window does."""
    if protocol.is_cone_beam:
        return protocol.cell_mm / protocol.cut * (1.5 if protocol.window in ("Hann", "Hamming") else 0.8)
    return float(np.sqrt(max(protocol.slice_mm**2 - protocol.cell_mm**2, 0)))


def _noise_gain(protocol: Protocol, merge: np.ndarray) -> float:
    """The image's noise in HU when each cell's is 1 mm of water."""
    variance = (1000 * np.pi * protocol.magnification) ** 2 / protocol.views
    for matrix in (ramp_matrix(protocol, 64), merge):
        kernel = matrix[len(matrix) // 2]
        variance *= (2 * kernel @ kernel + kernel[1:] @ kernel[:-1]) / 3  # interpolated by the back-projector
    return float(np.sqrt(variance))


def error_mm(rng: Rng, gantry: Gantry, tissue: Volume, implant: Implant, head_centre: np.ndarray) -> np.ndarray:
    """The corrected reading less the line integrals of the tissue alone, in mm of water."""
    protocol, beam = gantry.protocol, Beam.of(gantry.protocol.kvp, gantry.protocol.aluminium_mm)
    usual = beam.behind(np.array(150.0), np.array(30.0))
    bone_per_water = float(usual @ BONE / (usual @ WATER))
    water_mm, bone_mm = _tissue_mm(rng, gantry, tissue, head_centre, 1000 * (bone_per_water - 1))
    spectra = beam.behind(water_mm, bone_mm)
    primary = spectra.sum(-1)

    def unbinned(values: np.ndarray) -> np.ndarray:
        return F.interpolate(torch.from_numpy(values)[None], scale_factor=gantry.binning, mode="bilinear")[0].numpy()

    past = _blurred(_past_metal(gantry, implant, spectra), protocol.spot_mm / protocol.cell_mm)
    if protocol.glare:
        past += protocol.glare * (_blurred(past, protocol.glare_mm / protocol.cell_mm) - past)
    # Scatter comes from the whole head, so it follows the primary beam from view to view only in part.
    scatter = protocol.scatter * np.sqrt(primary.mean((1, 2), keepdims=True) * primary.mean())
    signal = np.exp(unbinned(np.log(primary))) * past.clip(1e-6) + scatter
    contrast = float((primary / (primary + scatter)).mean())  # what scatter leaves; the scanner's calibration undoes it

    merge = _spread(gantry.shape[1], row_blur_mm(protocol) / protocol.cell_mm)
    if protocol.noise_hu:
        cell_noise = protocol.noise_hu / _noise_gain(protocol, merge) * contrast * float(usual @ WATER / usual.sum())
        photons = float((1 / (primary + scatter)).mean()) / cell_noise**2
        counts = rng.poisson(photons * signal).astype(np.float32)
        signal = (counts + _ELECTRONIC_NOISE * rng.standard_normal(counts.shape, np.float32)).clip(1) / photons
    error = beam.as_water_mm(signal) / contrast - unbinned(water_mm + bone_per_water * bone_mm)
    # The rest of a real detector would continue each row smoothly, and the ramp filter passes no straight line.
    ends = [ndimage.gaussian_filter1d(end.mean(-1), 2)[..., None] for end in (error[..., :3], error[..., -3:])]
    return merge.T @ (error - ends[0] - (ends[1] - ends[0]) * np.linspace(0, 1, error.shape[2], dtype=np.float32))
