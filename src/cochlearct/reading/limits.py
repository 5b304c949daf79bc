"""What any scan must satisfy, whatever form it came in."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from cochlearct.errors import Refusal
from cochlearct.volume import Volume
from cochlearct.watermark import is_watermarked

MAX_VOXELS = 2_000_000_000
MIN_SLICES = 8
MIN_VOXEL_MM = 0.01
MAX_PIXEL_MM = 4.0
MAX_SLICE_MM = 12.0
MAX_FIELD_MM = 2200.0
MAX_WIDTH_MM = 1100.0  # a body is long along one axis only
CT_MODALITIES = ("CT", "XA", "DX", "OT", "")  # cone-beam scanners use all of these for their volumes
_MIN_SQUARENESS = 0.5  # the determinant of the unit axes; the steepest gantry tilt, 30 degrees, gives 0.87

SYNTHETIC = "This is a synthetic Pre-CT, not a measured scan; give the scan that it was made from."
NOT_GREY = "The image holds colours or vectors, not one grey value a voxel; give the CT itself."
DAMAGED = "The file is truncated, damaged or missing its data file; copy or export it again."
UNORIENTED = (
    "The scan does not record its orientation in the patient, so left and right cannot be told; "
    "give the original DICOM, or export it again with its geometry."
)


def not_ct(modality: str) -> str:
    return f"The scan's modality is {modality}, not CT; give a CT or a cone-beam CT of the head."


def too_few_slices(count: int) -> str:
    return f"The scan has too few slices ({count}, where {MIN_SLICES} are needed); give the whole series."


def _by_axis(values: Sequence[float] | np.ndarray) -> str:
    return " x ".join(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values)


def check_size(size: Sequence[int]) -> None:
    """Refuse a scan by its voxel counts, in (i, j, k) order."""
    if prod(size[3:]) != 1:
        raise Refusal(f"The image is a sequence of {prod(size[3:])} volumes; save the one to analyse by itself.")
    slices = min(size[:3]) if len(size) >= 3 else 1
    if slices < MIN_SLICES:
        raise Refusal(too_few_slices(slices))
    if prod(size) > MAX_VOXELS:
        raise Refusal(
            f"The scan is too large ({_by_axis(size[:3])} voxels; the limit is {MAX_VOXELS:,}); crop it to the head."
        )


def check_geometry(size: Sequence[int], affine: np.ndarray) -> None:
    """Refuse voxel sizes and axes that no CT has."""
    if np.shape(affine) != (4, 4) or not np.isfinite(affine).all():
        raise Refusal("The scan's position is not a finite 4 x 4 matrix; export it again with its geometry.")
    spacing_mm = np.linalg.norm(affine[:3, :3], axis=0)
    finest, middle, coarsest = np.sort(spacing_mm)
    too_wide = (np.sort(spacing_mm * size[:3]) > (MAX_WIDTH_MM, MAX_WIDTH_MM, MAX_FIELD_MM)).any()
    if finest < MIN_VOXEL_MM or middle > MAX_PIXEL_MM or coarsest > MAX_SLICE_MM or too_wide:
        raise Refusal(
            f"The voxel size, {_by_axis(spacing_mm)} mm, is not plausible for a CT of {_by_axis(size[:3])} voxels; "
            "correct the spacing in the header, in millimetres."
        )
    if abs(np.linalg.det(affine[:3, :3] / spacing_mm)) < _MIN_SQUARENESS:
        raise Refusal("The scan's axes are more skewed than any gantry tilt; export it again with its geometry.")


def checked(volume: Volume) -> Volume:
    """The same volume, if it can be analysed."""
    array = volume.array
    if volume.synthetic or is_watermarked(array):
        raise Refusal(SYNTHETIC)
    if array.dtype.kind not in "iuf":
        raise Refusal(f"The voxels are of type {array.dtype}, not grey values; give the CT itself.")
    check_size(array.shape[::-1])
    if array.ndim != 3:
        raise Refusal(f"The array has {array.ndim} axes; give one with three, indexed [k, j, i].")
    check_geometry(array.shape[::-1], volume.affine)
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        count = sum(int((~np.isfinite(plane)).sum()) for plane in array)
        raise Refusal(f"The scan holds NaN or infinite values ({count:,}); export it again, or set them to air.")
    return volume
