"""Whether the tip of an array doubles back. Contacts are tip first."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.electrodes.course import bends, length_along

FEWEST_CONTACTS = 6
"""To judge an array's shape from."""
_LIMB_MM = 6.0
_WIDEST_DUCT_MM = 2.5


@dataclass(frozen=True)
class Fold:
    contacts: int
    """How many lie beyond the foremost one."""
    back_mm: float
    """How far the tip contact lies behind that one; negative if it is only about level with it."""


def fold_in_duct(positions: np.ndarray, angle_deg: np.ndarray, radius_mm: np.ndarray) -> Fold | None:
    """The angle from the round window peaks before the tip. The tip contact and the next must have angles."""
    turn = 1 + int(np.nanargmax(angle_deg[1:]))
    back_mm = float(np.radians(angle_deg[turn] - angle_deg[0]) * np.nanmean(radius_mm[: turn + 1]))
    return Fold(turn, back_mm) if back_mm > _least_back_mm(positions, 0.3) else None


def fold_by_shape(positions: np.ndarray) -> Fold | None:
    """Without a cochlea: follow the circle on which the array runs up to each contact, and see if the tip goes on.

    Progress is measured around that circle's own centre, so that a tight coil is not taken for a hairpin.
    """
    along_mm, folds = length_along(positions), []
    for turn in range(1, min(len(positions) // 2, len(positions) - 4) + 1):
        end = max(turn + 4, int(np.searchsorted(along_mm, along_mm[turn] + _LIMB_MM)))
        angle, radius_mm = _around_limb(positions[:end], turn)
        is_foremost = (angle[1:].max() - angle[turn]) * radius_mm[turn:].mean() < 0.3
        back_mm = (angle[turn] - angle[0]) * radius_mm[: turn + 1]
        # A tip that passes the centre on its other side seems to fall back farther than it could have gone.
        is_possible = back_mm.mean() < 1.25 * along_mm[turn]
        beside_limb = np.linalg.norm(positions[turn:] - positions[0], axis=1).min() < _WIDEST_DUCT_MM
        if is_foremost and is_possible and beside_limb and back_mm.min() > _least_back_mm(positions, 0.6):
            folds.append(Fold(turn, float(back_mm.min())))
    return max(folds, key=lambda fold: fold.back_mm, default=None)


def is_doubled(positions: np.ndarray) -> bool:
    """Whether the order zigzags, or retraces the whole array, as through contacts that motion has doubled."""
    chords = np.diff(positions, axis=0)
    basal_bends = bends(chords)[len(positions) // 3 :]  # a fold, or a wide pitch deep in the cochlea, bends sharply too
    retraced = np.linalg.norm(positions - positions[::-1], axis=1).max() < 1.5
    crowded = (np.linalg.norm(chords, axis=1) < 0.5 * np.percentile(np.linalg.norm(chords, axis=1), 80)).mean() > 0.3
    return bool(retraced or crowded or (basal_bends > np.radians(80)).mean() > 0.4)


def _least_back_mm(positions: np.ndarray, noise_mm: float) -> float:
    """Widely spaced contacts can straddle a hairpin: the tip then gains far less than a step, without falling back."""
    return min(noise_mm, noise_mm + 0.4 - 0.5 * float(np.median(np.diff(length_along(positions)))))


def _around_limb(points: np.ndarray, turn: int) -> tuple[np.ndarray, np.ndarray]:
    """Radians towards the tip, and distance, about the centre of the circle through the points from `turn` on."""
    limb = points[turn:]
    flat = (points - limb.mean(0)) @ np.linalg.svd(limb - limb.mean(0))[2][:2].T
    fit = np.linalg.lstsq(np.c_[2 * flat[turn:], np.ones(len(limb))], (flat[turn:] ** 2).sum(1), rcond=None)[0]
    x, y = (flat - fit[:2]).T
    angle = np.unwrap(np.arctan2(y, x))
    return angle * np.sign(angle[turn] - angle[-1]), np.hypot(x, y)
