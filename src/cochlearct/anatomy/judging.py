"""Whether an image supports a fit. A shape model draws a normal cochlea on anything, so each fit has to earn it."""

from __future__ import annotations

import numpy as np

from cochlearct.anatomy.fitting import Fit
from cochlearct.anatomy.model import ShapeModel
from cochlearct.anatomy.shape import ANGLES_DEG
from cochlearct.anatomy.view import View
from cochlearct.intensity import TISSUE_HU

# docs/anatomy.md gives the measurements behind these limits.
COARSEST_MM = 1.55
_LEAST_CORRELATION, _LEAST_HELD_CORRELATION = 0.9, 0.7
_MOST_BLUR_MM = 0.95
_MOST_WEIGHT = 8.0
_BRIGHTEST_FLUID_HU = 500.0
_BONE_IN_DUCT_HU = 280.0
_LOST_CORE_HU = -450.0
_STRETCHES_DEG = (15, 120, 240, 360, 540, 900)


def too_coarse(resolution_mm: float) -> str | None:
    if resolution_mm <= COARSEST_MM:
        return None
    return (
        f"The slices at this ear are {resolution_mm:.1f} mm apart, too coarse to place the scalae; use 1.5 mm or finer."
    )


def doubt(model: ShapeModel, view: View, fit: Fit, *, held: bool = False) -> str | None:
    """Why the fit must be withheld, if it must. A fit that a user's points hold may match the image less well."""
    if (view.field.depth_mm(fit.cochlea(model).surface) < -0.3).any():
        return "The edge of the scan cuts this cochlea; reconstruct a field that holds all of it."
    duct_hu, core_hu = _surplus_hu(model, view, fit)
    if fit.correlation < _LEAST_HELD_CORRELATION or np.linalg.norm(fit.weights) > _MOST_WEIGHT * (1 + held):
        return _unlike(fit, held)
    if (TISSUE_HU - fit.offset_hu) / fit.gain > _BRIGHTEST_FLUID_HU or duct_hu.max() > _BONE_IN_DUCT_HU * (1 + held):
        return "There is bone where the duct should be, as with ossification or a missing turn; judge this ear by eye."
    if core_hu < _LOST_CORE_HU * (1 + held):
        return "The bone between the turns is missing, as in a cystic cochlea; judge this ear by eye."
    if fit.correlation < _LEAST_CORRELATION and not held:
        return _unlike(fit, held)
    if np.cbrt(fit.blur_mm[0] ** 2 * fit.blur_mm[1]) > _MOST_BLUR_MM:
        return "The image is too blurred to place the scalae; use a reconstruction with a bone kernel."
    return None


def _unlike(fit: Fit, held: bool) -> str:
    remedy = "check the three points and the side" if held else "it may be malformed, so judge this ear by eye"
    score = max(fit.correlation, 0)
    return f"The image does not show a cochlea that the shape model describes (fit score {score:.2f}); {remedy}."


def _surplus_hu(model: ShapeModel, view: View, fit: Fit) -> tuple[np.ndarray, float]:
    """How much brighter than expected each stretch of the duct is, and the bone between its first two turns."""
    tympani, vestibuli = (rings.mean(1) for rings in model.mean.tubes[:2])
    middle, first = (tympani + vestibuli) / 2, np.flatnonzero((ANGLES_DEG > 20) & (ANGLES_DEG < 140))
    core = (middle[first] + middle[np.searchsorted(ANGLES_DEG, ANGLES_DEG[first] + 360)]) / 2
    points = np.concatenate([tympani, vestibuli, core])
    seen = view.at(fit.place(points, model.shifts(points))) * fit.gain + fit.offset_hu
    surplus = seen - view.expected(model, fit.pose, points, [fit.blur_mm])[0]
    along = surplus[: -len(core)].reshape(2, -1).mean(0)
    stretches = np.split(along, np.searchsorted(ANGLES_DEG, _STRETCHES_DEG))[1:-1]
    return np.array([stretch.mean() for stretch in stretches]), float(surplus[-len(core) :].mean())
