"""What the contacts tell by themselves: lengths along the array, and how sharply it bends."""

from __future__ import annotations

import numpy as np

_SMOOTHED_BELOW_MM = 1.2


def length_along(points: np.ndarray) -> np.ndarray:
    """From the first point to each, in straight lines."""
    return np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]


def steps_mm(positions: np.ndarray) -> np.ndarray:
    """From each contact to the next along the array, which is longer than the straight line where it bends."""
    points = positions.copy()
    if len(points) > 4 and np.median(np.diff(length_along(points))) < _SMOOTHED_BELOW_MM:
        # Noise lengthens short steps. A local parabola takes it out and keeps the bend.
        points[2:-2] -= 3 / 35 * np.diff(positions, 4, axis=0)
    chords = np.diff(points, axis=0)
    lengths = np.linalg.norm(chords, axis=1)
    if len(chords) < 2:
        return lengths
    around = np.pad(bends(chords), 1, mode="edge")
    return lengths / np.sinc((around[:-1] + around[1:]) / 4 / np.pi)


def bends(chords: np.ndarray) -> np.ndarray:
    """In radians, at each contact but the first and last."""
    first, second = chords[:-1], chords[1:]
    return np.arctan2(np.linalg.norm(np.cross(first, second), axis=1), (first * second).sum(1))
