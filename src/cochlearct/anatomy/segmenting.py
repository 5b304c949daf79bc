"""Segment one ear: start, fit and judge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.anatomy.fitting import find_pose, fit_shape
from cochlearct.anatomy.judging import doubt, too_coarse
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.result import AnalysedEar, Anatomy, Points
from cochlearct.anatomy.view import View
from cochlearct.geometry import affine, as_right
from cochlearct.intensity import GreyScale
from cochlearct.restoring.pipeline import COCHLEA_RADIUS_MM
from cochlearct.restoring.result import Restoration
from cochlearct.volume import Volume


@dataclass(frozen=True, eq=False)
class Attempt:
    ear: AnalysedEar
    pose: np.ndarray
    """From the cochlear frame to the scan, as well as it is known even if the anatomy is withheld."""


def starting_pose(side: str, centre: np.ndarray, to_atlas: np.ndarray | None = None) -> np.ndarray:
    """The usual pose of a cochlea at `centre`, in an ear that `to_atlas` aligns, or else in an upright head."""
    model = load_shape_model()
    linear = (as_right(side) @ model.to_atlas)[:3, :3]
    if to_atlas is not None:
        linear = to_atlas[:3, :3].T @ linear
    return affine(linear, centre - linear @ model.mean.centre)


def segment(
    scan: Volume,
    scale: GreyScale,
    restoration: Restoration,
    side: str,
    points: Points | None = None,
    to_atlas: np.ndarray | None = None,
) -> Attempt:
    """Fit an ear that holds no implant on the scan itself, and any other on its synthetic Pre-CT."""
    model, ear = load_shape_model(), restoration.ears[side]
    if to_atlas is None and restoration.location:
        to_atlas = restoration.location.ears[side].to_atlas
    start = points.pose(side) if points else starting_pose(side, ear.centre, to_atlas)
    image = scan if ear.implanted is False else ear.pre_ct
    coarse = too_coarse(scan.resolution_mm(ear.centre, COCHLEA_RADIUS_MM))
    if coarse or image is None:
        return Attempt(AnalysedEar(side, None, coarse or ear.withheld), start)
    view, held = View(image, scale, ear.centre, scan.grid), bool(points and points.hold)
    posed = find_pose(model, view, start)
    fit = fit_shape(model, view, posed, points.by_name() if points and held else None)
    reason = doubt(model, view, fit, held=held)
    if points:  # three points do not say which way the duct winds, so a wrong side would go unnoticed
        other = "left" if side == "right" else "right"
        if find_pose(model, view, points.pose(other)).correlation > posed.correlation + 0.05:
            reason = f"The cochlea at these points winds as a {other} one does; check the side."
    anatomy = Anatomy(fit.cochlea(model), "synthetic_pre_ct" if image.synthetic else "scan", fit.correlation, held)
    return Attempt(AnalysedEar(side, None if reason else anatomy, reason), posed.pose)
