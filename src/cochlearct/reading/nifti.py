"""NIfTI files, through NiBabel.

ITK would straighten a tilted scan's sheared axes, turn NaNs into water and fill a truncated file with zeros,
all without an error.
"""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import cast

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from cochlearct.errors import Refusal
from cochlearct.reading import limits
from cochlearct.reading.planes import collect
from cochlearct.volume import Volume

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(path: Path) -> Volume:
    try:
        image = nibabel.load(path)
        if not isinstance(image, nibabel.Nifti1Pair):  # Analyze, which shares the .hdr and .img extensions
            raise Refusal(limits.UNORIENTED)
        if image.get_data_dtype().kind not in "iuf":
            raise Refusal(limits.NOT_GREY)
        limits.check_size(image.shape)
        affine = _affine(image.header)
        limits.check_geometry(image.shape, affine)
        return Volume(_voxels(image), affine)
    except Refusal:
        raise
    except (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, KeyError, zlib.error):
        raise Refusal(limits.DAMAGED) from None


def _affine(header: nibabel.Nifti1Header) -> np.ndarray:
    """The sform, which alone can hold a tilt, or else the qform."""
    forms = [form for form, code in (header.get_sform(coded=True), header.get_qform(coded=True)) if code]
    if not forms:
        raise Refusal(limits.UNORIENTED)
    if np.linalg.det(forms[0]) * np.linalg.det(forms[-1]) < 0:
        raise Refusal("The file's sform and qform disagree on left and right; convert it again from the DICOM.")
    affine = np.eye(4)
    affine[:3] = _RAS_TO_LPS @ forms[0][:3] * _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    return affine


def _voxels(image: nibabel.Nifti1Pair) -> np.ndarray:
    stored = cast(ArrayProxy, image.dataobj)
    size, is_scaled = stored.shape[:3], (stored.slope, stored.inter) != (1, 0)
    with ImageOpener(stored.file_like) as file:
        proxy = ArrayProxy(file, (size, stored.dtype, stored.offset, stored.slope, stored.inter), mmap=False)
        planes = (proxy[..., k].T for k in range(size[2]))
        array = collect(planes, size[::-1], np.dtype(np.int16) if is_scaled else stored.dtype.newbyteorder("="))
        file.read(1)  # gzip verifies its checksum only at the end
    return array
