"""Whether an image supports a localisation. The networks put contacts on any bright line, so each has to earn it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from cochlearct.electrodes.finding import curves, spacing
from cochlearct.electrodes.finding.following import Followed
from cochlearct.electrodes.finding.tracing import Course, Votes
from cochlearct.electrodes.finding.tube import Block
from cochlearct.resampling import sample, tensor
from cochlearct.volume import Grid

NO_ARRAY = "No electrode array could be traced at this ear; judge it by eye."
# These limits were set on simulated implants in the validation ears.
SURE_COUNT = 0.9
_LEAST_COUNT, _LEAST_UNKNOWN_COUNT = 0.75, 0.9
_MOST_ERROR_MM, _CLEAR_ERROR_MM = 0.45, 0.125
_MOST_UNEXPLAINED_MM = 2.0
_MOST_ABSENT, _CLEAR_ABSENT = 0.5, 0.05
_AGREEING_MM, _CONFIRMED_MERIT, _LEAST_MERIT = 0.6, 2.0, -0.7
_RESOLVED_SCORE, _RESOLVED_ABSENT = -1.5, 0.15
_SCORE_SHARE = 0.5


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
    may_go_on: bool
    """Whether the pitch is a longer array's, and the lead bright enough to hide the rest of its contacts."""
    confirmed: bool = False
    """Whether another look at the image gave the same contacts."""

    @property
    def is_whole(self) -> bool:
        """Whether other courses need not be tried."""
        if self.unexplained_mm > 0.4 or self.count_probability < SURE_COUNT:
            return False
        if self.layout.is_known:
            return self.absent_probability < _CLEAR_ABSENT
        # Contacts that show one by one need no catalogue, and a fold must not be invented to match one.
        return self.layout.score > _RESOLVED_SCORE and self.absent_probability < _RESOLVED_ABSENT and not self.is_folded

    @property
    def is_clear(self) -> bool:
        """Whether another look is not needed."""
        plain = self.error_mm < _CLEAR_ERROR_MM and self.merit > _LEAST_MERIT
        return self.is_whole and (self.confirmed or (plain and not self.is_folded))

    @property
    def is_folded(self) -> bool:
        return curves.hairpin_mm(self.course.line, spacing.STEP_MM) is not None

    @property
    def merit(self) -> float:
        return (
            _SCORE_SHARE * self.layout.score
            + 2 * np.log(1.001 - self.absent_probability)
            - self.unexplained_mm
            - 10 * self.error_mm
            + _CONFIRMED_MERIT * self.confirmed
        )

    def agrees_with(self, other: Candidate) -> bool:
        same_count = len(self.positions) == len(other.positions)
        return same_count and bool(np.linalg.norm(self.positions - other.positions, axis=1).mean() < _AGREEING_MM)


def _spread_mm(probabilities: np.ndarray, at_mm: float) -> float:
    """The expected distance of an end of the array from where it was put."""
    return float(probabilities @ np.abs(np.arange(len(probabilities)) * spacing.STEP_MM - at_mm))


def candidate(followed: Followed, votes: Votes, block: Block, expected: spacing.Expected) -> Candidate:
    profile, layouts = followed.profile, followed.layouts
    at_mm, along_mm = spacing.refined(profile, layouts[0].at_mm)
    ends_mm = (_spread_mm(profile.first, at_mm[0]) + _spread_mm(profile.last, at_mm[-1])) / 2
    across_mm = followed.at(at_mm, followed.error_mm[:, None])[:, 0]
    course = followed.at(np.arange(at_mm[0], at_mm[-1] + 0.1, 0.1), followed.line)
    positions, length_mm = followed.at(at_mm, followed.line), float(np.ptp(at_mm))
    lead = curves.along(followed.line, at_mm[-1] + np.arange(0, at_mm[-1] - at_mm[-2] + 0.8, 0.3))
    basal_hu, lead_hu = (sample(block.hu, block.grid, tensor(each[-4:])) for each in (positions, lead))
    return Candidate(
        positions=positions,
        layout=layouts[0],
        count_probability=float(softmax([layout.score for layout in layouts])[0]),
        absent_probability=float(profile.count[0]),
        error_mm=float(np.hypot(across_mm, 0.7 * np.minimum(along_mm, 1.5 * ends_mm)).mean()),
        unexplained_mm=votes.unexplained_mm(course),
        course=Course(followed.line[round(at_mm[0] / spacing.STEP_MM) :], length_mm),
        lead=lead,
        may_go_on=expected.begins_a_longer(len(at_mm), length_mm) and bool(lead_hu.max() > 0.85 * basal_hu.median()),
    )


def best(looks: Sequence[Candidate]) -> Candidate:
    """Of each look's best. A rival of nearly the same merit with another count makes this one's less sure."""
    looks = [replace(each, confirmed=sum(map(each.agrees_with, looks)) > 1) for each in looks]
    found = max(looks, key=lambda each: each.merit)
    rival = max((each.merit for each in looks if len(each.positions) != len(found.positions)), default=-np.inf)
    return replace(found, count_probability=min(found.count_probability, float(expit(2 * (found.merit - rival)))))


def doubt(found: Candidate, field: Grid) -> str | None:
    """Why the contacts must be withheld, if they must."""
    known = found.layout.is_known
    if found.absent_probability > _MOST_ABSENT:
        return NO_ARRAY
    # What is left of a cut array can pass for a shorter one, or for a whole one with a fold.
    onward = found.lead if found.is_folded or not known else found.lead[:-2]
    if field.depth_mm(found.positions).min() < 0.3 or field.depth_mm(onward).min() < 0:
        return "The edge of the scan cuts the array; reconstruct a field that holds all of it."
    if found.unexplained_mm > _MOST_UNEXPLAINED_MM:
        return "The array's course is unclear: some metal beside it is not accounted for. Judge it by eye."
    if found.error_mm > _MOST_ERROR_MM:
        return "The contacts are too blurred to place; use thinner slices, a bone kernel or an extended CT scale."
    if found.may_go_on and not found.layout.is_named:
        return "The lead is as bright as the contacts and may hide some; name the array, or use an extended CT scale."
    if found.count_probability < (_LEAST_COUNT if known else _LEAST_UNKNOWN_COUNT):
        return "The contacts merge, and the image does not say how many there are; name the array."
    # A name says how many contacts there are, and nothing of where they lie.
    merit = found.merit - _SCORE_SHARE * spacing.NAMED_LOG_ODDS * found.layout.is_named
    if merit < _LEAST_MERIT or not (known or found.is_whole or found.absent_probability < _CLEAR_ABSENT):
        return "The image allows more than one course for the array; judge it by eye."
    return None
