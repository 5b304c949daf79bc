"""Every scan under a folder: each volume file, and each DICOM study once, however its files are spread."""

from __future__ import annotations

import os
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from pydicom import Dataset
from pydicom.filereader import read_partial
from pydicom.tag import BaseTag, Tag
from pydicom.uid import MediaStorageDirectoryStorage

from cochlearct.cohorts import names
from cochlearct.cohorts.sources import Part, Source, digest, open_bytes, size_and_time
from cochlearct.errors import Refusal
from cochlearct.progress import Progress
from cochlearct.reading import is_volume_file
from cochlearct.reading.dicom.files import PREAMBLE_BYTES, File, files_of, looks_like_dicom, quiet_pydicom
from cochlearct.writing import names as result_names
from cochlearct.writing.staging import STAGING
from cochlearct.writing.volumes import is_marked_synthetic

_STUDY = ("PatientID", "PatientName", "StudyInstanceUID")
_SCANNER = ("Manufacturer", "ManufacturerModelName")
_TAGS = [int(Tag(keyword)) for keyword in (*_STUDY, *_SCANNER, "ImageType")]
_LAST_TAG = max(_TAGS)
_PACKED = "The zip holds volume files or other zips, which are not read in place; unpack it."


def discover(root: Path, output: Path, progress: Progress) -> list[Source]:
    """In order of path. What may be a scan and cannot be read is listed too, so that nothing is passed over unseen."""
    paths = list(_walk(root, {os.path.realpath(output / name) for name in (names.BY_SCAN, names.UNLISTED)}))
    sources, studies = [], _Studies()
    with quiet_pydicom():
        for number, path in enumerate(paths):
            progress(number / len(paths), "Looking for scans")
            if os.path.isdir(path):
                sources.append(Source.at(path))
            elif _is_volume(path):
                is_ours = path.name in result_names.ALL and is_marked_synthetic(path)
                sources += [] if is_ours else [Source.at(path)]
            elif path.suffix.lower() == ".zip":
                sources += _add_zip(path, studies)
            else:
                named = path.suffix.lower() in (".dcm", ".ima")
                studies.add(Part(str(path)), File("", partial(open_bytes, str(path)), named))
    return sorted([*sources, *studies.sources()], key=lambda source: (source.path, source.parts[:1]))


def _walk(root: Path, seen: set[str]) -> Iterator[Path]:
    """Files, and folders that may not be read. Links are followed, and what two of them lead to comes once."""
    waiting = [root]
    while waiting:
        path = waiting.pop()
        real = os.path.realpath(path)
        if real in seen or path.name.startswith((STAGING, "._")):  # macOS leaves ._NAME beside NAME
            continue
        seen.add(real)
        try:
            if path.is_dir():
                waiting += sorted(path.iterdir(), reverse=True)
            elif path.is_file() or (path.is_symlink() and _is_volume(path)):
                yield path
        except OSError:
            yield path


def _is_volume(path: Path) -> bool:
    """An .img is a NIfTI header's data or a DICOM slice, and a .seg.nrrd is a segmentation."""
    return is_volume_file(path) and not path.name.lower().endswith((".img", ".img.gz", ".seg.nrrd"))


def _add_zip(path: Path, studies: _Studies) -> list[Source]:
    """Returns the zip itself if something in it cannot be reached."""
    try:
        with files_of(path) as files:
            for member, file in enumerate(files):
                studies.add(Part(str(path), member), file)
        with zipfile.ZipFile(path) as archive:
            packed = [Path(name) for name in archive.namelist() if Path(name).name not in result_names.ALL]
    except (Refusal, OSError):
        return [Source.at(path)]
    holds_more = any(_is_volume(name) or name.suffix.lower() == ".zip" for name in packed)
    return [Source.at(path, obstacle=_PACKED)] if holds_more else []


@dataclass
class _Study:
    parts: list[Part] = field(default_factory=list)
    scanners: Counter[str] = field(default_factory=Counter)

    def source(self, key: object) -> Source:
        paths = sorted({part.path for part in self.parts})
        stamp = digest(
            key, len(self.parts), sorted(size_and_time(Path(each)) for each in paths if os.path.isfile(each))
        )
        scanner = max(self.scanners, key=self.scanners.__getitem__, default=None)
        return Source(Path(os.path.commonpath(paths)), digest(key), stamp, tuple(self.parts), scanner or None)


class _Studies:
    """DICOM files by study. A place is the folder or the zip that a file lies in."""

    def __init__(self) -> None:
        self._studies: dict[tuple[str, ...], _Study] = defaultdict(_Study)
        self._keys_by_place: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._damaged_by_place: dict[str, list[Part]] = defaultdict(list)

    def add(self, part: Part, file: File) -> None:
        place = os.path.dirname(part.path) if part.member is None else part.path
        try:
            header = _header(file)
            if header is None or "SYNTHETIC" in (header.get("ImageType") or ()):
                return
            key = tuple(str(header.get(keyword) or "") for keyword in _STUDY)
            scanner = " ".join(str(header.get(keyword) or "") for keyword in _SCANNER).strip()
        except Exception:  # pydicom, zipfile and zlib fail on broken bytes in many ways
            self._damaged_by_place[place].append(part)
            return
        key = key if key[-1] else (*key, place)  # without a study UID, only the place keeps two scans apart
        self._studies[key].parts.append(part)
        self._studies[key].scanners[scanner] += 1
        self._keys_by_place[place].add(key)

    def sources(self) -> list[Source]:
        """A damaged file belongs to the one study of its place. Where that is in doubt, it gets a row of its own."""
        for place, parts in self._damaged_by_place.items():
            keys = self._keys_by_place[place]
            self._studies[min(keys) if len(keys) == 1 else (place,)].parts += parts
        return [study.source(key) for key, study in self._studies.items()]


def _header(file: File) -> Dataset | None:
    """Just the start of the header, which takes a fraction of the time. None if the file belongs to no study."""
    passed = []

    def is_past(tag: BaseTag, *_: object) -> bool:
        passed.append(int(tag) > _LAST_TAG)
        return passed[-1]

    with file.open() as stream:
        if not looks_like_dicom(stream):
            if file.is_named_dicom and len(stream.read(PREAMBLE_BYTES)) < PREAMBLE_BYTES:
                raise EOFError
            return None
        header = read_partial(cast(BinaryIO, stream), is_past, force=True, specific_tags=_TAGS)
    if header.file_meta.get("MediaStorageSOPClassUID") == MediaStorageDirectoryStorage:
        return None
    if not any(passed):
        raise EOFError
    return header
