"""The files of an export, on disk or in a zip, and how to speak of one without naming the patient."""

from __future__ import annotations

import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import pydicom

from cochlearct.errors import Refusal
from cochlearct.reading.limits import DAMAGED

PREAMBLE_BYTES = 132  # with the "DICM" that ends it
# Some scanners put the patient's name or a date in each file's name.
_ANONYMOUS_NAME = re.compile(r"(ct|i|im|img|image|slice)?[-_]?\d{1,5}(\.dcm|\.ima)?", re.IGNORECASE)
# A file without the preamble starts with a low tag of group 2 or 8, then its type or a short length.
_BARE_START = re.compile(rb"[\x02\x08]\x00[\x00-\x16]\x00(UL|OB|CS|DA|TM|UI|[\x02-\x80]\x00\x00\x00)")


@dataclass(frozen=True, eq=False)
class File:
    label: str
    open: Callable[[], IO[bytes]]
    is_named_dicom: bool = False

    @property
    def damaged(self) -> str:
        return f"The DICOM file {self.label} is truncated or damaged; copy or export the series again."


@contextmanager
def files_of(path: Path) -> Iterator[list[File]]:
    """Every file at or under a path. A DICOMDIR stands for its folder, since its own list is often stale."""
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        paths = _walk(path if path.is_dir() else path.parent)
        yield _labelled([(each.name, partial(_open, each)) for each in paths])
    elif path.suffix.lower() == ".zip":
        with _archive(path) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
            yield _labelled([(Path(name).name, partial(archive.open, name)) for name in names])
    else:
        yield [File("that was given", partial(_open, path))]


def looks_like_dicom(stream: IO[bytes]) -> bool:
    start = stream.read(PREAMBLE_BYTES)
    stream.seek(0)
    return start[PREAMBLE_BYTES - 4 :] == b"DICM" or bool(_BARE_START.match(start))


@contextmanager
def quiet_pydicom() -> Iterator[None]:
    """pydicom's complaints about a header quote its values, which may identify the patient."""
    with warnings.catch_warnings(), pydicom.config.disable_value_validation():
        warnings.simplefilter("ignore")
        yield


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _walk(folder: Path) -> list[Path]:
    os.scandir(folder).close()  # os.walk passes over a folder that it may not read, which is right only below the top
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path for path in paths if path.is_file())


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise Refusal(DAMAGED) from None
    if any(member.flag_bits & 1 for member in archive.infolist()):
        archive.close()
        raise Refusal("The zip is protected by a password; unpack it and give the folder.")
    return archive


def _labelled(entries: list[tuple[str, Callable[[], IO[bytes]]]]) -> list[File]:
    return [
        File(
            name if _ANONYMOUS_NAME.fullmatch(name) else f"number {number} in order of name",
            opener,
            name.lower().endswith((".dcm", ".ima")) and not name.startswith("."),  # macOS leaves ._NAME beside NAME
        )
        for number, (name, opener) in enumerate(entries, 1)
    ]
