"""The output folder. While it holds a result.json, every result file in it is whole and from that run."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from cochlearct.errors import Refusal
from cochlearct.writing import names
from cochlearct.writing.volumes import is_marked_synthetic

_STAGING_PREFIX = ".cochlearct-partial-"


def check_folder(folder: Path) -> None:
    """Refuse a folder that results cannot be written to, or only by overwriting someone's file. Creates nothing."""
    from cochlearct.itk import file_name

    file_name(folder.absolute())
    with _refusing_disk_errors(folder):
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.is_symlink() or each.exists())
        TemporaryDirectory(prefix=_STAGING_PREFIX, dir=nearest).cleanup()
        for path in _results_in(folder):
            if not _is_ours(path):
                raise Refusal(f"{path} was not written by CochlearCT and would be lost; choose another output folder.")


def check_inputs(folder: Path, inputs: list[Path]) -> None:
    """Refuse an input that is one of the folder's results, such as corrected points saved in place."""
    results = [path.resolve() for path in _results_in(folder)]
    for path in inputs:
        if path.resolve() in results:
            raise Refusal(
                f"{path} would be replaced by this run; save it under another name, or choose another folder."
            )


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write a run into. Only once that has succeeded do its files replace the last run's."""
    check_folder(folder)
    with _refusing_disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=_STAGING_PREFIX, dir=folder) as staging:
            yield Path(staging)
            new = _results_in(Path(staging))
            for path in new:
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            for path in _results_in(folder):
                path.unlink()
            for path in reversed(new):
                path.replace(folder / path.name)


def set_aside(folder: Path, *, scan: Path) -> Path | None:
    """After a refusal, move an earlier run into a subfolder, lest it pass for this scan's. Returns that subfolder."""
    with _refusing_disk_errors(folder):
        earlier = _results_in(folder)
        if not earlier or scan.resolve() in [path.resolve() for path in earlier]:
            return None
        target = next(path for path in (folder / f"earlier-run-{n}" for n in count(1)) if not path.exists())
        target.mkdir()
        for path in earlier:
            path.replace(target / path.name)
    return target


def _results_in(folder: Path) -> list[Path]:
    return [folder / name for name in names.ALL if (folder / name).exists()]


def _is_ours(path: Path) -> bool:
    """Only a synthetic volume is ever replaced, and that is never an input."""
    if not path.is_file():
        return False
    if path.suffix == ".nrrd":
        return is_marked_synthetic(path)
    if path.name != names.RESULT:
        return True
    try:
        return {"format", "content", "ears"} <= set(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        return False


@contextmanager
def _refusing_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"Results cannot be written to {folder} ({error.strerror}); choose a writable folder with room to spare."
        ) from None
