"""Which arrays a set of contacts could be, and so whether they can be given their maker's numbers."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from cochlearct.electrodes.course import steps_mm
from cochlearct.electrodes.devices import ElectrodeArray
from cochlearct.electrodes.result import Identity

_SPAN_MM = 3.0


def identify(
    positions: np.ndarray,
    arrays: Sequence[ElectrodeArray],
    named: ElectrodeArray | None,
    *,
    count_sure: bool,
    contradicts_named: bool,
    edited: Collection[int],
) -> Identity:
    """Makers number in opposite directions, so any doubt of the maker or the count withholds the numbers."""
    count, steps = len(positions), steps_mm(positions)
    if count < 2:
        return Identity(named, withheld="There are too few contacts to tell the array.")
    misfits = {array: _misfit(positions, steps, array) for array in arrays if array.contacts == count}
    best = min(misfits.values(), default=0.0)
    fitting = tuple(sorted((each for each in misfits if misfits[each] < min(1, best + 0.5)), key=misfits.__getitem__))
    pitch_mm = _pitch_mm(steps)
    contradiction = None
    if named and (contradicts_named or misfits.get(named, 1) >= 1):
        contradiction = (
            f"The image does not match the {named.name} that was named: it shows {count} contacts {pitch_mm:.2f} mm "
            f"apart, where the catalogue has {named.contacts} at {named.pitch_mm:.2f} mm."
        )
    if named and not contradiction:
        array: ElectrodeArray | None = named
        candidates: tuple[ElectrodeArray, ...] = (named,)
        fitting = tuple(dict.fromkeys((named, *fitting)))
    else:
        array, candidates = fitting[0] if len(fitting) == 1 and count_sure and not named else None, fitting
    withheld = _doubt(candidates, named, count_sure or array is not None, count, pitch_mm)
    withheld = withheld or _uneven(steps, candidates[0], edited)
    return Identity(named, contradiction, fitting, array, None if withheld else candidates[0].maker, withheld, pitch_mm)


def _pitch_mm(steps: np.ndarray) -> float:
    """The mean step, without those that span a missing contact or cut across a fold."""
    usual = np.abs(steps - np.median(steps)) <= 0.4 * np.median(steps)
    return float(steps[usual].mean() if usual.any() else np.median(steps))


def _misfit(positions: np.ndarray, steps: np.ndarray, array: ElectrodeArray) -> float:
    """The error of the pitch, as a share of what is allowed. Spans of a few steps average the noise out."""
    stride = int(np.clip(_SPAN_MM // array.pitch_mm, 1, len(steps)))
    seen, expected = (each[stride:] - each[:-stride] for each in (np.r_[0, steps.cumsum()], array.offsets_mm))
    straightness = np.linalg.norm(positions[stride:] - positions[:-stride], axis=1) / np.maximum(seen, 1e-9)
    ratio = np.median((seen / expected)[straightness >= np.percentile(straightness, 35)])  # bends are measured short
    return float(abs(ratio - 1) * array.pitch_mm / (0.03 + 0.06 * array.pitch_mm))


def _doubt(
    candidates: Sequence[ElectrodeArray], named: ElectrodeArray | None, count_sure: bool, count: int, pitch_mm: float
) -> str | None:
    makers = {array.maker.name for array in candidates}
    if not candidates:
        return f"No array in the catalogue has {count} contacts {pitch_mm:.2f} mm apart; check the contacts."
    if not count_sure:
        return "The number of contacts is in doubt; " + ("check the array's name." if named else "name the array.")
    if named and (makers != {named.maker.name} or count != named.contacts):
        return "The image and the named array disagree on the maker or the count; check the array's name and the side."
    return "Arrays of more than one maker fit; name the array." if len(makers) > 1 else None


def _uneven(steps: np.ndarray, array: ElectrodeArray, edited: Collection[int]) -> str | None:
    """A skipped contact with a marker counted in its stead leaves the count right, and the numbers off by one."""
    expected = np.diff(array.offsets_mm)
    gaps = [n for n in np.flatnonzero(steps > 1.6 * expected + 0.35) if n not in edited and n + 1 not in edited]
    return f"A contact seems to be missing between #{gaps[0] + 1} and #{gaps[0] + 2}; check them." if gaps else None
