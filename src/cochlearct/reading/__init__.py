"""Any scan that a user may give, as a `Volume`. Each form's reader, and its library, loads only when needed."""

from __future__ import annotations

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Union
from weakref import WeakSet

from cochlearct.errors import Refusal
from cochlearct.progress import Progress, silent
from cochlearct.reading.limits import checked
from cochlearct.volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

Scan = Union[str, PathLike[str], "sitk.Image", Volume]
"""A volume file, DICOM (a folder, a zip, a DICOMDIR or a multi-frame file), or an image in memory."""

_ITK_FORMATS = {".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}
_NIFTI_ENDINGS = (".nii", ".nii.gz", ".hdr", ".img", ".img.gz")
_passed: WeakSet[Volume] = WeakSet()
"""What one stage has checked and hands to the next. A user's own volume is never here, since its voxels may change."""


def read(scan: Scan, *, series: str | int | None = None) -> Volume:
    """Read a scan, or raise a `Refusal` that says why not. What `read_with_notes` would note is logged.

    Example:
        >>> import cochlearct
        >>> cochlearct.read(cochlearct.SAMPLE_SCAN).array.ndim
        3
    """
    volume, notes = read_with_notes(scan, series=series)
    for note in notes:
        logging.getLogger("cochlearct").warning(note)
    return scan if isinstance(scan, Volume) else replace(volume)


def read_with_notes(
    scan: Scan, *, series: str | int | None = None, progress: Progress = silent
) -> tuple[Volume, tuple[str, ...]]:
    """As `read`, with sentences for the user: which series was taken, and what was done to its slices."""
    if not isinstance(scan, (str, PathLike)):
        _expect_no_choice(series)
        return _pass(scan if isinstance(scan, Volume) else _from_image(scan)), ()
    try:
        volume, notes = _from_path(Path(scan).expanduser(), series, progress)
    except OSError as error:  # a path may name the patient, so no refusal quotes one
        raise Refusal(f"The scan cannot be opened ({error.strerror}); check its path and permissions.") from None
    except MemoryError:
        raise Refusal("The scan does not fit in this computer's memory; crop it to the head.") from None
    return _pass(volume), notes


def is_volume_file(path: Path) -> bool:
    """Whether the name is that of a NRRD, MetaImage or NIfTI file."""
    return path.name.lower().endswith((*_ITK_FORMATS, *_NIFTI_ENDINGS))


def _pass(volume: Volume) -> Volume:
    if volume not in _passed:
        volume = replace(checked(volume))
        _passed.add(volume)
    return volume


def _from_path(path: Path, series: str | int | None, progress: Progress) -> tuple[Volume, tuple[str, ...]]:
    progress(0, "Reading the scan")
    if not path.is_dir():
        path.open("rb").close()  # a file that is absent or forbidden is not a damaged one
    if path.is_file() and path.suffix.lower() in _ITK_FORMATS:
        from cochlearct.reading.itk_files import read_itk_file

        _expect_no_choice(series)
        return read_itk_file(path, _ITK_FORMATS[path.suffix.lower()]), ()
    if path.is_file() and path.name.lower().endswith(_NIFTI_ENDINGS):
        from cochlearct.reading.nifti import read_nifti

        _expect_no_choice(series)
        return read_nifti(path), ()
    from cochlearct.reading.dicom import read_dicom

    return read_dicom(path, None if series is None else str(series), progress)


def _from_image(image: sitk.Image) -> Volume:
    from cochlearct.reading.itk_files import read_image

    return read_image(image)


def _expect_no_choice(series: str | int | None) -> None:
    if series is not None:
        raise Refusal("A series was chosen, but the scan is a single volume, not DICOM; leave --series out.")
