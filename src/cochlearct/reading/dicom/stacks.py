"""Sort slices into stacks. One series may hold several: a scout, a second tilt, a repeated pass."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from cochlearct.reading.dicom.headers import Slice
from cochlearct.reading.limits import MIN_SLICES

_SAME_PLACE_MM = 0.005
_SAME_AXES_MM = 0.1  # at the far corner of a slice


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel slices of one size, in order along their normal, no two in the same place."""

    slices: list[Slice]
    heights_mm: np.ndarray
    repeats: int
    """How many slices were dropped because another lay in the same place."""

    @property
    def first(self) -> Slice:
        return self.slices[0]

    @property
    def pixel_mm(self) -> np.ndarray:
        return np.linalg.norm(self.first.axes, axis=1)

    @property
    def length_mm(self) -> float:
        return float(np.ptp(self.heights_mm))

    @cached_property
    def slice_mm(self) -> float:
        """The usual gap between slices, or their thickness if that is more."""
        gap_mm = np.median(np.diff(self.heights_mm)) if len(self.slices) > 1 else 0.0
        return float(max(gap_mm, np.median([each.thickness_mm for each in self.slices])))


def stacks_of(slices: list[Slice]) -> list[Stack]:
    """In a fixed order, whatever the order and names of the files."""
    alike: dict[tuple, list[list[Slice]]] = defaultdict(list)
    for each in sorted(slices, key=lambda each: (each.series, each.acquisition, each.instance, each.frame)):
        groups = alike[each.series.uid, each.series.number, each.series.patient, each.image_type[:3], each.shape]
        group = next((group for group in groups if _same_axes(group[0], each)), None)
        if group is None:
            groups.append([each])
        else:
            group.append(each)
    return [stack for groups in alike.values() for group in groups for stack in _passes(group)]


def _same_axes(a: Slice, b: Slice) -> bool:
    return bool(np.abs(a.axes - b.axes).max() * max(a.shape) < _SAME_AXES_MM)


def _passes(slices: list[Slice]) -> list[Stack]:
    """Acquisitions that follow one another make one stack. Those over the same ground must not be interleaved."""
    acquisitions = defaultdict(list)
    for each in slices:
        acquisitions[each.acquisition].append(each)
    passes = [_stack(group) for group in acquisitions.values()]
    whole = [stack for stack in passes if len(stack.slices) >= MIN_SLICES]
    return passes if any(_overlap(a, b) for a, b in combinations(whole, 2)) else [_stack(slices)]


def _overlap(a: Stack, b: Stack) -> bool:
    shared_mm = min(a.heights_mm[-1], b.heights_mm[-1]) - max(a.heights_mm[0], b.heights_mm[0])
    return bool(shared_mm > 0.75 * min(a.length_mm, b.length_mm))


def _stack(slices: list[Slice]) -> Stack:
    normal = np.cross(*slices[0].axes)
    heights_mm = np.array([each.position for each in slices]) @ normal / np.linalg.norm(normal)
    order = np.argsort(heights_mm)
    places = np.split(order, np.flatnonzero(np.diff(heights_mm[order]) > _SAME_PLACE_MM) + 1)
    kept = [place.min() for place in places]  # always the earliest, so that two phases are never mixed
    return Stack([slices[n] for n in kept], heights_mm[kept], len(slices) - len(kept))
