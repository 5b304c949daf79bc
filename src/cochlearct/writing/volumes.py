"""A volume as an NRRD file, which keeps both sheared axes and the mark of a synthetic image."""

from __future__ import annotations

import errno
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from cochlearct.errors import Refusal
from cochlearct.volume import Volume


def write_volume(volume: Volume, path: str | PathLike[str], header: Mapping[str, str] | None = None) -> None:
    """Write a compressed NRRD file. The header of a synthetic volume says `synthetic:=true`.

    Example:
        >>> write_volume(cochlearct.read("dicom/"), "head.nrrd")  # doctest: +SKIP
    """
    import SimpleITK as sitk

    from cochlearct.itk import file_name, to_sitk

    path = Path(path)
    if path.suffix.lower() != ".nrrd":
        raise Refusal(f"Volumes are written as NRRD, not as '{path.suffix}'; end the file's name with .nrrd.")
    image = to_sitk(volume)
    for key, value in (header or {}).items():
        image.SetMetaData(key, value)
    try:
        sitk.WriteImage(image, file_name(path), useCompression=True, imageIO="NrrdImageIO")
    except RuntimeError as error:
        raise OSError(errno.EIO, "the volume could not be written", str(path)) from error
    # ITK misses a disk that fills up during the last block. A whole gzip stream ends with its length.
    if not path.read_bytes().endswith((volume.array.nbytes % 2**32).to_bytes(4, "little")):
        raise OSError(errno.EIO, "the volume was cut short", str(path))


def is_marked_synthetic(path: Path) -> bool:
    import SimpleITK as sitk

    from cochlearct.itk import file_name, is_synthetic

    reader = sitk.ImageFileReader()
    reader.SetFileName(file_name(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        return False
    return is_synthetic(reader)
