"""The output folder. While it holds a result.json, every result file in it is whole and from that run."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from cochlearct.errors import Refusal
from cochlearct.writing import names
from cochlearct.writing.staging import check_writable, flush, refusing_disk_errors, staging_in
from cochlearct.writing.volumes import is_marked_synthetic


def check_folder(folder: Path) -> None:
    """Refuse a folder that results cannot be written to, or only by overwriting someone's file. Creates nothing."""
    from cochlearct.itk import file_name

    file_name(folder.absolute())
    check_writable(folder)
    with refusing_disk_errors(folder):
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
    with staging_in(folder) as staging:
        yield staging
        new, earlier, spare = _results_in(staging), _results_in(folder), staging / "earlier"
        for path in new:
            flush(path)
        # Many files cannot be swapped in one step, so a whole copy of the earlier run stands by until they all are.
        if earlier:
            spare.mkdir()
            for path in earlier:
                shutil.copyfile(path, spare / path.name)
            spare = spare.rename(_next_earlier_run(folder))
        for path in earlier:
            path.unlink()
        for path in reversed(new):
            path.replace(folder / path.name)
        if earlier:
            spare.rename(staging / "earlier")


def set_aside(folder: Path, *, scan: Path) -> Path | None:
    """After a refusal, move an earlier run into a subfolder, lest it pass for this scan's. Returns that subfolder."""
    with refusing_disk_errors(folder):
        earlier = _results_in(folder)
        if not earlier or scan.resolve() in [path.resolve() for path in earlier]:
            return None
        target = _next_earlier_run(folder)
        target.mkdir()
        for path in earlier:
            path.replace(target / path.name)
    return target


def _next_earlier_run(folder: Path) -> Path:
    return next(path for path in (folder / f"earlier-run-{n}" for n in count(1)) if not path.exists())


def _results_in(folder: Path) -> list[Path]:
    return [folder / name for name in names.ALL if (folder / name).exists()]


def _is_ours(path: Path) -> bool:
    """Only a synthetic volume is ever replaced, and that is never an input."""
    if not path.is_file():
        return False
    if path.suffix == ".nrrd":
        return is_marked_synthetic(path)
    if path.name == names.REPORT:
        return b'name="generator" content="CochlearCT"' in path.read_bytes()
    if path.name != names.RESULT:
        return True
    try:
        return {"format", "content", "ears"} <= set(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        return False
