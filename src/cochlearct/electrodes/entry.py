"""Where an array enters the cochlea. Points are in the cochlear frame, tip first."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.electrodes.course import length_along
from cochlearct.electrodes.duct import FAR_MM, HOOK_DEG, Duct, polar

AT_ENTRY_MM = 0.2
"""A contact counts as outside once it is this far out: the fitted round window is no surer than that."""
_WINDOW_RADIUS_MM = 1.3
_LEAST_SLOPE = 0.25  # of an array that leaves through the wall, rather than running beside it
_FARTHEST_AIM_MM, _STEEP_SLOPE = 1.8, 0.4


@dataclass(frozen=True, eq=False)
class Entry:
    point: np.ndarray
    along_mm: float
    """From the tip contact."""
    kind: str


def find_entry(
    duct: Duct, points: np.ndarray, angle_deg: np.ndarray, along_mm: np.ndarray, given: np.ndarray | None
) -> Entry:
    """Where the contacts cross the wall; else where the basal ones point through it; else the round window."""
    if given is not None:
        well_past = (angle_deg > polar(given)[0] + HOOK_DEG) & (duct.gap_mm(points, angle_deg) < FAR_MM)
        at_mm = np.linspace(along_mm[well_past].max(initial=0), along_mm[-1], 200)  # the second turn also passes near
        nearest = int(np.linalg.norm(_at(at_mm, along_mm, points) - given, axis=1).argmin())
        between_contacts = at_mm[nearest] < along_mm[-1]
        reach_mm = at_mm[nearest] if between_contacts else along_mm[-1] + _way_mm(duct, points, angle_deg, given)
        return Entry(given, float(reach_mm), _kind(duct, given))
    crossing_mm = _crossing_mm(angle_deg, duct.gap_mm(points, angle_deg), along_mm)
    if crossing_mm is not None:
        point = _at(np.array(crossing_mm), along_mm, points)
        return Entry(point, crossing_mm, _kind(duct, point))
    aimed = _aim(duct, points, along_mm) if 0 < angle_deg[-1] < 2 * HOOK_DEG else None
    if aimed is not None:
        return Entry(aimed, along_mm[-1] + float(np.linalg.norm(aimed - points[-1])), "cochleostomy")
    kind = "round_window" if np.linalg.norm(points[-1] - duct.window) < _WINDOW_RADIUS_MM else "assumed_round_window"
    return Entry(duct.window, along_mm[-1] + _way_mm(duct, points, angle_deg, duct.window), kind)


def _at(at_mm: np.ndarray, along_mm: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(at_mm, along_mm, values) for values in points.T], -1)


def _kind(duct: Duct, point: np.ndarray) -> str:
    at_window = np.linalg.norm(point - duct.window) < _WINDOW_RADIUS_MM or polar(point)[0] < 5
    return "round_window" if at_window else "cochleostomy"


def _way_mm(duct: Duct, points: np.ndarray, angle_deg: np.ndarray, entry: np.ndarray) -> float:
    """From the last contact to the entry, along the duct."""
    way = duct.middle(np.arange(angle_deg[-1] - HOOK_DEG, polar(entry)[0] + HOOK_DEG / 2, -10))
    return float(length_along(np.r_[points[-1:], way, [entry]])[-1]) if angle_deg[-1] > 0 else 0.0


def _crossing_mm(angle_deg: np.ndarray, gap_mm: np.ndarray, along_mm: np.ndarray) -> float | None:
    """Where the array's basal end leaves the duct, if it clearly does."""
    # Where the whole array lies a little off the fitted walls, so may its basal end.
    settled = (angle_deg > HOOK_DEG) & (angle_deg < 360) & (gap_mm < FAR_MM)
    usual_mm = max(float(np.percentile(gap_mm[settled], 80)), 0) if settled.any() else 0.0
    deepest = int(np.where(gap_mm < FAR_MM / 3, angle_deg, -np.inf).argmax())
    # A lead that has left may brush the cochlea again, but a contact that was misplaced by itself has not left.
    far = [n for n in range(deepest + 1, len(gap_mm)) if gap_mm[n] > FAR_MM and (gap_mm[n:] > 0).mean() > 0.5]
    out = far[0] if far else len(gap_mm) - 1
    level_mm = min(usual_mm, 2 * FAR_MM / 3, np.radians(max(angle_deg[out], 0)) * 3 if not far else np.inf)
    if out == deepest or gap_mm[out] < level_mm + AT_ENTRY_MM:
        return None
    last_in = max([deepest, *(n for n in range(deepest, out) if gap_mm[n] <= level_mm)])
    rise_mm, run_mm = gap_mm[out] - gap_mm[last_in], along_mm[out] - along_mm[last_in]
    if not far and angle_deg[out] > 0 and rise_mm < _LEAST_SLOPE * run_mm:
        return None
    return float(np.interp(level_mm, gap_mm[last_in : last_in + 2], along_mm[last_in : last_in + 2]))


def _aim(duct: Duct, points: np.ndarray, along_mm: np.ndarray) -> np.ndarray | None:
    """Where the array's line, carried on, meets the wall, if that line passes well clear of the round window."""
    if along_mm[-1] < 2:
        return None
    heading = points[-1] - _at(along_mm[-1] - 1.5, along_mm, points)
    heading /= max(float(np.linalg.norm(heading)), 1e-9)
    line = points[-1] + np.arange(0, _FARTHEST_AIM_MM, 0.1)[:, None] * heading
    gap_mm = duct.gap_mm(line, polar(line)[0])
    first = int((gap_mm > 0).argmax())
    # The tangent of an array that rides the lateral wall also meets it, but at a glancing angle.
    is_steep = first > 0 and gap_mm[first] - gap_mm[first - 1] > 0.1 * _STEEP_SLOPE
    misses_window = np.linalg.norm(np.cross(duct.window - points[-1], heading)) > _WINDOW_RADIUS_MM
    in_hook = polar(line[first])[0] < HOOK_DEG
    return (
        line[first] if is_steep and misses_window and in_hook and _kind(duct, line[first]) == "cochleostomy" else None
    )
