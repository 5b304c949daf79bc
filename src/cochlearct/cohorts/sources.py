"""One scan of a cohort: where it lies, and how to tell that it is the same one, unchanged, in a later run."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, NamedTuple

from cochlearct.errors import Refusal
from cochlearct.progress import silent
from cochlearct.reading import read_with_notes
from cochlearct.reading.cases import Case
from cochlearct.reading.dicom import read_files
from cochlearct.reading.dicom.files import File, files_of
from cochlearct.volume import Volume

_SAMPLE_BYTES = 16_384
_DATA_FILE = re.compile(rb"^(?:data ?file:|ElementDataFile *=) *(.*?)\s*$", re.MULTILINE)


class Part(NamedTuple):
    """A DICOM file on disk, or with `member` that file of a zip, counted as `files_of` does."""

    path: str
    member: int | None = None


@dataclass(frozen=True, repr=False)  # nearly every field may name the patient
class Source:
    path: Path
    identity: str
    """A digest that stays the same when the scan changes."""
    stamp: str
    """A digest that stays the same when the scan is moved, and not when it changes."""
    parts: tuple[Part, ...] = ()
    """The files of a DICOM study, which may share `path` with others."""
    scanner: str | None = None
    case: Case | None = None
    obstacle: str | None = None
    """Why it cannot be read, where that is known already."""

    @classmethod
    def at(cls, path: Path, *, case: Case | None = None, obstacle: str | None = None) -> Source:
        series = case.series if case else None
        identity, stamp = digest(os.path.realpath(path), series), digest(stamp_of(path), series)
        return cls(path, identity, stamp, scanner=case.scanner if case else None, case=case, obstacle=obstacle)

    def read(self) -> tuple[Volume, tuple[str, ...]]:
        if self.obstacle:
            raise Refusal(self.obstacle)
        if not self.parts:
            return read_with_notes(self.path, series=self.case.series if self.case else None)
        try:
            return _read_study(self.parts)
        except OSError as error:
            raise Refusal(f"A file of the study cannot be opened ({error.strerror}); check its permissions.") from None


def _read_study(parts: tuple[Part, ...]) -> tuple[Volume, tuple[str, ...]]:
    zips = {path: _opened(path, size_and_time(Path(path))) for path, member in parts if member is not None}
    files = [
        File(f"number {number} of the study", partial(open_bytes, path), True) if at is None else zips[path][0][at]
        for number, (path, at) in enumerate(parts, 1)
    ]
    volume, notes = read_files(files, None, silent)
    return read_with_notes(volume)[0], notes


@lru_cache(maxsize=1)
def _opened(path: str, _version: object) -> tuple[list[File], ExitStack]:
    """A zip stays open for its next study, since listing it for each would take time as the square of their number."""
    keeper = ExitStack()
    return keeper.enter_context(files_of(Path(path))), keeper


def open_bytes(path: str) -> IO[bytes]:
    return open(path, "rb")


def digest(*values: object) -> str:
    """Starts with a letter, so that no spreadsheet takes it for a number."""
    return "k" + hashlib.sha256(ascii(values).encode()).hexdigest()[:24]


def stamp_of(path: Path) -> str:
    """Sizes, times and a few samples of the content, since reading a whole archive again would take too long."""
    with suppress(OSError):
        if files := sorted(((*size_and_time(file), file) for file in _files(path)), reverse=True):
            return digest([file[:2] for file in files], [_samples(file, size) for size, _, file in files[:2]])
    return digest(os.path.realpath(path))  # reading it will say what is wrong


def size_and_time(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _files(path: Path) -> list[Path]:
    """Those that reading the path may open."""
    if path.name.upper() == "DICOMDIR":
        path = path.parent
    if path.is_dir():
        others = list(path.rglob("*"))
    elif path.suffix.lower() in (".nhdr", ".mhd"):
        others = [path.parent / os.fsdecode(name) for name in _DATA_FILE.findall(_samples(path, 0))]
    else:
        pair = (".hdr", ".img", ".img.gz", ".HDR", ".IMG", ".IMG.GZ")
        others = [path.with_suffix(ending) for ending in pair if path.suffix in pair]
    return [file for file in {path, *others} if file.is_file()]


def _samples(file: Path, size: int) -> bytes:
    with file.open("rb") as stream:
        starts = range(0, size + 1, size // 4 + 1)
        return b"".join(stream.read(_SAMPLE_BYTES) for _ in map(stream.seek, starts))
