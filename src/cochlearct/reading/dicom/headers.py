"""What the headers say of each slice, in classic and in enhanced multi-frame files."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian

from cochlearct.errors import Refusal
from cochlearct.progress import Progress
from cochlearct.reading.dicom.files import PREAMBLE_BYTES, File, looks_like_dicom


@dataclass(frozen=True, order=True)
class Series:
    """The fields kept out of `repr` identify the patient: they only sort and group, and are never shown."""

    patient: tuple[str, str] = field(repr=False)
    date: str = field(repr=False)
    study: str = field(repr=False)
    number: int
    uid: str = field(repr=False)
    modality: str
    body_part: str


@dataclass(frozen=True, eq=False)
class Slice:
    file: File
    frame: int
    series: Series
    image_type: tuple[str, ...]
    kernel: str
    acquisition: int
    instance: int
    shape: tuple[int, int]
    position: np.ndarray
    axes: np.ndarray
    """Two rows: the step in LPS mm to the next column, and to the next row."""
    thickness_mm: float
    slope: float
    intercept: float


@dataclass
class Survey:
    slices: list[Slice] = field(default_factory=list)
    damaged: list[tuple[File, str]] = field(default_factory=list)
    """Each with its series' UID, or "" if that was lost too."""
    unplaced: set[str] = field(default_factory=set)
    """The modalities of images that have no position in the patient, such as screenshots."""


def survey(files: list[File], progress: Progress) -> Survey:
    """Read every header. Files that are not DICOM images are passed over."""
    found = Survey()
    for number, file in enumerate(files):
        progress(number / len(files), "Reading the DICOM headers")
        try:
            _add(file, found)
        except (PermissionError, MemoryError):
            raise
        except NotImplementedError:
            raise Refusal("The zip's compression method is not supported; unpack it and give the folder.") from None
        except Exception:  # pydicom, zipfile and zlib fail on broken bytes in many ways
            found.damaged.append((file, ""))
    return found


def _add(file: File, found: Survey) -> None:
    with file.open() as stream:
        if not looks_like_dicom(stream):
            if file.is_named_dicom and len(stream.read(PREAMBLE_BYTES)) < PREAMBLE_BYTES:
                found.damaged.append((file, ""))
            return
        header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        is_deflated = header.file_meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian  # then read whole
        has_pixels = is_deflated or bool(stream.read(1))
    if has_pixels and "Rows" in header:
        slices = _slices(file, header)
        found.slices += slices
        if not slices:
            found.unplaced.add(_text(header, "Modality"))
    elif not header or _is_image(header):
        uid_is_whole = max(header.keys(), default=0) > Tag("SeriesInstanceUID")
        found.damaged.append((file, _text(header, "SeriesInstanceUID") if uid_is_whole else ""))


def _is_image(header: Dataset) -> bool:
    kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID") or ""
    return "Image Storage" in UID(kind).name


def _slices(file: File, header: Dataset) -> list[Slice]:
    own_groups = header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
    if header.get("SamplesPerPixel", 1) != 1 or len(own_groups) != int(header.get("NumberOfFrames") or 1):
        return []  # in colour, or frames whose direction of stacking, and so handedness, is unknown
    series = _series(header)
    shared = [*_macros(header.get("SharedFunctionalGroupsSequence") or []), header]
    slices = (_slice(file, frame, series, [*_macros([own]), *shared]) for frame, own in enumerate(own_groups))
    return [each for each in slices if each]


def _macros(groups: list[Dataset]) -> list[Dataset]:
    return [macro.value[0] for group in groups for macro in group if _is_standard_sequence(macro)]


def _is_standard_sequence(element: pydicom.DataElement) -> bool:
    return element.VR == "SQ" and not element.tag.is_private and not element.is_empty


def _series(header: Dataset) -> Series:
    return Series(
        patient=(_text(header, "PatientID"), _text(header, "PatientName")),
        date=_text(header, "StudyDate"),
        study=_text(header, "StudyInstanceUID"),
        number=int(header.get("SeriesNumber") or 0),
        uid=_text(header, "SeriesInstanceUID"),
        modality=_text(header, "Modality"),
        body_part=_text(header, "BodyPartExamined"),
    )


def _slice(file: File, frame: int, series: Series, layers: list[Dataset]) -> Slice | None:
    """`layers` holds the frame's own values, then those it shares, then the file's."""

    def value(keyword: str, default: Any = None) -> Any:
        values = (layer.get(keyword) for layer in layers)
        return next((each for each in values if each is not None and each != ""), default)

    position, cosines, pixel_mm = (
        np.array(value(keyword, ()), float)
        for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    )
    if (position.size, cosines.size, pixel_mm.size) != (3, 6, 2):
        return None
    axes = cosines.reshape(2, 3) * pixel_mm[::-1, None]  # the spacing between rows is given first
    if not np.isfinite([position, *axes]).all() or not np.cross(*axes).any():
        return None
    return Slice(
        file=file,
        frame=frame,
        series=series,
        image_type=tuple(np.atleast_1d(value("FrameType") or value("ImageType", ())).tolist()),
        kernel=str(value("ConvolutionKernel", "")),
        acquisition=int(value("AcquisitionNumber", 0)),
        instance=int(value("InstanceNumber", 0)),
        shape=(int(value("Rows")), int(value("Columns"))),
        position=position,
        axes=axes,
        thickness_mm=float(value("SliceThickness", 0)),
        slope=float(value("RescaleSlope") or 1),
        intercept=float(value("RescaleIntercept", 0)),
    )


def _text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "")
