"""A scan under a non-linear transform. Slicer only samples the transform; the slow resampling is the worker's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.volume import Volume


@dataclass(frozen=True, eq=False)
class WarpedVolume:
    """Stored voxels, and the regular grid (`size`, `affine`, `slice_gap_mm`) to resample them on."""

    array: np.ndarray
    size: np.ndarray
    affine: np.ndarray
    slice_gap_mm: np.ndarray
    offsets: np.ndarray
    """On an even lattice that spans the grid, shaped (k, j, i, 3): the stored index minus the grid's own."""
    synthetic: bool


def straighten(scan: Volume | WarpedVolume) -> Volume:
    if isinstance(scan, Volume):
        return scan
    import SimpleITK as sitk

    field = sitk.GetImageFromArray(scan.offsets, isVector=True)
    field.SetSpacing(((scan.size - 1) / (np.array(field.GetSize()) - 1)).tolist())
    image = sitk.Resample(
        sitk.GetImageFromArray(scan.array),
        scan.size.tolist(),
        sitk.DisplacementFieldTransform(field),
        defaultPixelValue=float(scan.array.min()),
    )
    return Volume(sitk.GetArrayFromImage(image), scan.affine, scan.synthetic, scan.slice_gap_mm)
