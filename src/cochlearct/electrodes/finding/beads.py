"""Where contacts show one by one, string them together by their pitch.

A line through widely spaced contacts is guesswork at a fold or a tight turn, but the order that keeps the pitch is not.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from cochlearct.electrodes.finding import curves
from cochlearct.electrodes.finding.tracing import Course, Votes

_LEAST_PITCH_MM = 1.05
_TRUSTED = 3  # contacts at the base, from which a string starts
_BEAM = 60
_STEP_MM = 0.2


def _step_costs(string: list[int], points: np.ndarray, pitch_mm: float, support: np.ndarray) -> np.ndarray:
    """Of going on to each bead. A chord may fall short of the pitch only where the array bends."""
    steps = points - points[string[-1]]
    short = 1 - np.linalg.norm(steps, axis=1) / pitch_mm
    turn = 1 - curves.unit(steps) @ curves.unit(points[string[-1]] - points[string[-2]])
    misfit = np.where(short < 0, (short / 0.1) ** 2 / 2, np.minimum((short / 0.12) ** 2 / 2, 0.8 + 1.5 * short))
    return misfit + 0.7 * turn + support[string[-1]]


def _through(points: np.ndarray, pitch_mm: float) -> np.ndarray:
    """A curve through the beads, given base first, that bulges wherever a chord is far too short."""
    from scipy.interpolate import CubicSpline  # slow to import, and most arrays never come here

    knots, places = [0.0], [points[0]]
    for number, (start, end) in enumerate(zip(points, points[1:])):
        chord_mm = np.linalg.norm(end - start)
        if chord_mm < 0.8 * pitch_mm and number:
            arriving = curves.unit(start - points[number - 1])
            leaving = curves.unit(points[number + 2] - end) if number + 2 < len(points) else np.zeros(3)
            bulge = curves.unit(arriving - leaving) * 0.43 * np.sqrt(pitch_mm**2 - chord_mm**2)
            knots, places = [*knots, number + 0.5], [*places, (start + end) / 2 + bulge]
        knots, places = [*knots, number + 1.0], [*places, end]
    return CubicSpline(knots, places, bc_type="natural")(np.linspace(0, knots[-1], 12 * len(points)))


def strings(votes: Votes, contacts: np.ndarray, lead: np.ndarray, most: int = 3) -> list[Course]:
    """Other courses for an array whose basal `contacts` (tip first) and `lead` are right, best first."""
    if len(contacts) < 2 * _TRUSTED or not len(votes.beads):
        return []
    pitch_mm = float(np.median(np.linalg.norm(np.diff(contacts[2:], axis=0), axis=1)))
    if pitch_mm < _LEAST_PITCH_MM:
        return []
    base = contacts[: -_TRUSTED - 1 : -1]
    free = cdist(votes.beads, np.r_[base, lead]).min(1) > 0.45 * pitch_mm
    points, worth = np.r_[base, votes.beads[free]], np.r_[np.zeros(_TRUSTED), 4.5 * votes.bead_strengths[free] - 0.5]
    middles = ((points[:, None] + points) / 2).reshape(-1, 3)
    off_line_mm = cdist(middles, votes.points[votes.line > 0.25]).min(1, initial=9).reshape(len(points), -1)
    support = 1.5 * (off_line_mm - 0.35).clip(0, 1)

    beam: list[tuple[float, list[int]]] = [(0.0, list(range(_TRUSTED)))]
    finished = []
    while beam:
        longer = []
        for score, string in beam:
            gains = worth - _step_costs(string, points, pitch_mm, support)
            likely = np.flatnonzero(gains > -2.5).tolist()
            longer += [(score + gains[n], [*string, n]) for n in likely if n not in string]
        beam = sorted(longer, key=lambda each: -each[0])[:_BEAM]
        finished += beam
    found = []
    for _, string in sorted(finished, key=lambda each: -each[0])[:most]:
        active = _through(points[string], pitch_mm)[::-1]
        line = np.r_[active, lead[1:]]
        line = curves.along(line, np.arange(0, curves.lengths_mm(line)[-1], _STEP_MM))
        found.append(Course(line, float(curves.lengths_mm(active)[-1])))
    return found
