"""What ITK gets wrong in NRRD and MetaImage files without an error, put right from their headers.

It makes up axes for a file that has none. Older releases also mirror a NRRD file in LAS space,
and accept a truncated MetaImage.
"""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from cochlearct.errors import Refusal
from cochlearct.geometry import affine
from cochlearct.reading.limits import DAMAGED, UNORIENTED

_MAX_HEADER_BYTES = 1 << 20
_SIGNS_TO_LPS = {
    "left-posterior-superior|lpst?|scanner-xyz|3d-right-handed|": (1, 1, 1),  # ITK names no space for four axes
    "right-anterior-superior|rast?": (-1, -1, 1),
    "left-anterior-superior|last?": (1, -1, 1),
}


def nrrd_affine(path: Path) -> np.ndarray:
    fields, _ = _fields(path, b":", last_key="")
    space = fields.get("space", "").lower().replace(" ", "-").removesuffix("-time")
    signs = next((signs for names, signs in _SIGNS_TO_LPS.items() if re.fullmatch(names, space)), None)
    axes = _vectors(fields.get("space directions", ""))[:3]
    if signs is None or np.shape(axes) != (3, 3):
        raise Refusal(UNORIENTED)
    origin = _vectors(fields.get("space origin", "(0,0,0)"))[0]
    return affine(np.diag(signs)) @ affine(np.transpose(axes), origin)


def check_metaimage(path: Path, voxel_bytes: int) -> None:
    fields, header_bytes = _fields(path, b"=", last_key="elementdatafile")
    if not {"transformmatrix", "orientation", "rotation"} & set(fields):
        raise Refusal(UNORIENTED)
    name = fields.get("elementdatafile", "")
    if name.upper().startswith("LIST") or "%" in name:  # a file for each slice
        return
    data, start = (path, header_bytes) if name.upper() == "LOCAL" else (path.parent / name, 0)
    is_compressed = fields.get("compresseddata", "").lower() == "true"
    needed = int(fields.get("compresseddatasize", 0)) if is_compressed else voxel_bytes
    if not data.is_file() or data.stat().st_size - start < needed:
        raise Refusal(DAMAGED)


def _fields(path: Path, separator: bytes, last_key: str) -> tuple[dict[str, str], int]:
    """The header's values by lower-case key, and its length in bytes."""
    fields = {}
    with path.open("rb") as file:
        while line := file.readline(_MAX_HEADER_BYTES):
            key, _, value = (each.decode(errors="replace").strip() for each in line.partition(separator))
            fields[key.lower()] = value
            if key.lower() == last_key:
                break
        return fields, file.tell()


def _vectors(text: str) -> list[list[float]]:
    return [[float(number) for number in vector.split(",")[:3]] for vector in re.findall(r"\((.*?)\)", text)]
