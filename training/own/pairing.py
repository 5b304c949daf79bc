"""Register one ear of a Pre-CT to its Post-CT by affine mutual information, and cut the pair."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from cochlearct.anatomy.fitting import find_pose, fit_shape
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.shape import Cochlea
from cochlearct.anatomy.view import View
from cochlearct.errors import Refusal
from cochlearct.filters import blur
from cochlearct.geometry import affine, transform
from cochlearct.intensity import GreyScale
from cochlearct.itk import to_sitk
from cochlearct.registration import register_pre_ct
from cochlearct.resampling import positions, resample_hu
from cochlearct.restoring.patch import cut_patch, patch_grid
from cochlearct.volume import Grid, Volume

SIZE = 112  # the paper's patch, and room to turn it
_MATCHED = Grid.around(np.zeros(3), (56,) * 3, 0.8)
_METAL_HU = 2800.0
_MOST_STRAIN = 0.05
_SHOWN_MM = 6.0


@dataclass(frozen=True, eq=False)
class ScannedEar:
    scan: Volume
    scale: GreyScale
    centre: np.ndarray
    to_atlas: np.ndarray


def rough_alignment(post: ScannedEar, pre: ScannedEar) -> np.ndarray:
    """From the Post-CT's points to the Pre-CT's, by the landmarks."""
    linear = pre.to_atlas[:3, :3].T @ post.to_atlas[:3, :3]
    return affine(linear, pre.centre - linear @ post.centre)


def register(post: ScannedEar, pre: ScannedEar) -> np.ndarray:
    """As `rough_alignment`, refined rigidly and then affinely. Refuses what does not look like the same ear."""
    if min(ear.scan.grid.depth_mm(ear.centre) for ear in (post, pre)) < _SHOWN_MM:
        raise Refusal("The edge of a scan cuts the cochlea.")
    rigid = register_pre_ct(post.scan, pre.scan, post.centre, rough_alignment(post, pre)).matrix
    from_box = affine(offset=post.centre)
    fixed, moving = (
        resample_hu(ear.scan, _MATCHED.moved(matrix @ from_box), ear.scale, fill=np.nan)
        for ear, matrix in ((post, np.eye(4)), (pre, rigid))
    )
    usable = (fixed + moving).isfinite() & (blur((fixed > _METAL_HU).float(), 1) < 0.05)
    images = (fixed.nan_to_num(), moving.nan_to_num(), usable.byte())
    step = _affine_by_information(*(to_sitk(Volume(image.numpy(), _MATCHED.affine)) for image in images))
    if np.abs(np.linalg.svd(step[:3, :3])[1] - 1).max() > _MOST_STRAIN or np.linalg.norm(step[:3, 3]) > 1:
        raise Refusal("The scans match only if one is stretched by over 5% or moved again; check their voxel sizes.")
    return rigid @ from_box @ step @ np.linalg.inv(from_box)


def _affine_by_information(fixed: sitk.Image, moving: sitk.Image, mask: sitk.Image) -> np.ndarray:
    found, search = sitk.AffineTransform(3), sitk.ImageRegistrationMethod()
    search.SetInitialTransform(found)
    search.SetMetricAsMattesMutualInformation(40)
    search.SetMetricFixedMask(mask)
    search.SetMetricSamplingStrategy(search.RANDOM)
    search.SetMetricSamplingPercentage(0.15, seed=1)
    search.SetSmoothingSigmasPerLevel([0.5])
    search.SetOptimizerAsRegularStepGradientDescent(0.05, 1e-4, 60, 0.6, 1e-9)
    search.SetOptimizerScales([np.ptp(_MATCHED.corners) ** 2 / 12] * 9 + [1.0] * 3)  # a unit of each moves voxels alike
    try:
        search.Execute(fixed, moving)
    except RuntimeError:
        raise Refusal("The scans overlap too little to be registered.") from None
    return affine(np.reshape(found.GetMatrix(), (3, 3)), found.GetTranslation())


def cut_pair(post: ScannedEar, pre: ScannedEar, matrix: np.ndarray) -> tuple[Volume, Volume]:
    """Both in HU on one grid. Where either scan ends, the target is the Post-CT itself, which teaches no change."""
    grid = patch_grid(post.scan.grid, post.centre, SIZE)
    after, before = cut_patch(post.scan, grid, post.scale), cut_patch(pre.scan, grid.moved(matrix), pre.scale)
    at = positions(grid).numpy()
    seen = (post.scan.grid.depth_mm(at) >= 0) & (pre.scan.grid.depth_mm(transform(matrix, at)) >= 0)
    arrays = after.numpy(), np.where(seen, before.numpy(), after.numpy())
    return Volume(arrays[0].round().astype(np.int16), grid.affine), Volume(
        arrays[1].round().astype(np.int16), grid.affine
    )


def fit_cochlea(image: Volume, start: np.ndarray) -> Cochlea:
    """The shape model's fit to a patch in HU, however poor; `start` is about the cochlear frame."""
    model = load_shape_model()
    view = View(image, GreyScale(), transform(start, model.mean.centre), image.grid)
    return fit_shape(model, view, find_pose(model, view, start)).cochlea(model)
