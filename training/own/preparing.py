"""From a case list to the folder that `Cohort` reads. A case whose files have not changed is prepared once."""

from __future__ import annotations

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cochlearct.errors import Refusal
from cochlearct.reading.cases import Case, read_cases
from training.data.prepared import SPLITS
from training.evaluation.setting import table
from training.own.case import prepare_case
from training.own.cohort import ARRAYS, CHECK, INDEX, SET_ASIDE, Cohort, picture_name
from training.own.labels import read_landmarks
from training.own.splits import assign_splits

_log = logging.getLogger(__name__)


def _digest(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()[:12]


def _subject(case: Case) -> str:
    return _digest(case.subject.casefold())


def _key(case: Case, home: Path) -> str:
    paths = [path for path in (case.post_ct, case.pre_ct) if path]
    scans = [(str(path).removeprefix(str(home)), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    markups = {side: path.read_bytes() for side, path in sorted(case.landmarks.items())}
    return _digest(_subject(case), scans, markups, case.series, case.pre_series, case.sides, case.scanner)


def _row_check() -> Callable[[Case], None]:
    """What can be told without reading a scan."""
    owners: dict[tuple[Path, str | None], Case] = {}

    def check(case: Case) -> None:
        if not (case.pre_ct or case.landmarks):
            raise Refusal("it has neither pre_ct nor landmarks, so there is nothing to learn from")
        for side, markups in case.landmarks.items():
            read_landmarks(side, markups)
        for path, series in ((case.post_ct, case.series), (case.pre_ct, case.pre_series)):
            if path and _subject(owner := owners.setdefault((path.resolve(), series), case)) != _subject(case):
                raise Refusal(f"row {owner.row} gives one of its scans to another subject")

    return check


def _write(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".partial").write_text(json.dumps(content, indent=1))
    path.with_suffix(".partial").replace(path)


def prepare_cases(case_list: Path, folder: Path) -> str:
    """Gives a summary. If any row is bad, all such are named, and training goes on seeing what it saw before."""
    cases, faults = read_cases(case_list, check=_row_check()), []
    keys = {case.row: _key(case, case_list.absolute().parent) for case in cases}
    for number, case in enumerate(cases, 1):
        if not (done := folder / ARRAYS / f"{keys[case.row]}.json").exists():
            _log.info("Preparing row %d, case %d of %d", case.row, number, len(cases))
            try:
                _write(done, prepare_case(case, _subject(case), keys[case.row], folder))
            except Refusal as refusal:
                faults.append(f"row {case.row} ({str(refusal).rstrip('.')})")
    if faults:
        raise Refusal(f"The case list cannot be used; correct {', '.join(faults)}.")

    earlier = json.loads((folder / INDEX).read_text())["splits"] if (folder / INDEX).exists() else {}
    splits = assign_splits(map(_subject, cases), earlier | {_subject(case): case.split for case in cases if case.split})
    listed = [{"row": case.row, "key": keys[case.row], "subject": _subject(case)} for case in cases]
    _write(folder / INDEX, {"splits": splits, "cases": listed})
    _tidy(folder, {key: row for row, key in keys.items()})
    return _summary(folder, listed, splits)


def _tidy(folder: Path, rows: dict[str, int]) -> None:
    """Name each picture for its present row, and remove what belongs to no case of the list."""
    for path in list((folder / ARRAYS).iterdir()):
        if path.stem.partition("-")[0] not in rows:
            path.unlink()
    for path in [path for name in (CHECK, SET_ASIDE) for path in (folder / name).glob(picture_name("*", "*", "*"))]:
        *_, side, key = path.stem.split("-")
        path.replace(path.with_name(picture_name(rows[key], side, key))) if key in rows else path.unlink()


def _summary(folder: Path, listed: list[dict[str, Any]], splits: dict[str, str]) -> str:
    subjects = Counter(splits[subject] for subject in {case["subject"] for case in listed})
    files = {name: [Cohort(folder, name).files(kind) for kind in ("heads", "pairs")] for name in SPLITS}
    used = {path.stem for _heads, pairs in files.values() for path in pairs}
    aside = [
        f"Set aside, row {case['row']}, {side} ear: {fault or 'Its picture was taken out of check/.'}"
        for case in listed
        for side, fault in json.loads((folder / ARRAYS / f"{case['key']}.json").read_text()).items()
        if f"{case['key']}-{side}" not in used
    ]
    rows = [[name, subjects[name], *map(len, files[name])] for name in SPLITS]
    counts = table("Your scans", ["split", "subjects", "scans with landmarks", "pairs"], rows)
    return "\n".join(
        [counts, *aside, f"Look through {folder / CHECK}, and delete the picture of any pair that is wrong."]
    )
