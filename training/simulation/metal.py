"""Metal as clouds of points, each standing for a small volume of platinum-iridium or its equal in attenuation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.anatomy.shape import Cochlea
from training.randomness import Rng, chance, direction, log_uniform
from training.simulation.insertion import STEP_MM, Insertion, evenly

# Attenuation near 70 keV as a share of platinum's [recalled, working values].
TITANIUM, STEEL, MAGNET, AMALGAM = 0.035, 0.1, 0.3, 0.55
_WIRE_MM2 = np.pi * 0.0125**2
_BULK_STEP_MM = 0.3
_CUBE = np.stack(np.meshgrid(*[np.linspace(-0.8, 0.8, 5)] * 3), -1).reshape(-1, 3)
_BALL = _CUBE[np.linalg.norm(_CUBE, axis=1) < 1]


@dataclass(frozen=True, eq=False)
class Metal:
    points: np.ndarray
    volumes_mm3: np.ndarray
    grain_mm: float = 0.11
    """The width of the rays that can resolve it: no finer than its points lie."""


def _part(points: np.ndarray, volume_mm3: float, grain_mm: float = 0.11) -> Metal:
    points = points.reshape(-1, 3)
    return Metal(points, np.full(len(points), volume_mm3 / len(points)), grain_mm)


def _joined(parts: list[Metal]) -> Metal:
    points, volumes = zip(*((part.points, part.volumes_mm3) for part in parts))
    return Metal(np.concatenate(points), np.concatenate(volumes), max(part.grain_mm for part in parts))


def _square_to(axis: np.ndarray, hint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two unit vectors at right angles to `axis`, the first nearest to `hint`."""
    second = np.cross(axis, hint)
    second /= np.linalg.norm(second, axis=-1, keepdims=True) + 1e-9
    return np.cross(second, axis / np.linalg.norm(axis, axis=-1, keepdims=True)), second


def _disc(
    centre: np.ndarray, axis: np.ndarray, radius_mm: float, length_mm: float, share: float, step_mm: float
) -> Metal:
    """A solid cylinder, turned off the lattice's axes so that rays do not line up with its points."""
    reach = np.arange(-np.hypot(radius_mm, length_mm / 2), np.hypot(radius_mm, length_mm / 2), step_mm)
    lattice = np.stack(np.meshgrid(reach, reach, reach), -1).reshape(-1, 3)
    lattice += np.random.default_rng(0).uniform(-0.5, 0.5, lattice.shape) * step_mm
    along = lattice @ (axis / np.linalg.norm(axis))
    inside = (np.abs(along) < max(length_mm, step_mm) / 2) & ((lattice**2).sum(1) - along**2 < radius_mm**2)
    return _part(centre + lattice[inside], share * np.pi * radius_mm**2 * length_mm, max(0.11, 1.7 * step_mm))


def electrode(rng: Rng, insertion: Insertion, cochlea: Cochlea, heaviness: float = 1.0, wiring: float = 1.0) -> Metal:
    """Foil contacts, centred on `insertion.contacts`, and a wire from each that runs out along the lead.

    `heaviness` scales the metal in the contacts, and `wiring` that in the wires.
    """
    design, offsets = insertion.design, insertion.design.offsets_mm()
    foil_mm, length_mm = rng.uniform(0.02, 0.05) * heaviness, min(rng.uniform(0.3, 0.55), 0.65 * np.diff(offsets).min())
    solid = chance(rng, 0.06)  # no maker's, but the worst bloom that a network might meet
    parts = []
    for number, offset in enumerate(np.r_[offsets, [offsets[-1] + design.marker_mm] if design.marker_mm else []]):
        centre, ahead, behind = insertion.at(offset + np.array([0, -0.15, 0.15]))
        tangent = (ahead - behind) / np.linalg.norm(ahead - behind)
        inward, upward = _square_to(tangent, cochlea.centre - centre)
        radius_mm = min(0.4, np.interp(offset, (0, offsets[-1]), design.diameters_mm) / 2)
        single = design.contact_shape == "pad" or (design.name.startswith("FLEX") and number < 5)
        arc = {"band": np.pi, "ring": 2 * np.pi}.get(design.contact_shape, min(np.pi, 0.42 / radius_mm))
        angles = (np.arange(10) - 4.5) / 10 * arc
        if design.contact_shape == "pair" and not single:
            angles = np.r_[angles, angles + np.pi]
        foil = radius_mm * (np.cos(angles)[:, None] * inward + np.sin(angles)[:, None] * upward)
        points = (foil - foil.mean(0))[:, None] + np.linspace(-0.4, 0.4, 5)[:, None] * length_mm * tangent
        volume_mm3 = foil_mm * length_mm * radius_mm * arc * len(angles) / 10
        if design.contact_shape == "ball":
            points, volume_mm3 = _BALL * 0.55 * length_mm, foil_mm * length_mm * 0.9
        elif solid:
            points, volume_mm3 = points * rng.uniform(0.3, 1, (*points.shape[:2], 1)), 3 * volume_mm3
        parts.append(_part(centre + points, volume_mm3))
    along = np.arange(offsets[0], len(insertion.path) * STEP_MM, STEP_MM)
    wires = np.searchsorted(offsets, along, "right") * _WIRE_MM2 * wiring * log_uniform(rng, 0.4, 1.8) * STEP_MM
    return _joined([*parts, Metal(insertion.at(along) + rng.normal(0, 0.08, (len(along), 3)), wires)])


def receiver(rng: Rng, seat: np.ndarray, normal: np.ndarray, lead_end: np.ndarray) -> list[Metal]:
    """The titanium case on the skull at `seat`, the coil and magnet behind it, and the lead that reaches it."""
    away, sideways = _square_to(normal, seat - lead_end)
    hub = seat + 22 * away - 3 * normal
    turn = np.linspace(0, 2 * np.pi, 700)[:, None]
    coil = hub + 12 * (np.cos(turn) * away + np.sin(turn) * sideways)
    lead = evenly(np.array([lead_end, (lead_end + seat) / 2 + 5 * normal, seat]), 2)
    case = _disc(seat, normal, rng.uniform(8, 11), 3.5, 1.5 * TITANIUM, 0.45)
    magnet = _disc(hub, normal, rng.uniform(4, 6), 2.2, MAGNET, _BULK_STEP_MM)
    return [_joined([_part(coil, 4.0), _part(lead, 0.01 * STEP_MM * len(lead))]), case, magnet]


def prosthesis(rng: Rng, cochlea: Cochlea) -> Metal:
    """A stapes piston, or a shaft and plate that replace the ossicles: metal beside the cochlea that is no implant."""
    window = cochlea.point("oval_window")
    outward = cochlea.frame[:3, :3] @ (0.3 * direction(rng) + (0.55, -0.1, 0.83))
    outward /= np.linalg.norm(outward)
    share = rng.choice([TITANIUM, STEEL, 1.0])
    start_mm, length_mm = (-0.6, rng.uniform(4, 5.5)) if chance(rng, 0.7) else (rng.uniform(0, 3), rng.uniform(2, 5))
    shaft = _disc(
        window + (start_mm + length_mm / 2) * outward, outward, rng.uniform(0.12, 0.3), length_mm, share, 0.08
    )
    end = window + (start_mm + length_mm) * outward
    return _joined([shaft, _disc(end, outward, rng.uniform(0.5, 1.7), 0.12, min(share, 0.3), 0.09)])


def lump(rng: Rng, centre: np.ndarray) -> Metal:
    """A dental filling, or the screw and abutment of a bone-anchored device."""
    return _disc(
        centre, direction(rng), rng.uniform(1.8, 3.5), rng.uniform(3, 8), rng.choice([TITANIUM, AMALGAM]), _BULK_STEP_MM
    )
