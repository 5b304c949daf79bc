"""An array's contacts, wires and silicone carrier, as solids that can be cut into voxels of any size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from cochlearct.volume import Grid
from training.randomness import Rng, chance
from training.simulation.insertion import STEP_MM, Insertion

_WIRE_STEP_MM = 0.08
# Three even spreads over 0 to 1 that do not line up, from which every shape takes its samples.
_A, _B, _C = ((np.arange(600)[:, None] + 0.5) * (1 / 600, 0.7548776662, 0.5698402910) % 1).T


@dataclass(frozen=True, eq=False)
class Solid:
    """Evenly spread samples of a body, each standing for the same volume."""

    points: np.ndarray
    each_mm3: float

    def shares(self, grid: Grid) -> np.ndarray:
        """How much of each voxel it fills. Samples are shared between neighbours, which keeps the centroid."""
        index = grid.index(self.points)[:, ::-1]
        index = index[((index >= 0) & (index < np.array(grid.shape) - 1)).all(1)]
        low, filled = index.astype(int), np.zeros(grid.shape, np.float32)
        for corner in product((0, 1), repeat=3):
            np.add.at(filled, tuple((low + corner).T), (1 - np.abs(index - low - corner)).prod(1).astype(np.float32))
        return filled * np.float32(self.each_mm3 / grid.spacing_mm.prod())


@dataclass(frozen=True, eq=False)
class Implant:
    contacts: list[Solid]
    """Tip first, then the marker if there is one."""
    wires: Solid
    carrier: Solid


def _on_cylinder(radius_mm: np.ndarray | float, angle: np.ndarray, along_mm: np.ndarray) -> np.ndarray:
    return np.c_[radius_mm * np.cos(angle), radius_mm * np.sin(angle), along_mm]


def _dish(radius_mm: float, length_mm: float, foil_mm: float) -> tuple[np.ndarray, float]:
    """A shallow oval cup, longer and of heavier foil than a sleeve."""
    half_width_mm, half_length_mm, wall_mm = 0.85 * radius_mm, 0.6 * length_mm, 1.7 * foil_mm
    across, along, depth_mm = _on_cylinder(np.sqrt(_A), 2 * np.pi * _B, 0.35 * radius_mm * (1 - _A) + wall_mm * _C).T
    points = np.c_[depth_mm, across * half_width_mm, along * half_length_mm]
    return points, np.pi * half_width_mm * half_length_mm * wall_mm


def _c_sleeve(radius_mm: float, length_mm: float, foil_mm: float) -> tuple[np.ndarray, float]:
    arc = 1.5 * np.pi
    points = _on_cylinder(radius_mm - foil_mm * _C, (_A - 0.5) * arc, _B * length_mm)
    return points, arc * (radius_mm - foil_mm / 2) * length_mm * foil_mm


def _split_sleeve(radius_mm: float, length_mm: float, foil_mm: float) -> tuple[np.ndarray, float]:
    """Three staves, with gaps half as wide between them."""
    stave, within = np.divmod(3 * _A, 1)
    points = _on_cylinder(radius_mm - foil_mm * _C, (stave + 2 / 3 * within) * 2 * np.pi / 3, _B * length_mm)
    return points, 4 / 3 * np.pi * (radius_mm - foil_mm / 2) * length_mm * foil_mm


def _helix(radius_mm: float, length_mm: float, foil_mm: float) -> tuple[np.ndarray, float]:
    """Three turns of square wire."""
    coil_mm, wire_mm = 0.75 * radius_mm, min(1.8 * foil_mm, length_mm / 3)
    points = _on_cylinder(coil_mm + wire_mm * (_C - 0.5), 6 * np.pi * _A, _A * (length_mm - wire_mm) + _B * wire_mm)
    return points, 6 * np.pi * coil_mm * wire_mm**2


def _rod(radius_mm: float, length_mm: float, foil_mm: float) -> tuple[np.ndarray, float]:
    """A solid cylinder with the metal of a whole turn of foil."""
    rod_mm = np.sqrt(2 * radius_mm * foil_mm)
    return _on_cylinder(rod_mm * np.sqrt(_C), 2 * np.pi * _B, _A * length_mm), np.pi * rod_mm**2 * length_mm


SHAPES: dict[str, Callable[[float, float, float], tuple[np.ndarray, float]]] = {
    "dish": _dish,
    "c_sleeve": _c_sleeve,
    "split_sleeve": _split_sleeve,
    "helix": _helix,
    "rod": _rod,
}
"""From the carrier's radius, a length and a foil's thickness to samples, with z along the array, and a volume."""


def _frames(insertion: Insertion, facing: np.ndarray) -> np.ndarray:
    """Axes at each point of the path, as rows: two across, which start from `facing` and do not twist, then along."""
    along = np.gradient(insertion.path, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    across, side = np.empty_like(along), facing - insertion.path[0]
    for number, tangent in enumerate(along):
        side = side - (side @ tangent) * tangent
        across[number] = side = side / np.sqrt(side @ side)
    return np.stack([across, np.cross(along, across), along], 1)


def build(rng: Rng, insertion: Insertion, facing: np.ndarray, foil_mm: float) -> Implant:
    """Each contact has its centroid at `insertion.contacts`. The apical one is turned roughly towards `facing`."""
    design, offsets_mm, frames = insertion.design, insertion.design.offsets_mm(), _frames(insertion, facing)
    end_mm = (len(frames) - 1) * STEP_MM

    def radius_mm(from_tip_mm: np.ndarray) -> np.ndarray:
        return np.interp(from_tip_mm, (0, offsets_mm[-1]), design.diameters_mm) / 2

    def placed(from_tip_mm: np.ndarray, local: np.ndarray) -> np.ndarray:
        axes = frames[np.rint(from_tip_mm / STEP_MM).astype(int)]
        return insertion.at(from_tip_mm) + (local[..., None, :] @ axes)[..., 0, :]

    length_mm = min(rng.uniform(0.3, 0.5), 0.6 * np.diff(offsets_mm).min())
    roll, twist = rng.normal(0, 0.5), rng.normal(0, 0.04)
    contacts = []
    for number, offset_mm in enumerate(
        [*offsets_mm, *([offsets_mm[-1] + design.marker_mm] if design.marker_mm else [])]
    ):
        single = design.name.startswith("FLEX") and number < 5  # the maker's apical contacts hold less metal
        thickness_mm = foil_mm * rng.uniform(0.92, 1.08) * (0.7 if single else 1)
        points, volume_mm3 = SHAPES[design.contact_shape](
            min(float(radius_mm(offset_mm)), 0.38), length_mm, thickness_mm
        )
        local = Rotation.from_rotvec((0, 0, roll + twist * offset_mm)).apply(points - points.mean(0))
        contacts.append(Solid(placed(np.array(offset_mm), local), volume_mm3 / len(points)))

    # Wires are wound round the carrier's axis, or wave from side to side; either way they are longer than the array.
    wound, period_mm, wire_mm = chance(rng, 0.5), rng.uniform(0.8, 1.8), rng.uniform(0.02, 0.028)
    wires = []
    for offset_mm in offsets_mm:
        at = np.arange(offset_mm, end_mm, _WIRE_STEP_MM)
        phase, swing_mm = 2 * np.pi * (at / period_mm + rng.random()), 0.55 * radius_mm(at)
        side = np.sin(phase) if wound else rng.uniform(-0.6, 0.6)
        wires.append(placed(at, np.c_[swing_mm * side, swing_mm * np.cos(phase), 0 * at]))
    slope = 2 * np.pi * 0.55 * np.mean(design.diameters_mm) / 2 / period_mm
    wire_mm3 = np.pi / 4 * wire_mm**2 * _WIRE_STEP_MM * np.sqrt(1 + slope**2 * (1 if wound else 0.5))

    at = np.arange(0, end_mm, STEP_MM)
    filled_mm3 = np.r_[0, np.cumsum(np.pi * radius_mm(at[1:]) ** 2 * STEP_MM)]
    at = np.interp(np.linspace(0, filled_mm3[-1], 40 * len(_A)), filled_mm3, at)
    section = _on_cylinder(radius_mm(at) * np.tile(np.sqrt(_C), 40), np.tile(2 * np.pi * _B, 40), 0 * at)
    return Implant(
        contacts, Solid(np.concatenate(wires), wire_mm3), Solid(placed(at, section), filled_mm3[-1] / len(at))
    )
