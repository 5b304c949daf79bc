"""Whether landmarks lie as an ear's do, and two ears as a head's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import affine, fit_rigid, transform
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.volume import Grid

_MISFIT_MM = 2.5
_SIZES = (0.55, 1.45)
_APART_MM = (36.0, 105.0)  # from under a newborn's cochleae to over the widest adult's
_THINNEST_FIELD_MM = 10.0


class Fit(NamedTuple):
    """The atlas's landmarks, turned, scaled and moved onto those that were found."""

    rotation: np.ndarray
    size: float
    matrix: np.ndarray
    misfit_mm: float
    """The RMS distance that is left, at the atlas's size."""


def fit_atlas(ears: dict[str, np.ndarray]) -> Fit:
    """Fit one ear's seven landmarks, or both ears' together."""
    found, reference = (np.concatenate([each[side] for side in ears]) for each in (ears, atlas_landmarks()))
    rotation = fit_rigid(reference, found)[0][:3, :3]
    posed = (reference - reference.mean(0)) @ rotation.T
    size = max(float((posed * (found - found.mean(0))).sum() / (posed**2).sum()), 1e-3)
    matrix = affine(size * rotation, found.mean(0) - size * rotation @ reference.mean(0))
    misfit_mm = np.sqrt(((transform(matrix, reference) - found) ** 2).sum(1).mean()) / size
    return Fit(rotation, size, matrix, float(misfit_mm))


def angle_deg(rotation: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1))))


def discord_deg(ears: dict[str, np.ndarray]) -> float:
    """How far either ear is turned from the head that the two would make together."""
    head = fit_atlas(ears).rotation
    return max(angle_deg(head.T @ fit_atlas({side: ears[side]}).rotation) for side in SIDES)


def ear_flaw(side: str, landmarks: np.ndarray, field: Grid) -> str:
    """Why these landmarks cannot be trusted, or "" if they can."""
    thickness_mm = 2 * float(field.depth_mm(field.centre))
    if thickness_mm < _THINNEST_FIELD_MM:
        return f"the scan is only {thickness_mm:.0f} mm thick, less than a cochlea; give the whole series"
    fit = fit_atlas({side: landmarks})
    if fit.misfit_mm > _MISFIT_MM:
        return f"its landmarks lie {fit.misfit_mm:.1f} mm from an ear's; check the scan for motion or distortion"
    if not _SIZES[0] < fit.size < _SIZES[1]:
        return f"its landmarks span {fit.size:.2f} times an adult's; check the scan's voxel size"
    return ""


def pair_flaw(ears: dict[str, np.ndarray]) -> str:
    """As `ear_flaw`, for two ears that face the same way."""
    apart_mm = float(np.linalg.norm(ears["left"][COCHLEA] - ears["right"][COCHLEA]))
    if _APART_MM[0] < apart_mm < _APART_MM[1]:
        return ""
    return f"the cochleae are {apart_mm:.0f} mm apart, as no head's are; check the scan's voxel size"
