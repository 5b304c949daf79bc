"""Whether an image supports a localisation. The networks put contacts on any bright line, so each has to earn it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cochlearct.electrodes.finding import curves, spacing
from cochlearct.electrodes.finding.following import Followed
from cochlearct.electrodes.finding.tracing import Course, Votes
from cochlearct.volume import Grid

NO_ARRAY = "No electrode array could be traced at this ear; judge it by eye."
# docs/electrodes.md gives the measurements behind these limits.
SURE_COUNT = 0.9
_LEAST_COUNT, _LEAST_UNKNOWN_COUNT = 0.6, 0.9
_MOST_ERROR_MM = 0.45
_MOST_UNEXPLAINED_MM = 2.0
_MOST_ABSENT = 0.3


@dataclass(frozen=True, eq=False)
class Candidate:
    """One reading of the image, with what speaks for and against it."""

    positions: np.ndarray
    layout: spacing.Layout
    count_probability: float
    absent_probability: float
    error_mm: float
    unexplained_mm: float
    course: Course
    lead: np.ndarray
    """The line onward from the last contact, to where one more would lie and a little further."""

    @property
    def is_clear(self) -> bool:
        """Whether other courses need not be tried."""
        whole = self.unexplained_mm < 0.4 and self.absent_probability < 0.05
        return whole and self.layout.is_known and self.count_probability > SURE_COUNT

    @property
    def merit(self) -> float:
        return (
            0.5 * self.layout.score
            + 2 * np.log(1.001 - self.absent_probability)
            - self.unexplained_mm
            - 10 * self.error_mm
        )


def _spread_mm(probabilities: np.ndarray, at_mm: float) -> float:
    """The expected distance of an end of the array from where it was put."""
    return float(probabilities @ np.abs(np.arange(len(probabilities)) * spacing.STEP_MM - at_mm))


def candidate(followed: Followed, votes: Votes) -> Candidate:
    profile, layouts = followed.profile, followed.layouts
    at_mm, along_mm = spacing.refined(profile, layouts[0].at_mm)
    ends_mm = (_spread_mm(profile.first, at_mm[0]) + _spread_mm(profile.last, at_mm[-1])) / 2
    across_mm = followed.at(at_mm, followed.error_mm[:, None])[:, 0]
    course = followed.at(np.arange(at_mm[0], at_mm[-1] + 0.1, 0.1), followed.line)
    return Candidate(
        positions=followed.at(at_mm, followed.line),
        layout=layouts[0],
        count_probability=float(softmax([layout.score for layout in layouts])[0]),
        absent_probability=float(profile.count[0]),
        error_mm=float(np.hypot(across_mm, 0.7 * np.minimum(along_mm, 1.5 * ends_mm)).mean()),
        unexplained_mm=votes.unexplained_mm(course),
        course=Course(followed.line[round(at_mm[0] / spacing.STEP_MM) :], float(np.ptp(at_mm))),
        lead=curves.along(followed.line, at_mm[-1] + np.arange(0, at_mm[-1] - at_mm[-2] + 0.8, 0.3)),
    )


def doubt(found: Candidate, field: Grid) -> str | None:
    """Why the contacts must be withheld, if they must."""
    if found.absent_probability > _MOST_ABSENT:
        return NO_ARRAY
    if field.depth_mm(found.positions).min() < 0.3 or (
        field.depth_mm(found.lead[-1]) < 0 and not found.layout.is_known
    ):
        return "The edge of the scan cuts the array; reconstruct a field that holds all of it."
    if found.unexplained_mm > _MOST_UNEXPLAINED_MM:
        return "The array's course is unclear: some metal beside it is not accounted for. Judge it by eye."
    if found.error_mm > _MOST_ERROR_MM:
        return "The contacts are too blurred to place; use thinner slices, a bone kernel or an extended CT scale."
    if found.count_probability < (_LEAST_COUNT if found.layout.is_known else _LEAST_UNKNOWN_COUNT):
        return "The contacts merge, and the image does not say how many there are; name the array."
    return None
