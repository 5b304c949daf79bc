"""One simulated ear, before and after implantation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from cochlearct.anatomy.shape import Cochlea
from cochlearct.filters import FWHM_PER_SIGMA, blur
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import AIR_HU
from cochlearct.resampling import regrid, sample, tensor
from cochlearct.volume import Grid, Volume
from training.data.prepared import Host, Prepared
from training.randomness import Rng, Warp, chance, direction, field, log_uniform, rotation
from training.simulation import ears, metal
from training.simulation.arrays import ARRAYS
from training.simulation.ears import Ear
from training.simulation.insertion import Insertion, insert
from training.simulation.physics import artifact
from training.simulation.scanners import Scanner, random_scanner

_SOURCE_BLUR_MM = 0.55  # the sharpest source scans already have this much
_ALIAS_FREE_MM = 24.0  # a larger region needs more views, or streaks appear that no scanner makes
_FINEST_HOST_MM, _COARSEST_HOST_MM = 0.7, 1.6


@dataclass(frozen=True, eq=False)
class Case:
    post: Volume
    """As the scanner would export it, in HU or near it."""
    pre: Volume
    """A clean conventional CT of the same ear, on the same grid."""
    cochlea: Cochlea
    scanner: Scanner
    insertion: Insertion | None
    malformation: str | None
    seated: bool
    """Whether `cochlea` was fitted to a published mask; if not, it is only the posed mean."""


def slice_mm(host: Host) -> float:
    return float(host.head.field.spacing_mm.max())


def usable_hosts(data: Prepared) -> tuple[list[Host], np.ndarray]:
    """The ears fine enough to implant, and how often to draw each: sharp and whole heads are the scarce ones."""
    hosts = [
        h for h in data.hosts if slice_mm(h) < _COARSEST_HOST_MM and h.head.field.depth_mm(h.head.cochlea(h.side)) > 4.5
    ]
    kinds = np.array([0 if slice_mm(h) < _FINEST_HOST_MM else 1 if h.head.is_whole else 2 for h in hosts])
    weights = np.array([0.42, 0.38, 0.2])[kinds] / np.bincount(kinds)[kinds]
    return hosts, weights / weights.sum()


def skull_seat(rng: Rng, host: Host) -> tuple[np.ndarray, np.ndarray]:
    """A point just outside the skull above and behind the ear, and the outward direction there."""
    outward = np.array([0.72 if host.side == "left" else -0.72, 0.55, 0.42]) + 0.15 * direction(rng)
    ray = host.head.cochlea(host.side) + np.arange(30, 90)[:, None] * outward / np.linalg.norm(outward)
    coarse = host.head.coarse.crop(ray, 2)
    bone = np.flatnonzero(sample(tensor(coarse.array), coarse.grid, tensor(ray), AIR_HU).numpy() > 350)
    normal = outward * (1.3, 0.7, 0.5)
    return ray[min(bone[-1] + 3, len(ray) - 1) if host.head.is_whole and bone.size else 30], normal / np.linalg.norm(
        normal
    )


def implant(
    rng: Rng, ear: Ear, seat: tuple[np.ndarray, np.ndarray], weight: float = 1.0, outcome: str | None = None
) -> tuple[Ear, Insertion, list[metal.Metal]]:
    """Operate: gives the drilled ear, the array's course and all the metal."""
    hugging = chance(rng, 0.4)
    designs = [design for design in ARRAYS if (design.hug > 0.5) == hugging]
    insertion = insert(rng, ear, designs[rng.integers(len(designs))], outcome)
    metals = [metal.electrode(rng, insertion, ear.cochlea, weight), *metal.receiver(rng, *seat, insertion.path[-1])]
    return (ears.drill(rng, ear, insertion.entry) if chance(rng, 0.8) else ear), insertion, metals


def other_metal(rng: Rng, cochlea: Cochlea, *, likelihood: float) -> list[metal.Metal]:
    """Metal that is no cochlear implant."""
    metals = [metal.prosthesis(rng, cochlea)] if chance(rng, likelihood) else []
    for _ in range(rng.integers(1, 4) if chance(rng, likelihood) else 0):
        away = direction(rng) * (1, 1, 0.1)
        metals.append(metal.lump(rng, cochlea.centre + away / np.linalg.norm(away) * rng.uniform(22, 70)))
    return metals


def acquire(
    rng: Rng,
    ear: Ear,
    metals: list[metal.Metal],
    scanner: Scanner,
    device: torch.device,
    engine: Callable[..., torch.Tensor] = artifact,
) -> tuple[Volume, Volume]:
    """Scan an ear whose grid has the scanner's pixels and thin slices: gives the Post-CT and the clean CT.

    `engine` gives what metal and noise add, as `physics.artifact` does.
    """
    grid, hu = ear.grid, ear.hu.to(device)
    fwhm_mm = np.array([scanner.blur_mm, scanner.blur_mm, max(scanner.blur_mm, scanner.slice_mm)])
    added_mm = np.sqrt(np.maximum(fwhm_mm**2 - _SOURCE_BLUR_MM**2, 0) + (1.5 * scanner.motion_mm) ** 2)
    seen = blur(hu, added_mm / FWHM_PER_SIGMA / grid.spacing_mm)
    seen = seen + 0.6 * scanner.overshoot * (seen - blur(seen, 0.35 / grid.spacing_mm * (1, 1, 0)))
    # A conventional scan is its own standard of sharpness; a cone-beam scan is restored to the source's.
    pre = hu if scanner.is_cone_beam else seen
    post = seen + engine(rng, hu, grid, metals, scanner, thickness_mm=scanner.slice_mm)
    if scanner.is_cone_beam:
        post = torch.lerp(post, blur(post, rng.uniform(0.7, 1.5) / grid.spacing_mm), scanner.glare)
        gain, offset = field(rng, grid, 40, (2,)).to(device)
        post = (post - AIR_HU) * (0.025 * gain).exp() + AIR_HU + 20 * offset
    slices = round(grid.shape[0] * grid.spacing_mm[2] / scanner.slice_mm)
    export = Grid.around(grid.centre, (slices, *grid.shape[1:]), (scanner.pixel_mm, scanner.pixel_mm, scanner.slice_mm))
    both = torch.stack([post, pre])
    arrays = (both if slices == grid.shape[0] else regrid(both, grid, export)).clamp(-1024, scanner.ceiling_hu)
    return Volume(arrays[0].round().short().cpu().numpy(), export.affine), Volume(
        arrays[1].round().short().cpu().numpy(), export.affine
    )


@dataclass(frozen=True, eq=False)
class Patient:
    """An ear that lies in a scanner, ready for surgery."""

    ear: Ear
    scanner: Scanner
    seat: tuple[np.ndarray, np.ndarray]
    """Where a receiver would sit, and the outward direction there."""
    seated: bool


def random_patient(
    rng: Rng,
    data: Prepared,
    scanner: Scanner,
    *,
    size_mm: float,
    off_centre_mm: float = 0.0,
    seated: bool | None = None,
    malformation: str | None = None,
    demineralised: bool = False,
) -> Patient:
    """A cube around the cochlea, which lies near the origin; `off_centre_mm` moves it towards the mastoid."""
    hosts, weights = usable_hosts(data)
    host = hosts[rng.choice(len(hosts), p=weights)]
    sharp_host = slice_mm(host) < _FINEST_HOST_MM
    spacing_mm = np.array([scanner.pixel_mm, scanner.pixel_mm, scanner.slice_mm / np.ceil(scanner.slice_mm / 0.5)])
    shape = np.ceil(size_mm / np.array([scanner.slice_mm, scanner.pixel_mm, scanner.pixel_mm])).astype(int)
    shape[0] *= round(scanner.slice_mm / spacing_mm[2])
    outward = transform(host.pose, ears.APPROACH) - transform(host.pose, np.zeros(3))
    pose = rotation(rng, (14, 6, 8) if chance(rng, 0.75) else 35) * np.exp(rng.normal(0, 0.035, 3))
    to_host = affine(pose, host.head.cochlea(host.side)) @ (MIRROR if chance(rng, 0.5) else np.eye(4))
    centre = off_centre_mm * np.linalg.solve(to_host[:3, :3], 0.8 * outward + 0.6 * direction(rng))
    warp = Warp.random(rng, Grid.around(centre, tuple(shape), spacing_mm), to_host, {14: 0.35, 5: 0.1})

    ear = ears.own_ear(data, host, warp)
    if seated is None:
        seated = malformation is not None or chance(rng, 0.85 if sharp_host else 0.55)
    if seated:
        ear = ears.seat(rng, ear, data.labyrinths[rng.integers(len(data.labyrinths))])
    ear = ears.vary_bone(rng, ear, texture=seated and not sharp_host and chance(rng, 0.7), demineralised=demineralised)
    if malformation:
        ear = ears.malform(rng, ear, malformation)
    point, normal = skull_seat(rng, host)
    seat = transform(np.linalg.inv(to_host), point), np.linalg.solve(to_host[:3, :3], normal)
    return Patient(ear, scanner, seat, seated)


def heaviness(rng: Rng, scanner: Scanner) -> float:
    """How much metal the contacts hold, as a multiple of real foil."""
    return log_uniform(rng, 1.3, 5) if scanner.kind == "heavy_bloom" else log_uniform(rng, 0.6, 3.5)


def simulate(
    rng: Rng,
    data: Prepared,
    *,
    size_mm: float = 27.0,
    implanted: bool = True,
    kind: str | None = None,
    outcome: str | None = None,
    device: torch.device | None = None,
    **anatomy: Any,
) -> Case:
    """One case. `anatomy` goes to `random_patient`, and what is not given is drawn at random."""
    scanner = random_scanner(rng, kind)
    scanner = replace(scanner, views=round(scanner.views * max(1, size_mm / _ALIAS_FREE_MM)))
    patient = random_patient(rng, data, scanner, size_mm=size_mm, **anatomy)
    ear = patient.ear
    insertion, metals = None, other_metal(rng, ear.cochlea, likelihood=0.08 if implanted else 0.5)
    if implanted:
        ear, insertion, parts = implant(rng, ear, patient.seat, heaviness(rng, scanner), outcome)
        metals += parts
    elif chance(rng, 0.25):  # a mastoidectomy for some other reason
        ear = ears.drill(rng, ear, transform(ear.cochlea.frame, (8, -1, 0.5)))
    post, pre = acquire(rng, ear, metals, scanner, device or torch.device("cpu"))
    return Case(post, pre, ear.cochlea, scanner, insertion, ear.malformation, patient.seated)
