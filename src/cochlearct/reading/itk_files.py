"""NRRD and MetaImage files, and images in memory, through SimpleITK."""

from __future__ import annotations

from math import prod
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from cochlearct.errors import Refusal
from cochlearct.itk import affine_of, file_name, from_sitk, is_synthetic
from cochlearct.reading import limits
from cochlearct.reading.text_headers import check_metaimage, nrrd_affine
from cochlearct.volume import Volume


def read_itk_file(path: Path, image_io: str) -> Volume:
    """Check the header, and only then read the voxels."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)  # left to itself, ITK does not know upper-case extensions
    reader.SetFileName(file_name(path))
    try:
        reader.ReadImageInformation()
        _check_header(reader, reader.GetNumberOfComponents())
        matrix = nrrd_affine(path) if image_io == "NrrdImageIO" else _metaimage_affine(path, reader)
        return Volume(from_sitk(reader.Execute(), copy=False).array, matrix)
    except RuntimeError as error:
        if "allocate memory" in str(error):
            raise MemoryError from None
        raise Refusal(limits.DAMAGED) from None


def _metaimage_affine(path: Path, reader: sitk.ImageFileReader) -> np.ndarray:
    check_metaimage(path, prod(reader.GetSize()) * sitk.Image(1, 1, reader.GetPixelID()).GetSizeOfPixelComponent())
    return affine_of(reader)


def read_image(image: sitk.Image) -> Volume:
    if not isinstance(image, sitk.Image):
        raise TypeError(f"A scan is a path, a SimpleITK.Image or a cochlearct.Volume, not {type(image).__name__}.")
    _check_header(image, image.GetNumberOfComponentsPerPixel())
    return from_sitk(image)


def _check_header(header: sitk.Image | sitk.ImageFileReader, components: int) -> None:
    if is_synthetic(header) or "SYNTHETIC" in _text(header, "0008|0008"):
        raise Refusal(limits.SYNTHETIC)
    if components != 1:
        raise Refusal(limits.NOT_GREY)
    modality = _text(header, "0008|0060") or _text(header, "Modality").removeprefix("MET_MOD_")
    if modality not in (*limits.CT_MODALITIES, "OTHER", "UNKNOWN"):
        raise Refusal(limits.not_ct(modality))
    limits.check_size(header.GetSize())
    limits.check_geometry(header.GetSize(), affine_of(header))


def _text(header: sitk.Image | sitk.ImageFileReader, key: str) -> str:
    return header.GetMetaData(key).strip() if header.HasMetaDataKey(key) else ""
