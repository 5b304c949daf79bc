"""To and from SimpleITK, whose physical space is LPS millimetres too."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from cochlearct.errors import Refusal
from cochlearct.geometry import affine
from cochlearct.volume import Volume

SYNTHETIC_KEY = "synthetic"


def to_sitk(volume: Volume) -> sitk.Image:
    """A copy of the volume as an image. Sheared axes become a direction matrix that is not orthogonal."""
    spacing_mm = volume.grid.spacing_mm
    image = sitk.GetImageFromArray(volume.array, isVector=False)
    image.SetSpacing(spacing_mm.tolist())
    image.SetDirection((volume.affine[:3, :3] / spacing_mm).ravel().tolist())
    image.SetOrigin(volume.affine[:3, 3].astype(float).tolist())
    if volume.synthetic:
        image.SetMetaData(SYNTHETIC_KEY, "true")
    return image


def from_sitk(image: sitk.Image, *, copy: bool = True) -> Volume:
    """A 3D image as a volume. With `copy=False` they share their voxels, so the image must not be changed again."""
    array = sitk.GetArrayFromImage(image) if copy else shared_voxels(image)
    size = image.GetSize()
    if len(size) > 3 and set(size[3:]) == {1}:
        array = array.reshape(array.shape[len(size) - 3 :])
    return Volume(array, affine_of(image), is_synthetic(image))


def shared_voxels(image: sitk.Image) -> np.ndarray:
    """The image's own buffer, not a copy."""
    return np.asarray(_Voxels(image))


def affine_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    """The matrix from (i, j, k) to LPS mm of an image or a header with at least three axes."""
    direction = np.reshape(image.GetDirection(), (image.GetDimension(), -1))
    return affine(direction[:3, :3] * image.GetSpacing()[:3], image.GetOrigin()[:3])


def is_synthetic(image: sitk.Image | sitk.ImageFileReader) -> bool:
    return bool(image.HasMetaDataKey(SYNTHETIC_KEY) and image.GetMetaData(SYNTHETIC_KEY).strip() == "true")


def file_name(path: Path) -> str:
    """A path as SimpleITK takes it. Given one that is not Unicode, it would abort the process."""
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise Refusal("A file or folder name is not valid Unicode; rename it.") from None


class _Voxels:
    """An image's buffer for NumPy. Unlike SimpleITK's own view, it keeps the image alive."""

    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        view = sitk.GetArrayViewFromImage(image)
        self.__array_interface__ = {**view.__array_interface__, "data": (view.ctypes.data, False)}
