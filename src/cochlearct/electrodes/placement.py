"""Where each contact lies in the duct."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.electrodes.course import length_along, steps_mm
from cochlearct.electrodes.duct import FAR_MM, HOOK_DEG, Duct, polar
from cochlearct.electrodes.entry import AT_ENTRY_MM, Entry, find_entry

_TURNS_DEG = np.array([0.0, 360.0, 720.0])
_WALL_ERROR_MM = 0.5
_WINDOW_ERROR_DEG, _AXIS_ERROR_MM = 7.0, 0.25  # docs/electrodes.md gives the share of angles that these cover


@dataclass(frozen=True, eq=False)
class Placement:
    """One value for each contact, tip first; NaN where it is outside the cochlea."""

    inside: np.ndarray
    angle_deg: np.ndarray
    radius_mm: np.ndarray
    above_partition_mm: np.ndarray
    """Positive in the scala vestibuli."""
    modiolar_distance_mm: np.ndarray
    depth_mm: np.ndarray
    """Also for contacts before the entry."""
    entry: Entry | None
    """None if the array missed the cochlea."""
    near_vestibule: bool

    def angle_error_deg(self, error_mm: float) -> np.ndarray:
        sideways_mm = np.hypot(_AXIS_ERROR_MM, error_mm)
        return np.hypot(_WINDOW_ERROR_DEG, np.degrees(np.arctan2(sideways_mm, self.radius_mm)))


def place(
    duct: Duct, points: np.ndarray, given_entry: np.ndarray | None = None, *, backwards: bool = False
) -> Placement:
    """Points are in the cochlear frame, tip first unless `backwards`."""
    if backwards:
        values = vars(place(duct, points[::-1], given_entry)).values()
        return Placement(*(value[::-1] if isinstance(value, np.ndarray) else value for value in values))  # type: ignore[arg-type]
    angle_deg, along_mm = _angles_deg(duct, points), np.r_[0, steps_mm(points).cumsum()]
    gap_mm = duct.gap_mm(points, angle_deg)
    tympani, vestibuli = duct.beyond_walls_mm(points, angle_deg).clip(0).T
    near_vestibule = bool(np.linalg.norm(points - duct.vestibule, axis=1).min() < 2)
    entry, depth_mm = None, np.full(len(points), np.nan)
    if _has_entered(angle_deg, gap_mm, tympani < vestibuli, near_vestibule):
        entry = find_entry(duct, points, angle_deg, along_mm, given_entry)
        depth_mm = entry.along_mm - along_mm
    inside = (gap_mm < FAR_MM) & (depth_mm > -AT_ENTRY_MM)
    measured = (angle_deg, polar(points)[1][:, 0], tympani - vestibuli, _to_inner_wall_mm(duct, points, angle_deg))
    angle_deg, radius_mm, above_mm, modiolar_mm = np.where(inside, measured, np.nan)
    return Placement(inside, angle_deg, radius_mm, above_mm, modiolar_mm, depth_mm, entry, near_vestibule)


def runs_backwards(duct: Duct, points: np.ndarray) -> bool:
    """Whether the contacts are listed from the base to the apex."""
    angle_deg = _angles_deg(duct, points)
    rise_deg = np.diff(angle_deg[duct.gap_mm(points, angle_deg) < FAR_MM / 2])
    return bool(rise_deg.sum() > HOOK_DEG and (rise_deg > 0).mean() > 0.5)


def _angles_deg(duct: Duct, points: np.ndarray) -> np.ndarray:
    """Give each contact the turn that keeps the whole array nearest the duct (Viterbi). The angle may also fall."""
    azimuth_deg, section = polar(points)
    options = ((azimuth_deg + 90) % 360 - 90)[:, None] + _TURNS_DEG
    gap_mm = duct.gap_mm(points[:, None], options)
    # The turns lie close above each other, so where two fit, the array that starts at the base is the likelier.
    costs = gap_mm.clip(0, 2 * FAR_MM) + 0.15 * np.arange(len(_TURNS_DEG))
    chords_mm, total, came_from = np.diff(length_along(points)), costs[0], []
    for index in range(1, len(points)):
        swept = np.radians(options[index - 1][None] - options[index][:, None])
        detour_mm = np.abs(swept) * max(section[index - 1 : index + 1, 0].min(), 0.7) - 1.6 * chords_mm[index - 1]
        in_duct = np.maximum(gap_mm[index - 1][None], gap_mm[index][:, None]) < FAR_MM
        paths = total + np.where(in_duct, 10, 0.5) * (detour_mm - 0.5).clip(0) + 0.2 * (-swept).clip(0)
        came_from.append(paths.argmin(1))
        total = paths.min(1) + costs[index]
    turns = [int(total.argmin())]
    for choice in reversed(came_from):
        turns.append(choice[turns[-1]])
    return options[np.arange(len(points)), turns[::-1]]


def _has_entered(angle_deg: np.ndarray, gap_mm: np.ndarray, in_tympani: np.ndarray, near_vestibule: bool) -> bool:
    """An array in the vestibule also passes the round window and may poke into the duct; one outside may hug it."""
    within = gap_mm < _WALL_ERROR_MM
    if not within.any():
        return False
    deep = within & (angle_deg > HOOK_DEG)
    if near_vestibule and angle_deg[within].max() < 180 and (deep & in_tympani).sum() <= deep.sum() / 2 + 1:
        return False
    reached = within[0] or deep.sum() >= 2
    return bool(reached and (gap_mm[: np.flatnonzero(within)[-1] + 1] < 2 * _WALL_ERROR_MM).mean() > 0.4)


def _to_inner_wall_mm(duct: Duct, points: np.ndarray, angle_deg: np.ndarray) -> np.ndarray:
    """In the plane of the turn: the wall stands upright, and near the base it slants away from the radius."""
    near_deg = (angle_deg[:, None] + np.arange(-45, 45.1, 1.5)).clip(0)
    distance = np.linalg.norm((duct.inner_wall(near_deg) - points[:, None])[..., :2], axis=-1).min(1)
    return np.where(polar(points)[1][:, 0] > polar(duct.inner_wall(angle_deg))[1][:, 0], distance, 0)
