"""PreCTseg: a weighted active shape fit.

The profiles across every trusted vertex are matched at once to those of the mean labyrinth, blurred as this scan is,
by Gauss-Newton steps on the pose, the shape's modes and the grey scale.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cochlearct.anatomy.model import ShapeModel
from cochlearct.anatomy.shape import POINTS, Cochlea
from cochlearct.anatomy.view import Blur, View
from cochlearct.geometry import affine, transform
from cochlearct.resampling import sample, tensor

_SEARCH_BLUR_MM = 0.6
_TILTS_DEG = np.r_[np.zeros((1, 3)), 22 * np.eye(3), -22 * np.eye(3)]
_BLUR_STEPS_MM = (0.3, 0.17, 0.08)
_EVIDENCE = 150.0  # how many independent measurements the profiles are worth
_LEAST_MISFIT_HU = 90.0
_HELD_MM = 0.02


@dataclass(frozen=True, eq=False)
class Fit:
    pose: np.ndarray
    """From the cochlear frame to the scan: rigid, and mirrored for a left ear."""
    weights: np.ndarray
    """Of the modes, in standard deviations."""
    gain: float = 1.0
    offset_hu: float = 0.0
    """`gain * scan + offset_hu` matches the mean labyrinth."""
    correlation: float = 0.0
    blur_mm: Blur = (0.45, 0.55)

    def place(self, points: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        return transform(self.pose, points + shifts @ self.weights.astype(np.float32))

    def cochlea(self, model: ShapeModel) -> Cochlea:
        return Cochlea(self.place(model.mean.vertices, model.vertex_shifts))


class _Probes(NamedTuple):
    """Points of the mean labyrinth at which it is compared with the scan."""

    points: np.ndarray
    shifts: np.ndarray
    trust: np.ndarray
    expected_hu: np.ndarray


class _Anchors(NamedTuple):
    """Points of the mean labyrinth that the user has placed in the scan."""

    points: np.ndarray
    shifts: np.ndarray
    places: np.ndarray


def find_pose(model: ShapeModel, view: View, start: np.ndarray, *, widely: bool = True) -> Fit:
    """The mean labyrinth's best rigid pose near `start`; `widely` also tries it tilted each way."""
    points, unshaped = model.surroundings, np.zeros(len(model.modes))
    layers = view.layers(_SEARCH_BLUR_MM, transform(start, model.lumen))
    expected = view.expected(model, start, points, [(1.2 * _SEARCH_BLUR_MM, 1.2 * _SEARCH_BLUR_MM)])[0]
    probes = _Probes(
        points, np.zeros((len(points), 3, 0), np.float32), 1.0 + (np.linalg.norm(points, axis=1) < 6), expected
    )
    tilts = (
        affine(Rotation.from_rotvec(tilt, degrees=True).as_matrix()) for tilt in _TILTS_DEG[: None if widely else 1]
    )
    fits = [_descend(Fit(start @ tilt, unshaped), view, layers, probes, 4) for tilt in tilts]
    best = sorted(fits, key=lambda fit: fit.correlation)[-2:]
    return max((_descend(fit, view, layers, probes, 8) for fit in best), key=lambda fit: fit.correlation)


def fit_shape(model: ShapeModel, view: View, fit: Fit, held: Mapping[str, np.ndarray] | None = None) -> Fit:
    """Fit pose and shape from `fit`, keeping any of the `POINTS` in `held` where they are given.

    The scan's blur is fitted as well: a template sharper than the scan would shrink the cochlea.
    """
    rows = [POINTS.index(name) - len(POINTS) for name in held or ()]
    anchors = (
        _Anchors(model.mean.vertices[rows], model.vertex_shifts[rows], np.array(list(held.values()))) if held else None
    )
    layers = view.layers(0, transform(fit.pose, model.lumen))
    for step_mm in _BLUR_STEPS_MM:
        seen = sample(layers[0], view.grid, tensor(fit.place(model.profiles, model.profile_shifts))).numpy()
        within, across = (np.maximum(mm + step_mm * np.arange(-1, 2), 0).tolist() for mm in fit.blur_mm)
        blurs = sorted({(a, max(a, b)) for a in within for b in across})
        options = view.expected(model, fit.pose, model.profiles, blurs)
        best = int(np.argmax([_correlation(seen, option, model.trust) for option in options]))
        probes = _Probes(model.profiles, model.profile_shifts, model.trust, options[best])
        fit = _descend(replace(fit, blur_mm=blurs[best]), view, layers, probes, 5, anchors)
    return fit


def _correlation(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> float:
    spread = np.cov(a, b, aweights=weights + 1e-9)
    return float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1] + 1e-9))


def _jacobian(points: np.ndarray, gradient: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """How a value with this gradient changes with a turn, a move, and each mode."""
    return np.c_[np.cross(points, gradient), gradient, (gradient[:, None].astype(np.float32) @ shifts)[:, 0]]


def _descend(
    fit: Fit, view: View, layers: torch.Tensor, probes: _Probes, steps: int, anchors: _Anchors | None = None
) -> Fit:
    points, shifts, trust, expected = probes
    modes = shifts.shape[-1]
    pose, weights = fit.pose, fit.weights[:modes]
    trust = trust * (view.field.depth_mm(transform(pose, points)) > 0) + 1e-9
    robust = trust
    # The unknowns are a turn, a move, the modes, and the grey scale. On the pose the prior only damps each step.
    prior = np.diag(np.r_[np.full(3, 3.0), np.full(3, 0.3), np.ones(modes), 1e-9, 1e-9])
    for _ in range(steps):
        shaped = points + shifts @ weights.astype(np.float32)
        seen = sample(layers, view.grid, tensor(transform(pose, shaped))).numpy().astype(float)
        slope, intercept = np.polyfit(expected, seen[0], 1, w=np.sqrt(robust))
        gain = 1 / max(slope, 0.05)
        residual = (seen[0] - intercept) * gain - expected
        misfit_hu = np.hypot(np.sqrt(np.average(residual**2, weights=robust)), _LEAST_MISFIT_HU)
        robust = trust / (1 + (residual / (2 * misfit_hu)) ** 2)
        gradient = gain * seen[1:].T @ (view.axes.T @ pose[:3, :3])
        jacobian = np.c_[_jacobian(shaped, gradient, shifts), expected / 1000, np.ones(len(points))]
        weighted = jacobian.T * (robust / robust.sum() * _EVIDENCE / misfit_hu**2)
        normal, pull = weighted @ jacobian + prior, weighted @ residual + np.r_[np.zeros(6), weights, 0, 0]
        if anchors:
            at = anchors.points + anchors.shifts @ weights
            rows = _jacobian(at.repeat(3, 0), np.tile(np.eye(3), (len(at), 1)), anchors.shifts.repeat(3, 0)) / _HELD_MM
            normal[:-2, :-2] += rows.T @ rows
            pull[:-2] += rows.T @ (at - transform(np.linalg.inv(pose), anchors.places)).ravel() / _HELD_MM
        step = -np.linalg.solve(normal, pull)
        pose, weights = pose @ affine(Rotation.from_rotvec(step[:3]).as_matrix(), step[3:6]), weights + step[6:-2]
        if np.abs(step[:6]).max() < 0.002 and np.abs(step[6:-2]).max(initial=0) < 0.03:
            break
    weights = np.r_[weights, fit.weights[modes:]]
    return Fit(pose, weights, gain, -gain * intercept, _correlation(seen[0], expected, trust), fit.blur_mm)
