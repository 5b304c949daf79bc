"""A synthetic Pre-CT as a series of CT images that belongs to another series' patient, study and frame of reference."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydicom import Dataset
from pydicom.dataset import FileDataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid
from pydicom.valuerep import format_number_as_ds

import cochlearct
from cochlearct.geometry import transform
from cochlearct.reading.dicom.files import quiet_pydicom
from cochlearct.volume import Volume
from cochlearct.writing.staging import flush

IMAGE_TYPE = ["DERIVED", "SECONDARY", "AXIAL", "SYNTHETIC"]
WARNING = "SYNTHETIC image: a neural network's estimate of this ear without its implant. Not a scan. Not for diagnosis."
_SERIES_NUMBER_OFFSET = {"right": 9000, "left": 9500}
_PATIENT_GROUPS = (0x0010, 0x0012)  # the second says whether, and for which trial, the patient was de-identified
_ALWAYS_PRESENT = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "PatientPosition", "PositionReferenceIndicator"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_ALSO_COPIED = ("SpecificCharacterSet", "StudyInstanceUID", "StudyDescription", "FrameOfReferenceUID")


def write_series(volume: Volume, source: Dataset, folder: Path, *, side: str, model: str) -> None:
    """One file for each k, in a new folder. `source` is the header of a slice that the volume was made from."""
    stored, rescale = _stored(volume.array)
    folder.mkdir()
    with quiet_pydicom():
        meta = FileMetaDataset()
        meta.FileMetaInformationGroupLength, meta.FileMetaInformationVersion = 0, b"\0\1"
        meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID = CTImageStorage, ExplicitVRLittleEndian
        meta.ImplementationClassUID = generate_uid(entropy_srcs=["CochlearCT"])
        image = FileDataset("", {}, preamble=bytes(128), file_meta=meta, is_implicit_VR=False)
        _inherit(source, image)
        _set(image, _series(source, side, model) | _planes(volume) | rescale)
        for k, plane in enumerate(stored):
            image.SOPInstanceUID = meta.MediaStorageSOPInstanceUID = generate_uid(None)
            image.InstanceNumber = k + 1
            image.ImagePositionPatient = _decimals(transform(volume.affine, (0, 0, k)))
            image.add_new("PixelData", "OW", plane.tobytes())
            path = folder / f"IM{k + 1:04d}.dcm"
            image.save_as(path)
            flush(path)


def _set(dataset: Dataset, values: dict[str, Any]) -> None:
    for keyword, value in values.items():
        setattr(dataset, keyword, value)


def _inherit(source: Dataset, image: Dataset) -> None:
    """Only what is true of the patient and the study. Nothing of the acquisition, and no private element."""
    _set(image, dict.fromkeys(_ALWAYS_PRESENT) | {"FrameOfReferenceUID": generate_uid(None)})
    for keyword in (*_ALSO_COPIED, *_ALWAYS_PRESENT):
        if source.get(keyword):
            image.add(source[keyword])
    for group in _PATIENT_GROUPS:
        image.update({element.tag: element for element in source.group_dataset(group) if element.tag.element})


def _series(source: Dataset, side: str, model: str) -> dict[str, Any]:
    now, related = datetime.now(), Dataset()
    _set(related, {keyword: source.get(keyword) for keyword in ("StudyInstanceUID", "SeriesInstanceUID")})
    related.PurposeOfReferenceCodeSequence = []
    name = model.encode("ascii", "replace").decode()[:200]
    return {
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "ImageType": IMAGE_TYPE,
        "SeriesInstanceUID": generate_uid(None),
        "SeriesNumber": _SERIES_NUMBER_OFFSET[side] + int(source.get("SeriesNumber") or 0) % 500,
        "SeriesDescription": f"SYNTHETIC Pre-CT, {side} ear, not for diagnosis",
        "RelatedSeriesSequence": [related],
        "DerivationDescription": f"{WARNING} Made by the model {name}.",
        "ImageComments": WARNING,
        "Laterality": side[0].upper(),
        "BodyPartExamined": "EAR",
        "KVP": None,
        "AcquisitionNumber": None,
        "BurnedInAnnotation": "NO",
        "Manufacturer": "CochlearCT",
        "SoftwareVersions": cochlearct.__version__,
        "RescaleType": source.get("RescaleType") or ("HU" if source.get("Modality") == "CT" else "US"),
        **dict.fromkeys(("SeriesDate", "ContentDate"), f"{now:%Y%m%d}"),
        **dict.fromkeys(("SeriesTime", "ContentTime"), f"{now:%H%M%S}"),
    }


def _planes(volume: Volume) -> dict[str, Any]:
    spacing_mm = volume.grid.spacing_mm
    low, high = np.percentile(volume.array, [0.5, 99.9])
    return {
        "ImageOrientationPatient": _decimals((volume.affine[:3, :2] / spacing_mm[:2]).T),
        "PixelSpacing": _decimals(spacing_mm[1::-1]),  # the spacing between rows comes first
        "SliceThickness": _decimals(spacing_mm[2]),
        "Rows": volume.array.shape[1],
        "Columns": volume.array.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "WindowCenter": _decimals((low + high) / 2),
        "WindowWidth": _decimals(max(high - low, 1)),
    }


def _stored(values: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """Whole grey values where 16 bits hold them and they are fine enough; otherwise the range is spread over those."""
    low, high = float(values.min()), float(values.max())
    is_plain = low >= -32767 and high <= 32767 and not 0 < high - low < 1000
    slope, intercept = _decimals((1, 0) if is_plain else ((high - low) / 64000 or 1, (low + high) / 2))
    stored = np.rint((values.astype(float) - float(intercept)) / float(slope)).astype("<i2")
    return stored, {"RescaleSlope": slope, "RescaleIntercept": intercept}


def _decimals(values: ArrayLike) -> list[str]:
    """DICOM allows a number 16 characters."""
    return [format_number_as_ds(float(f"{value:.9g}")) for value in np.ravel(values)]
