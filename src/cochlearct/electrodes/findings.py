"""The five findings. Each is present, absent or not assessed, and says why."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cochlearct.electrodes.duct import HOOK_DEG
from cochlearct.electrodes.folding import FEWEST_CONTACTS, fold_by_shape, fold_in_duct, is_doubled
from cochlearct.electrodes.placement import Placement
from cochlearct.electrodes.result import (
    ABSENT,
    FINDINGS,
    NOT_ASSESSED,
    OUTSIDE,
    PRESENT,
    TYMPANI,
    UNCERTAIN,
    VESTIBULI,
    Finding,
)
from cochlearct.electrodes.wording import listed

_PARTITION_ERROR_MM = 0.2
_WIDEST_COCHLEA_MM = 12.0  # the largest are about 11 mm from the round window to the far wall
_TOO_FEW = f"There are fewer than {FEWEST_CONTACTS} contacts to judge from."


def unassessed(reason: str) -> dict[str, Finding]:
    return dict.fromkeys(FINDINGS, Finding(NOT_ASSESSED, reason))


def scalae(placement: Placement) -> np.ndarray:
    above_mm = placement.above_partition_mm
    cases = [~placement.inside, above_mm < -_PARTITION_ERROR_MM, above_mm > _PARTITION_ERROR_MM]
    return np.select(cases, [OUTSIDE, TYMPANI, VESTIBULI], UNCERTAIN)


def judge(positions: np.ndarray, placement: Placement | None, labels: Sequence[str]) -> dict[str, Finding]:
    """`placement` is None where the anatomy is withheld."""
    if len(positions) < FEWEST_CONTACTS:
        return unassessed(_TOO_FEW)
    if placement is None:
        without = unassessed("The anatomy is withheld, so the contacts cannot be placed in the cochlea.")
        span_mm = np.linalg.norm(positions[:, None] - positions, axis=-1).max()
        if span_mm > _WIDEST_COCHLEA_MM:
            reason = f"The contacts span {span_mm:.0f} mm, more than a cochlea holds; judge by eye which lie outside."
            without["extracochlear_contacts"] = Finding(PRESENT, reason)
        return without | {"tip_fold_over": _fold_over(positions, None, labels)}
    if placement.entry is None:
        where = (
            "in the vestibule or a semicircular canal" if placement.near_vestibule else "in the middle ear or nearby"
        )
        every = tuple(range(len(positions)))
        return unassessed("The array is not in the cochlea.") | {
            "extracochlear_contacts": Finding(PRESENT, "No contact is placed in the cochlea.", every),
            "misplaced_array": Finding(PRESENT, f"The array does not follow the duct; it seems to lie {where}.", every),
        }
    fold = _fold_over(positions, placement, labels)
    translocation, vestibuli = _scalar_position(placement, len(fold.contacts), labels)
    return {
        "tip_fold_over": fold,
        "extracochlear_contacts": _extracochlear(placement, labels),
        "translocation": translocation,
        "scala_vestibuli_insertion": vestibuli,
        "misplaced_array": Finding(ABSENT, "The array follows the cochlear duct."),
    }


def _fold_over(positions: np.ndarray, placement: Placement | None, labels: Sequence[str]) -> Finding:
    if is_doubled(positions):
        return Finding(NOT_ASSESSED, "The contacts seem doubled, as by motion during the scan, or are out of order.")
    if placement is not None and placement.inside[:2].all():
        fold, how = fold_in_duct(positions, placement.angle_deg, placement.radius_mm), ""
    else:
        fold, how = fold_by_shape(positions), " Judged from the array's shape alone."
    if fold is None:
        return Finding(ABSENT, f"The array advances steadily up to its tip.{how}")
    if fold.contacts > 0.6 * len(positions):
        return Finding(NOT_ASSESSED, "Most of the array runs backwards, which is no fold of its tip; check the order.")
    folded = tuple(range(fold.contacts))
    tip = f"{fold.back_mm:.1f} mm behind" if fold.back_mm > 0.3 else "about level with"
    turn = labels[fold.contacts]
    return Finding(PRESENT, f"The array turns back after {turn}, and its tip {labels[0]} lies {tip} it.{how}", folded)


def _extracochlear(placement: Placement, labels: Sequence[str]) -> Finding:
    outside = tuple(np.flatnonzero(~placement.inside).tolist())
    if outside:
        verb = "lies" if len(outside) == 1 else "lie"
        reason = f"{listed(labels, outside)} {verb} outside the cochlea ({len(outside)} of {len(labels)})."
        return Finding(PRESENT, reason, outside)
    depth_mm = placement.depth_mm[-1]
    where = f"{depth_mm:.1f} mm inside" if depth_mm > 0.5 else "at the entry, and not clearly outside"
    return Finding(ABSENT, f"The most basal contact, {labels[-1]}, is {where}.")


def _scalar_position(placement: Placement, folded: int, labels: Sequence[str]) -> tuple[Finding, Finding]:
    """Translocation, and insertion into the scala vestibuli. Each needs two contacts in a row clearly in that scala."""
    scala = scalae(placement)
    # In the hook the partition stands on edge and the array is still crossing the duct. A folded tip lies anywhere.
    judged = [n for n in range(folded, len(scala)) if placement.angle_deg[n] > HOOK_DEG / 3][::-1]
    clear = [n for n in judged if scala[n] != UNCERTAIN]
    upper, lower = ([n for n in clear if scala[n] == kind] for kind in (VESTIBULI, TYMPANI))
    paired = [n for n in upper if {n - 1, n + 1} & set(upper)]
    if len(clear) < max(3, 0.4 * len(judged)) or (not paired and len(upper) >= len(lower)):
        unsure = Finding(NOT_ASSESSED, "Too few contacts lie clearly in one scala.")
        return unsure, unsure
    starts_below = Finding(ABSENT, "The basal contacts lie in the scala tympani.")
    only_bulges = len(paired) == 2 and clear[0] in lower and sum(n < paired[-1] for n in lower) > 1
    if not paired or only_bulges:
        ends_above = judged[-1] in upper or placement.above_partition_mm[judged[-3:]].mean() > 0
        if ends_above or paired or (scala[:folded] == VESTIBULI).sum() > 1:
            return Finding(
                NOT_ASSESSED, "Some contacts lie on or above the partition, but too few to tell."
            ), starts_below
        return Finding(ABSENT, "The array stays in the scala tympani."), starts_below
    first, concerned = paired[0], tuple(sorted(upper))
    before = [n for n in lower if n > first]
    if len(before) > 1 or (before and placement.angle_deg[before[-1]] > 0.6 * HOOK_DEG):
        at_deg = (placement.angle_deg[before[-1]] + placement.angle_deg[first]) / 2
        reason = (
            f"The array crosses into the scala vestibuli near {round(at_deg, -1):.0f}°: {listed(labels, concerned)}."
        )
        return Finding(PRESENT, reason, concerned), starts_below
    if placement.angle_deg[first] > 2.5 * HOOK_DEG:
        reason = f"{listed(labels, concerned)} lie in the scala vestibuli, but where the array entered it is unclear."
        return Finding(NOT_ASSESSED, reason), Finding(NOT_ASSESSED, reason)
    reason = f"The array lies in the scala vestibuli from its base: {listed(labels, concerned)}."
    return Finding(ABSENT, "The array does not start in the scala tympani."), Finding(PRESENT, reason, concerned)
