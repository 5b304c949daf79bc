"""A batch's output folder: its key, its tables and each scan's subfolder."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from cochlearct.cohorts import key, names
from cochlearct.cohorts.result import CohortScan
from cochlearct.cohorts.sheet import write_sheet
from cochlearct.cohorts.tables import write_csv, write_tables
from cochlearct.errors import Refusal
from cochlearct.writing.staging import arrive, check_writable, refusing_disk_errors

_TABLES = (names.CONTACTS, names.EARS, names.SHEET, names.SCANS)


def check_outputs(output: Path, key_file: Path, source: Path) -> None:
    """Refuse before the archive is searched. Only a folder that an earlier batch wrote has files replaced."""
    check_writable(output)
    check_writable(key_file.parent)
    tables = [output / name for name in _TABLES]
    if len({path.resolve() for path in (*tables, key_file, source)}) < len(tables) + 2:
        raise Refusal("The case list or the key has the name of another output; rename it, or choose another folder.")
    if key_file.exists():
        key.read_key(key_file)
    if not (output / names.BY_SCAN).is_dir():
        for path in (*tables, output / names.BY_SCAN):
            if path.exists():
                raise Refusal(f"{path} was not written by CochlearCT and would be lost; choose another output folder.")
    elif not key_file.exists():
        raise Refusal(
            f"The folder holds an earlier batch, but not its {names.KEY}; "
            "give that with --key, or choose another output folder."
        )


def write_key(rows: key.Key, path: Path) -> None:
    """For its owner's eyes only. It may lie on another disk than the staging folder."""
    partial = path.with_name(f".{path.name}.partial")
    with refusing_disk_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch(0o600)
            write_csv(partial, key.COLUMNS, rows.values())
            arrive(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def shelve_unlisted(output: Path, listed: Collection[str]) -> tuple[str, ...]:
    """Move the results of scans that have left the cohort out of it, and back if they return. Gives those now out."""
    current, shelf = output / names.BY_SCAN, output / names.UNLISTED
    current.mkdir(exist_ok=True)
    for folder in (*current.glob("scan-*"), *shelf.glob("scan-*")):
        home = current if folder.name in listed else shelf
        if not (home / folder.name).exists():
            home.mkdir(exist_ok=True)
            folder.rename(home / folder.name)
    return tuple(sorted(folder.name for folder in shelf.glob("scan-*")))


def publish(scans: Sequence[CohortScan], output: Path, staging: Path) -> None:
    """All are written before any is replaced, and scans.csv arrives last."""
    write_tables(scans, staging)
    write_sheet(scans, staging / names.SHEET)
    for name in _TABLES:
        arrive(staging / name, output / name)
