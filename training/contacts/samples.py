"""Training crops for the tracer and tubes for the reader."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from cochlearct.electrodes.finding import curves, tube
from cochlearct.electrodes.finding.networks import SPACING_MM, TIP_DECAY_MM
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import AIR_HU
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.volume import Grid
from training.contacts.pool import PATH_STEP_MM, Implant, Pool
from training.randomness import Rng, chance, direction, log_uniform, rotation
from training.simulation.scanners import EXTENDED_HU, TWELVE_BIT_HU

_LEAD_MM = 7.0  # of the lead, only this much has to be followed


class Crop(NamedTuple):
    """An image, and at each cell the truth about the nearest point of the array."""

    hu: torch.Tensor
    seen: torch.Tensor
    """Whether the cell is in the scan."""
    offset_mm: torch.Tensor
    heading: torch.Tensor
    tip: torch.Tensor
    active_mm: torch.Tensor
    """The distance to the stretch that carries contacts."""
    far_lead: torch.Tensor
    to_contact_mm: torch.Tensor


class Tube(NamedTuple):
    channels: torch.Tensor
    contact: torch.Tensor
    first: torch.Tensor
    last: torch.Tensor
    offset_mm: torch.Tensor
    active: torch.Tensor
    contacts: torch.Tensor
    log_growth: torch.Tensor


def _exported(rng: Rng, implant: Implant) -> torch.Tensor:
    """The scan clipped as some scanner would, with the errors that reading its grey scale makes."""
    ceiling_hu = (
        TWELVE_BIT_HU if chance(rng, 0.42) else log_uniform(rng, 2600, 2e4) if chance(rng, 0.3) else EXTENDED_HU
    )
    hu = tensor(implant.scan.array).clamp_(AIR_HU, ceiling_hu)
    return hu.add_(hu.relu(), alpha=np.exp(rng.normal(0, 0.13)) - 1).add_(rng.normal(0, 20))


def _contacts(implant: Implant) -> np.ndarray:
    return curves.interpolate(implant.offsets_mm, np.arange(len(implant.path)) * PATH_STEP_MM, implant.path)


def draw(rng: Rng, implants: Pool | Sequence[Implant]) -> Implant:
    """Fold-overs are the hardest, so they are drawn about twice as often."""
    while not (implant := implants[int(rng.integers(len(implants)))]).fold_mm and chance(rng, 0.55):
        pass
    return implant


def _nearest(line: np.ndarray, cells: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    return KDTree(line).query(cells.numpy(), distance_upper_bound=1.3)


def crop(rng: Rng, implant: Implant, shape: tuple[int, ...]) -> Crop:
    turn = rotation(rng, 10 if chance(rng, 0.85) else 70) * np.exp(rng.normal(0, 0.03))
    pose = implant.frame @ affine(turn) @ (MIRROR if chance(rng, 0.03) else np.eye(4))
    to_crop, offsets = np.linalg.inv(pose), implant.offsets_mm
    path = transform(to_crop, implant.path)
    if len(offsets) and chance(rng, 0.22):
        centre = curves.along(path, offsets[-1:] + rng.uniform(-2, 9))[0] + rng.normal(0, 1, 3)
    elif len(offsets) and chance(rng, 0.86):
        contacts = transform(to_crop, _contacts(implant))
        spot = contacts[1 if implant.fold_mm else rng.choice([0, -1, int(rng.integers(len(contacts)))])]
        centre = (spot + (contacts.min(0) + contacts.max(0)) / 2) / 2 + rng.normal(0, 0.7, 3)
    else:
        centre = rng.normal((5, -1, 0), 4)
    hu = regrid(_exported(rng, implant), implant.scan.grid, Grid.around(centre, shape, SPACING_MM).moved(pose), 0.0)

    cells = positions(Grid.around(centre, tuple(n // 2 for n in shape), 2 * SPACING_MM))
    seen = torch.from_numpy(implant.scan.grid.depth_mm(transform(pose, cells.numpy())) > 0)
    if not len(offsets):
        path, offsets = path + 1e3, np.array([0.0, 1.0])
    at_mm = np.arange(offsets[0], offsets[-1] + (25 if implant.wired else implant.marker_mm + 0.05), PATH_STEP_MM)
    line = curves.along(path, at_mm)
    nearest = torch.from_numpy(_nearest(line, cells)[1]).clamp(max=len(line) - 1)
    from_tip_mm = tensor(at_mm - offsets[0])[nearest]
    contacts = curves.along(path, offsets)
    return Crop(
        hu,
        seen,
        tensor(line)[nearest] - cells,
        tensor(curves.unit(np.gradient(line, axis=0)))[nearest],
        (-from_tip_mm / TIP_DECAY_MM).exp(),
        tensor(_nearest(line[at_mm < offsets[-1] + 0.05], cells)[0]),
        from_tip_mm > offsets[-1] - offsets[0] + _LEAD_MM,
        tensor(contacts[_nearest(contacts, cells)[1].clip(max=len(contacts) - 1)]) - cells,
    )


def _mistraced(rng: Rng, true: np.ndarray) -> np.ndarray:
    """A line as the tracer might give it: wandering, and cutting corners."""
    scale = rng.uniform(0.4, 1.6) / PATH_STEP_MM
    noise = ndimage.gaussian_filter1d(rng.normal(size=true.shape), scale, axis=0, mode="wrap") * np.sqrt(3.5 * scale)
    return curves.smoothed(true, rng.uniform(0.1, 0.6) / PATH_STEP_MM) + noise * log_uniform(rng, 0.015, 0.22)


def _led_astray(rng: Rng, implant: Implant, true: np.ndarray) -> np.ndarray:
    """A line that is wrong: it misses the tip, folds where the array does not, cuts a corner, or muddles the order."""
    per_mm, kind = round(1 / PATH_STEP_MM), rng.random()
    apex = round((implant.fold_mm - implant.offsets_mm[0]) * per_mm)
    if apex > per_mm and kind < 0.6:
        beside = apex + int(np.linalg.norm(true[apex:] - true[0], axis=1).argmin())
        if kind < 0.3:  # along the middle of both strands, or along one
            folded = curves.interpolate(np.linspace(apex, 0, beside - apex), np.arange(len(true)), true)
            return np.r_[true[apex:beside] + rng.uniform(0, 0.7) * (folded - true[apex:beside]), true[beside:]]
        return np.r_[true[beside if kind < 0.5 else apex :: -1], true[min(beside + per_mm, len(true) - 1) :]]
    if kind < 0.45:
        start = true[int(rng.uniform(0, 2) * per_mm * chance(rng, 0.4)) :]
        return np.r_[start[int(rng.uniform(1, 6) * per_mm) :: -1] + rng.uniform(0, 0.9) * direction(rng), start]
    if kind < 0.75 and np.diff(implant.offsets_mm).mean() > 1.15:
        contacts, order = _contacts(implant), np.arange(len(implant.offsets_mm))
        one = int(rng.integers(4))
        other = one + 1 + int(np.linalg.norm(contacts[one + 1 : 8] - contacts[one], axis=1).argmin())
        order[one : other + 1] = order[one : other + 1][::-1]
        return np.r_[contacts[order], true[round(np.ptp(implant.offsets_mm) * per_mm) :]]
    near = np.argwhere(np.triu(cdist(true[::5], true[::5]) < 2.2, 8)) * 5
    if len(near) and chance(rng, 0.5):
        leave, rejoin = near[rng.integers(len(near))]
        return np.r_[true[: leave + 1], true[rejoin:]]
    return true[min(int(rng.uniform(3.2, 7) * per_mm), len(true) - 2 * per_mm) :]


def _tent(at_mm: np.ndarray) -> np.ndarray:
    """A unit of weight for each position, shared between the two nearest sections."""
    return np.clip(1 - np.abs(np.arange(tube.SECTIONS) - at_mm[:, None] / tube.STEP_MM), 0, 1)


def whole_arrays(pool: Pool) -> list[Implant]:
    """The implants whose contacts are all in view, cut down to what a tube can reach so that they fit in memory."""
    implants = []
    for implant in map(pool.__getitem__, range(len(pool))):
        if len(implant.offsets_mm) and implant.scan.grid.depth_mm(_contacts(implant)).min() < 0.7:
            continue
        block = implant.scan.crop(implant.path[: round((max(implant.offsets_mm, default=24) + 9) / PATH_STEP_MM)], 3)
        implants.append(replace(implant, scan=replace(block, array=block.array.copy())))
    return implants


def straightened(rng: Rng, implant: Implant) -> Tube:
    count = len(implant.offsets_mm)
    offsets = implant.offsets_mm if count else np.array([0, 1, rng.uniform(5, 24)])
    wrong = count > 0 and chance(rng, 0.3 if implant.fold_mm else 0.17)
    lost_mm = rng.uniform(0, 2.3) if chance(rng, 0.08) and not (wrong or implant.fold_mm) else rng.normal(0, 0.4)
    start_mm = offsets[0] + lost_mm
    end_mm = offsets[-1] + rng.uniform(-0.7, 2 * _LEAD_MM if implant.wired else implant.marker_mm + 0.5)
    true_mm = np.arange(start_mm, end_mm, PATH_STEP_MM)
    true, active_mm = curves.along(implant.path, true_mm), offsets[-1] - start_mm
    if wrong:
        astray = _led_astray(rng, implant, true)
        true_mm = np.arange(0, max(curves.lengths_mm(astray)[-1], 2), PATH_STEP_MM)
        true, active_mm, count = curves.along(astray, true_mm), max(true_mm[-1] - end_mm + offsets[-1], 2), 0
    traced = _mistraced(rng, true)
    before_mm, after_mm = rng.uniform(2.3, 3.3) + max(lost_mm - 2, 0), rng.uniform(3.5, 7.5 if chance(rng, 0.7) else 14)
    at_mm = np.arange(-before_mm, active_mm + after_mm, tube.STEP_MM)[: tube.SECTIONS]
    line = curves.along(traced, at_mm)
    axes = curves.frames(line, rng.uniform(0, 7))
    axes[:, 2] *= rng.choice([-1, 1])

    # Each section's place on the true array; beyond the traced line, distances carry on one to one.
    knots = curves.lengths_mm(traced)
    place_mm = np.interp(at_mm, np.r_[-50, knots, knots[-1] + 50], np.r_[start_mm - 50, true_mm, true_mm[-1] + 50])
    for _ in range(2):
        offset = (axes @ (curves.along(implant.path, place_mm) - line)[..., None])[..., 0]
        place_mm = np.maximum.accumulate(place_mm - offset[:, 0].clip(-0.3, 0.3))
    contact = _tent(np.interp(offsets, place_mm, at_mm - at_mm[0])) * bool(count)
    active = (place_mm > offsets[0] - 0.3) & (place_mm < offsets[-1] + 0.3) & bool(count)
    pitches, padding = np.diff(offsets), tube.SECTIONS - len(line)
    offset, active = np.pad(offset, ((0, padding), (0, 0))), np.pad(active, (0, padding))
    return Tube(
        tube.straighten(_exported(rng, implant), implant.scan.grid, line, axes),
        tensor(contact.sum(0)),
        tensor(contact[0]),
        tensor(contact[-1]),
        tensor(offset[:, 1:]),
        tensor(active),
        torch.tensor(count),
        torch.tensor(np.log(pitches[-1] / pitches[0]), dtype=torch.float32),
    )
