"""A slice's values, in the scanner's units."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.uid import UID, ImplicitVRLittleEndian

from cochlearct.errors import Refusal
from cochlearct.reading.dicom.files import File
from cochlearct.reading.dicom.headers import Slice

_LAYOUT = ("SamplesPerPixel", "NumberOfFrames", "Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit")
_NEEDED_TO_DECODE = {*_LAYOUT, "PixelRepresentation", "PixelData", "SOPClassUID", "SOPInstanceUID"}


class Decoder:
    """Keeps the last file it opened, which in a multi-frame series is the only one."""

    def __init__(self) -> None:
        self._file: File | None = None

    def __call__(self, image: Slice) -> np.ndarray:
        if image.file is not self._file:
            self._load(image.file)
        stored = self._frames[image.frame]
        if self._unused_bits:  # they may hold an overlay, or lack the sign
            stored = (stored << self._unused_bits) >> self._unused_bits
        if self._padding is not None:
            stored = _without_bright_padding(stored, self._padding)
        if image.slope.is_integer() and image.intercept.is_integer() and stored.itemsize <= 2:
            return _rescaled(stored, int(image.slope), int(image.intercept))
        return stored * image.slope + image.intercept

    def _load(self, file: File) -> None:
        try:
            with file.open() as stream:
                dataset = pydicom.dcmread(stream, force=True)
            self._unused_bits = dataset.BitsAllocated - (dataset.get("BitsStored") or dataset.BitsAllocated)
            self._padding = dataset.get("PixelPaddingValue")
            self._file, self._frames = file, _stored_frames(dataset, file)
        except (Refusal, PermissionError, MemoryError):
            raise
        except Exception:  # pydicom, zipfile and zlib fail on broken bytes in many ways
            raise Refusal(file.damaged) from None


def _rescaled(stored: np.ndarray, slope: int, intercept: int) -> np.ndarray:
    """As `int16` where no value can overflow it, which is much faster."""
    largest = max(-int(stored.min()), int(stored.max()), 1) * abs(slope) + abs(intercept)
    return stored.astype(np.int16 if largest < 2**15 else np.int64) * slope + intercept


def _stored_frames(dataset: Dataset, file: File) -> np.ndarray:
    syntax = UID(dataset.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian)
    shape = (int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns)
    dtype = np.dtype(f"{'i' if dataset.PixelRepresentation else 'u'}{dataset.BitsAllocated // 8}")
    data = dataset.PixelData  # absent if the file ends in the middle of compressed pixels
    if syntax.is_transfer_syntax and not syntax.is_compressed:
        # A view: `pixel_array` would copy a multi-frame file whole.
        ordered = dtype.newbyteorder("<" if syntax.is_little_endian else ">")
        return np.frombuffer(data, ordered, int(np.prod(shape))).reshape(shape)
    try:
        return _decompressed(dataset).astype(dtype, copy=False).reshape(shape)
    except RuntimeError:
        raise Refusal(
            f"The DICOM file {file.label} is damaged, or compressed in a way that cannot be decoded; "
            "export the series again without compression."
        ) from None


def _decompressed(dataset: Dataset) -> np.ndarray:
    """SimpleITK has the JPEG codecs that pydicom lacks, but reads only files and rescales every frame alike.

    So it is given a temporary copy with the pixels alone: no rescale, and no identity.
    """
    import SimpleITK as sitk

    from cochlearct.itk import shared_voxels

    for tag in list(dataset.keys()):
        if pydicom.datadict.keyword_for_tag(tag) not in _NEEDED_TO_DECODE:
            del dataset[tag]
    dataset.PhotometricInterpretation = "MONOCHROME2"
    with TemporaryDirectory() as folder:
        path = Path(folder, "pixels.dcm")
        dataset.save_as(path)
        return shared_voxels(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))


def _without_bright_padding(stored: np.ndarray, padding: int) -> np.ndarray:
    """Dark padding is harmless, but padding brighter than everything would pass for metal around the head."""
    value = np.array(padding).astype(stored.dtype)  # scanners mix up its signed and unsigned forms
    if stored[0, 0] == value and value == stored.max():
        return np.where(stored == value, stored.min(), stored)
    return stored
