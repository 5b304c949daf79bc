"""The work on one scan, and the record that lets a later batch skip it."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import cochlearct
from cochlearct.cohorts import names
from cochlearct.cohorts.sources import Source, digest, stamp_of
from cochlearct.errors import Refusal
from cochlearct.landmarks import SIDES
from cochlearct.reading import read_with_notes
from cochlearct.reading.cases import Case
from cochlearct.reading.points import read_points
from cochlearct.writing import names as result_names
from cochlearct.writing import save, set_aside
from cochlearct.writing.staging import arrive, staging_in

_FILES_OF = {
    "locate": ("locator_model",),
    "restore": ("locator_model", "model"),
    "analyze": ("locator_model", "model", "contact_model", "catalogue"),
}


@dataclass(frozen=True, repr=False)
class Options:
    stage: str
    device: str
    files: dict[str, Path]
    """Models and the catalogue, by the keyword that the stage takes them under."""
    version: str = cochlearct.__version__

    @classmethod
    def checked(cls, stage: str, device: str, files: dict[str, Path]) -> Options:
        if stage not in _FILES_OF or device not in ("auto", "cpu", "cuda"):
            raise Refusal("There is no such stage or device; choose locate, restore or analyze, and auto, cpu or cuda.")
        for name, file in files.items():
            option = f"--{name.replace('_', '-')}"
            if name not in _FILES_OF[stage]:
                raise Refusal(f"The stage {stage} has no use for {option}; leave it out.")
            if not (os.path.isfile(file) and os.access(file, os.R_OK)):
                raise Refusal(f"The file of {option} cannot be opened; check its path.")
        keywords = {"locator_model": "model"} if stage == "locate" else {}
        return cls(stage, device, {keywords.get(name, name): file for name, file in files.items()})

    def run(self, scan: Any, **of_the_case: Any) -> Any:
        return getattr(cochlearct, self.stage)(scan, device=self.device, **self.files, **of_the_case)

    def fingerprint(self) -> str:
        """The device is left out, so that a batch begun on one can be finished on another."""
        shipped = {path.name: path for path in cochlearct.DATA.iterdir() if path.suffix in (".npz", ".json")}
        contents = sorted((name, sha256(path.read_bytes()).digest()) for name, path in (shipped | self.files).items())
        return digest(self.stage, self.version, contents)


@dataclass(frozen=True, repr=False)
class Task:
    name: str
    source: Source
    folder: Path
    options: Options
    fingerprint: str
    """Of everything that the results depend on."""


def fingerprint(source: Source, of_the_options: str) -> str:
    if (case := source.case) is None:
        return digest(source.stamp, of_the_options)
    files = sorted((name, stamp_of(path)) for name, path in {"pre": case.pre_ct, **case.points}.items() if path)
    return digest(source.stamp, of_the_options, files, case.pre_series, sorted(case.arrays.items()), case.label)


def rehearse(task: Task) -> None:
    """Refuse options that would fail on every scan, before any earlier result is given up for them."""
    _check_computer(task)
    task.options.run(cochlearct.SAMPLE_SCAN)


def analyse(task: Task) -> None:
    from cochlearct.cohorts.pictures import pictures

    _check_computer(task)
    start, case = time.perf_counter(), task.source.case
    volume, notes = task.source.read()
    keywords, pre_notes = _keywords(case) if case and task.options.stage == "analyze" else ({}, ())
    result = task.options.run(volume, **keywords)
    drawn = pictures(volume, result)
    try:
        save(
            replace(result, notes=(*notes, *pre_notes, *result.notes)),
            task.folder,
            label=(case and case.label) or task.name,
        )
        size = {"voxels": volume.array.shape[::-1], "spacing_mm": volume.grid.spacing_mm.round(3).tolist()}
        keep_record(task, drawn, {**size, "seconds": round(time.perf_counter() - start, 1)})
    except Refusal as refusal:  # the output folder's path may name a patient too
        raise Refusal(str(refusal).replace(str(task.folder), f"{names.BY_SCAN}/{task.name}")) from None


def keep_record(task: Task, drawn: dict[str, bytes], facts: dict[str, Any]) -> None:
    """The record arrives last, so a scan that was cut short is never taken for done."""
    with staging_in(task.folder) as staging:
        _remove_extras(task.folder)
        for side, picture in drawn.items():
            _put(picture, task.folder / names.PICTURE.format(side=side), staging)
        record = {"fingerprint": task.fingerprint, "results": _stamp_of_results(task.folder), **facts}
        _put(json.dumps(record).encode(), task.folder / names.RECORD, staging)


def is_done(task: Task) -> bool:
    """Whether the folder holds this very task's results, all of them."""
    try:
        record = json.loads((task.folder / names.RECORD).read_bytes())
        return (record["fingerprint"], record["results"]) == (task.fingerprint, _stamp_of_results(task.folder))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def disown(task: Task) -> None:
    """A scan that could not be analysed must not seem to have results."""
    _remove_extras(task.folder)
    set_aside(task.folder, scan=task.source.path)


def _check_computer(task: Task) -> None:
    if task.options.version != cochlearct.__version__:
        raise Refusal(f"A worker has CochlearCT {cochlearct.__version__}; install {task.options.version} on them all.")
    if not task.folder.parents[1].is_dir():
        raise Refusal("A worker cannot see the output folder; put it and the scans on a disk that all workers share.")


def _keywords(case: Case) -> tuple[dict[str, Any], tuple[str, ...]]:
    """For `analyze`, with the notes on reading the Pre-CT."""
    try:
        pre, notes = read_with_notes(case.pre_ct, series=case.pre_series) if case.pre_ct else (None, ())
    except Refusal as refusal:
        raise Refusal(f"Pre-CT: {refusal}") from None
    points = {side: read_points(file) for side, file in case.points.items()}
    return {"pre": pre, "arrays": case.arrays, "points": points}, tuple(f"Pre-CT: {note}" for note in notes)


def _put(content: bytes, path: Path, staging: Path) -> None:
    (staging / path.name).write_bytes(content)
    arrive(staging / path.name, path)


def _pictures_in(folder: Path) -> list[Path]:
    return [folder / names.PICTURE.format(side=side) for side in SIDES]


def _remove_extras(folder: Path) -> None:
    for path in (folder / names.RECORD, *_pictures_in(folder)):
        path.unlink(missing_ok=True)


def _stamp_of_results(folder: Path) -> str:
    """By name, so that a file which was opened and saved again is not taken for a lost one."""
    paths = [*(folder / name for name in result_names.ALL), *_pictures_in(folder)]
    return digest([path.name for path in paths if path.exists()], (folder / result_names.RESULT).read_bytes())
