"""Rigid registration around an ear by mutual information, as in the pipelines of both papers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from cochlearct.errors import Refusal
from cochlearct.geometry import affine, transform
from cochlearct.intensity import AIR_HU, grey_scale
from cochlearct.itk import to_sitk
from cochlearct.volume import Grid, Volume

_SPACING_MM = 0.6
_BOX = (64, 64, 64)
_MARGIN = 20  # voxels of the other volume on every side, for the box to move into
_BONE_HU = 2000.0  # metal is cut off here, so that it looks like the bone it replaced
_MIN_OVERLAP = 0.25
_MAX_MOVE_MM = 8.0
_DETAIL_MM = (0.8, 2.0)  # the band of air cells and canals, which differ between people
# The same ear agrees above 0.8 even when drilled and implanted, a mean atlas by 0.5 to 0.73, another person below 0.5.
_SAME_EAR = 0.75
_ANY_EAR = 0.25


@dataclass(frozen=True, eq=False)
class Registration:
    matrix: np.ndarray
    """The rigid 4 x 4 transform from the scan's LPS points to the other volume's."""
    agreement: float
    """The correlation of fine detail once they are aligned: 1 for the same image, 0 for unrelated ones."""


def register_to_atlas(scan: Volume, atlas: Volume, centre: np.ndarray, start: np.ndarray) -> Registration:
    """Refine `start`, the transform that landmarks gave from the ear at `centre` to the atlas."""
    registration = _register(scan, atlas, centre, start)
    if registration is None or registration.agreement < _ANY_EAR:
        raise Refusal("The ear does not register to the atlas; check the landmarks of both.")
    return registration


def register_pre_ct(post_ct: Volume, pre_ct: Volume, centre: np.ndarray, start: np.ndarray) -> Registration:
    """Refine `start`, a transform from the ear at `centre` of the Post-CT to the same ear of a real Pre-CT.

    Example:
        >>> import cochlearct
        >>> from cochlearct.atlas import atlas_landmarks, load_atlas
        >>> post_ct, cochlea = cochlearct.read(cochlearct.SAMPLE_SCAN), atlas_landmarks()["right"][4]
        >>> found = register_pre_ct(post_ct, load_atlas().volume, cochlea, affine(offset=[2, 0, 0]))
        >>> bool(np.linalg.norm(transform(found.matrix, cochlea) - cochlea) < 0.3)
        True
    """
    registration = _register(post_ct, pre_ct, centre, start)
    if registration is None or registration.agreement < _SAME_EAR:
        raise Refusal("The Pre-CT does not register to this ear; give a thin-slice CT of the same patient.")
    return registration


def _register(scan: Volume, other: Volume, centre: np.ndarray, start: np.ndarray) -> Registration | None:
    """None if the volumes hardly overlap, or if the search ran away from its start."""
    box = Grid.around(centre, _BOX, _SPACING_MM)
    wide = Grid.around(centre, tuple(n + 2 * _MARGIN for n in _BOX), _SPACING_MM)
    fixed, moving = _resample(scan, box), _resample(other, wide.moved(start))
    inner = (slice(_MARGIN, -_MARGIN),) * 3
    if np.isfinite(fixed + moving[inner]).mean() < _MIN_OVERLAP:
        return None
    try:
        step = _maximise_information(Volume(fixed, box.affine), Volume(moving, wide.affine))
    except RuntimeError:  # how ITK reports a flat image, or a search that left the overlap
        return None
    if np.linalg.norm(transform(step, box.corners) - box.corners, axis=1).mean() > _MAX_MOVE_MM:
        return None
    return Registration(start @ step, _agreement(fixed, _resample(other, box.moved(start @ step))))


def _resample(volume: Volume, grid: Grid) -> np.ndarray:
    """HU on `grid`, and NaN outside the field. Unlike `resampling`, this needs no torch."""
    block = volume.crop(grid.corners, _SPACING_MM)
    hu = grey_scale(volume.array).to_hu(block.array).clip(AIR_HU, _BONE_HU)
    sigma = np.sqrt(np.maximum((_SPACING_MM / block.grid.spacing_mm) ** 2 - 1, 0)) / 2
    to_index = np.linalg.inv(block.affine) @ grid.affine
    smooth = ndimage.gaussian_filter(hu.T, sigma)
    return ndimage.affine_transform(smooth, to_index, output_shape=grid.shape[::-1], order=1, cval=np.nan).T


def _maximise_information(fixed: Volume, moving: Volume) -> np.ndarray:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.REGULAR)
    method.SetMetricSamplingPercentagePerLevel([0.5, 0.12], seed=1)
    method.SetMetricFixedMask(_field(fixed))
    method.SetMetricMovingMask(_field(moving))
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(1.0, 0.01, 100, 0.6, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([3, 1])
    method.SetSmoothingSigmasPerLevel([1.5, 0.0])
    centre = fixed.grid.centre
    rigid = sitk.Euler3DTransform(centre.tolist())
    method.SetInitialTransform(rigid)
    method.Execute(*(to_sitk(Volume(np.nan_to_num(volume.array), volume.affine)) for volume in (fixed, moving)))
    rotation = np.reshape(rigid.GetMatrix(), (3, 3))
    return affine(rotation, centre + rigid.GetTranslation() - rotation @ centre)


def _field(volume: Volume) -> sitk.Image:
    return to_sitk(Volume(np.isfinite(volume.array).astype(np.uint8), volume.affine))


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    shared = np.isfinite(first + second)
    if shared.mean() < _MIN_OVERLAP:
        return 0.0

    def blur(hu: np.ndarray, sigma_mm: float) -> np.ndarray:
        total, weight = (ndimage.gaussian_filter(np.where(shared, x, 0.0), sigma_mm / _SPACING_MM) for x in (hu, 1.0))
        return total[shared] / weight[shared]

    fine, coarse = _DETAIL_MM
    return float(np.nan_to_num(np.corrcoef([blur(hu, fine) - blur(hu, coarse) for hu in (first, second)])[0, 1]))
