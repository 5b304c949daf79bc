"""Curves in space, as polylines."""

from __future__ import annotations

import numpy as np
from scipy import ndimage


def lengths_mm(points: np.ndarray) -> np.ndarray:
    """The distance along the curve to each point."""
    return np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]


def interpolate(at: np.ndarray, knots: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(at, knots, column) for column in points.T], -1)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def along(points: np.ndarray, at_mm: np.ndarray, heading_mm: float = 0.8) -> np.ndarray:
    """The points at these distances along a curve. Beyond an end it runs straight on, as its last `heading_mm` do."""
    knots = lengths_mm(points)
    first, second, penult, last = interpolate(
        np.array([0, heading_mm, knots[-1] - heading_mm, knots[-1]]), knots, points
    )
    before, after = np.minimum(at_mm, 0)[:, None], np.maximum(at_mm - knots[-1], 0)[:, None]
    return interpolate(at_mm, knots, points) + before * unit(second - first) + after * unit(last - penult)


def smoothed(points: np.ndarray, sigma: float) -> np.ndarray:
    """Blurred over `sigma` points, without drawing the ends in."""
    padding = int(4 * sigma) + 1
    padded = np.pad(points, ((padding, padding), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, sigma, axis=0)[padding:-padding]


def hairpin_mm(points: np.ndarray, step_mm: float) -> float | None:
    """How far along its first 10 mm an evenly sampled curve turns back on itself, if it does."""
    tangents, reach = unit(np.gradient(points[: round(10 / step_mm)], axis=0)), round(1.6 / step_mm)
    agreement = (tangents[reach:] * tangents[:-reach]).sum(1)
    return float(agreement.argmin() + reach / 2) * step_mm if agreement.min(initial=1) < -0.45 else None


def frames(points: np.ndarray, roll: float = 0.0) -> np.ndarray:
    """At each point, rows for the tangent and two normals that do not twist about it."""
    tangents = unit(np.gradient(points, axis=0))
    # Any normals will do as a start; the twist between neighbours is then measured and taken out.
    normals = unit(np.cross(tangents, (0.31, 0.53, 0.79)))
    others = np.cross(tangents, normals)
    carried = normals[:-1] - (normals[:-1] * tangents[1:]).sum(1, keepdims=True) * unit(tangents[:-1] + tangents[1:])
    twist = np.arctan2((carried * others[1:]).sum(1), (carried * normals[1:]).sum(1))
    turn = (roll + np.r_[0, twist.cumsum()])[:, None]
    normals = np.cos(turn) * normals + np.sin(turn) * others
    return np.stack([tangents, normals, np.cross(tangents, normals)], 1)
