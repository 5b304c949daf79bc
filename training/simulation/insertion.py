"""Where the surgeon's array ends up."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from cochlearct.anatomy.shape import ANGLES_DEG, RING
from cochlearct.filters import blur
from training.randomness import Rng, chance, direction
from training.simulation.arrays import ArrayDesign
from training.simulation.ears import APPROACH, Ear

STEP_MM = 0.05
OUTCOMES = {
    "full": 0.52,
    "partial": 0.13,
    "fold_over": 0.1,
    "translocation": 0.12,
    "scala_vestibuli": 0.04,
    "vestibule": 0.045,
    "middle_ear": 0.045,
}
"""How often each is simulated: far more often than in a clinic, so that networks meet the rare ones."""


@dataclass(frozen=True, eq=False)
class Insertion:
    design: ArrayDesign
    outcome: str
    cochleostomy: bool
    path: np.ndarray
    """Points `STEP_MM` apart, from the array's tip back along the lead into the mastoid."""
    entry: np.ndarray
    depth_mm: float
    """From the tip back to the entry."""

    def at(self, from_tip_mm: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(from_tip_mm / STEP_MM, np.arange(len(self.path)), c) for c in self.path.T], -1)

    @property
    def contacts(self) -> np.ndarray:
        """Tip first."""
        return self.at(self.design.offsets_mm())


def evenly(points: np.ndarray, smooth_mm: float = 0.0) -> np.ndarray:
    """A polyline resampled to `STEP_MM`."""
    length = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    even = np.stack([np.interp(np.arange(0, length[-1], STEP_MM), length, c) for c in points.T], -1)
    return evenly(ndimage.gaussian_filter1d(even, smooth_mm / STEP_MM, axis=0, mode="nearest")) if smooth_mm else even


def _wander(rng: Rng, size: int, scale: float) -> np.ndarray:
    noise = ndimage.gaussian_filter1d(rng.normal(size=size + 40), scale)[20:-20]
    return noise * np.sqrt(3.5 * scale)


def _track(rings: np.ndarray, outward: np.ndarray, upward: np.ndarray, radius_mm: np.ndarray) -> np.ndarray:
    """A line through a scala; `outward` and `upward` run from -1 to 1 between the walls that the carrier can touch."""
    centres = rings.mean(1)
    track = centres.copy()
    for amount, vertex in ((outward, 0), (upward, RING // 4)):
        to_wall = np.where(amount[:, None] > 0, rings[:, vertex], rings[:, vertex + RING // 2]) - centres
        room = 1 - (radius_mm + 0.1) / np.linalg.norm(to_wall, axis=1)
        track += to_wall * (np.abs(amount).clip(max=1) * room.clip(0))[:, None]
    return track


def _in_duct(rng: Rng, ear: Ear, design: ArrayDesign, outcome: str, entry_deg: float, depth_mm: float) -> np.ndarray:
    """From the entry to the tip."""
    size = len(ANGLES_DEG)
    settled = 1 - 2 * design.hug * rng.uniform(0.5, 0.9) + 0.25 * _wander(rng, size, 8)
    outward = settled * np.clip((ANGLES_DEG - entry_deg - 15) / 80, 0, 1)
    upward = 0.4 * _wander(rng, size, 10)
    radius_mm = np.interp(ANGLES_DEG, (0, 450), design.diameters_mm[::-1]).clip(max=0.9) / 2
    crossing_deg = {"translocation": rng.normal(180, 40), "scala_vestibuli": -100}.get(outcome, 2000)
    vestibuli = np.clip((ANGLES_DEG - crossing_deg) / 50 + 0.5, 0, 1)[:, None]

    def line(side: np.ndarray, lift: float = 0.0) -> np.ndarray:
        lower, upper = (_track(rings, side, upward, radius_mm) for rings in ear.cochlea.tubes[:2])
        return lower + np.maximum(vestibuli, lift) * (upper - lower)

    first = int(np.searchsorted(ANGLES_DEG, entry_deg))
    last = int(np.searchsorted(ANGLES_DEG, 290 if ear.malformation == "missing_turn" else 760))
    wall = ear.cochlea.tubes[int(outcome == "scala_vestibuli")][first, 0]
    entry = wall if entry_deg else ear.cochlea.point("round_window")
    if outcome != "fold_over":
        return evenly(np.r_[[entry], line(outward)[first + 2 : last]], 0.35)[: int(depth_mm / STEP_MM)]
    # The tip caught and doubled back: the array runs in along one wall, and its tip returns along the other or above.
    folded_mm, way = design.tip_mm + rng.uniform(1.6, 5.5), rng.choice([-1, 1], p=(0.3, 0.7))
    lift, across = (rng.uniform(0.6, 1), rng.uniform(-1, 1)) if chance(rng, 0.25) else (0, rng.uniform(0.4, 1.4))
    going, returning = (
        each[first + 2 : last] for each in (line(np.full(size, way)), line(np.full(size, -way * across), lift))
    )
    reach = np.linalg.norm(np.diff(np.r_[[entry], going], axis=0), axis=1).cumsum()
    turn = int(np.clip(np.searchsorted(reach, max(depth_mm - folded_mm - 1, folded_mm + 3)), 4, len(going) - 1))
    back = evenly(returning[turn::-1])[: int(folded_mm / STEP_MM)]
    return evenly(np.r_[[entry], going[: turn + 1], back], 0.25)


def _push(
    rng: Rng, ear: Ear, walls: torch.Tensor, start: np.ndarray, heading: np.ndarray, length_mm: float
) -> np.ndarray:
    """Feed a springy line forward; it turns away from where `walls` rises above zero."""
    points, values, bend = [start], walls.numpy(), 0.03 * direction(rng)
    probes = np.r_[np.eye(3), -np.eye(3)] * 0.3
    for _ in range(int(length_mm / 0.2)):
        ahead = ear.grid.index(points[-1] + 0.5 * heading + probes)[:, ::-1]
        felt = ndimage.map_coordinates(values, ahead.T, order=1, mode="nearest").clip(0, 2)
        turn = bend + 0.02 * rng.normal(size=3) - 1.2 * (felt[:3] - felt[3:])
        heading = heading + turn * min(1, 0.25 / np.linalg.norm(turn))
        heading /= np.linalg.norm(heading)
        points.append(points[-1] + 0.2 * heading)
    return np.array(points)


def _astray(rng: Rng, ear: Ear, outcome: str, depth_mm: float) -> np.ndarray:
    window, axes = ear.cochlea.point("round_window"), ear.cochlea.frame[:3, :3]
    if outcome == "vestibule":
        inner = ear.cochlea.point("vestibule")
        onward = _push(rng, ear, ear.distance + 0.6, inner, axes @ (0.3 * direction(rng) + (0.2, -0.8, -0.4)), depth_mm)
        return evenly(np.r_[[window], onward], 0.4)[: int(min(depth_mm, 19) / STEP_MM)]
    walls = torch.maximum(blur(ear.hu, 0.6 / ear.grid.spacing_mm) / 900, 1.5 - ear.distance)
    start, heading = window + axes @ (2.2, 0.3, 0.8), axes @ (0.4 * direction(rng) + (-0.2, 0.6, 0.7))
    return evenly(_push(rng, ear, walls, start, heading, rng.uniform(0.5, 1) * min(depth_mm, 16)), 0.3)


def _lead(rng: Rng, entry: np.ndarray, way_out: np.ndarray) -> np.ndarray:
    """Out through the facial recess, then a slack loop in the mastoid."""
    recess = entry + way_out * np.array([[0], [3], [8]]) + rng.normal(0, 1, (3, 3)) * [[0], [0.3], [0.6]]
    u = np.cross(way_out, direction(rng))
    turn = np.linspace(0, rng.uniform(4, 9), 30)[:, None]
    loop = (
        rng.uniform(3.5, 6.5) * (np.sin(turn) * u / np.linalg.norm(u) - np.cos(turn) * way_out) + 0.7 * turn * way_out
    )
    return evenly(np.r_[recess, entry + 17 * way_out + loop], 1.0)


def insert(rng: Rng, ear: Ear, design: ArrayDesign, outcome: str | None = None) -> Insertion:
    outcome = outcome or str(rng.choice(list(OUTCOMES), p=list(OUTCOMES.values())))
    astray = outcome in ("vestibule", "middle_ear")
    cochleostomy = outcome == "scala_vestibuli" or (not astray and chance(rng, 0.3))
    last_mm = design.offsets_mm()[-1]
    depth_mm = (
        last_mm * rng.uniform(0.5, 0.93) if outcome == "partial" else rng.uniform(last_mm + 0.2, design.insert_mm + 0.6)
    )
    if astray:
        inner = _astray(rng, ear, outcome, depth_mm)
    else:
        inner = _in_duct(rng, ear, design, outcome, rng.uniform(10, 30) if cochleostomy else 0, depth_mm)
    way_out = ear.cochlea.frame[:3, :3] @ (APPROACH + rng.uniform(0, 0.9) ** 2 * direction(rng))
    lead = _lead(rng, inner[0], way_out / np.linalg.norm(way_out))
    return Insertion(
        design, outcome, cochleostomy, evenly(np.r_[inner[::-1], lead], 0.15), inner[0], len(inner) * STEP_MM
    )
