"""Courses for a tip that has folded so closely onto the array that the tracer saw one strand."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from cochlearct.electrodes.finding import curves
from cochlearct.electrodes.finding.tracing import Course, Votes

_RETURNS_MM = (1.6, 3.0, 4.4, 5.8)
_APART_MM, _STEP_MM = 0.75, 0.2


def _side(votes: Votes, stretch: np.ndarray) -> np.ndarray:
    """Where a second strand would lie: towards votes that run the other way, or else inside the bend."""
    tangents, distances_mm = curves.unit(np.gradient(stretch, axis=0)), cdist(votes.points, stretch)
    nearest = distances_mm.argmin(1)
    contrary = (0.4 - (votes.headings * tangents[nearest]).sum(1)).clip(0) * votes.active * (distances_mm.min(1) < 1.6)
    side = contrary @ (votes.points - stretch[nearest]) + 0.2 * (tangents[-1] - tangents[0])
    return curves.unit(side - (tangents @ side)[:, None] * tangents)


def doubled(votes: Votes, course: Course) -> list[Course]:
    """The course with its first stretch run twice, out and back."""
    line = curves.along(course.line, np.arange(0, curves.lengths_mm(course.line)[-1], _STEP_MM))
    found = []
    for return_mm in (each for each in _RETURNS_MM if each < course.active_mm / 2):
        stretch = line[: round(return_mm / _STEP_MM)]
        side = _APART_MM * _side(votes, stretch)
        apex = curves.along(line, np.array([-_APART_MM / 2])) + 0.2 * side[0]
        tip = np.r_[(stretch + 0.7 * side)[::-1], apex, stretch[:1] - 0.3 * side[0]]
        folded = np.r_[tip, (stretch - 0.3 * side)[1:], line[len(stretch) :]]
        found.append(Course(folded, course.active_mm + float(curves.lengths_mm(tip)[-1])))
    return found
