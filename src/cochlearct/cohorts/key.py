"""The key from row ids to sources. No other output holds a path or a subject's name."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path

from cochlearct.cohorts.sources import Source
from cochlearct.errors import Refusal
from cochlearct.reading.spreadsheet import numbered_rows
from cochlearct.reading.text import read_text

COLUMNS = ("scan", "subject", "row", "path", "first_file", "series", "pre_ct", "identity", "stamp")
_ID = re.compile(r"scan-(\d+)")

Key = dict[str, dict[str, object]]
"""Rows by id. Those of scans that have left the cohort stay, so that no id is given twice."""


def read_key(path: Path) -> Key:
    (_, header), *rows = numbered_rows(read_text(path, "key", path.stat().st_size), "key")
    entries = [{name: cell for name, cell in zip(header, cells) if name in COLUMNS} for _, cells in rows]
    is_whole = all(_ID.fullmatch(entry.get("scan", "")) and entry.get("stamp") for entry in entries)
    key: Key = {entry.get("scan", ""): dict(entry) for entry in entries}
    if not set(COLUMNS) <= set(header) or not is_whole or len(key) < len(entries):
        raise Refusal(f"{path} is not a key as CochlearCT wrote it; restore it, or choose another output folder.")
    return key


def assign(sources: list[Source], earlier: Key, taken: list[str]) -> tuple[dict[str, Source], Key]:
    """Sources by id, and the new key. A scan keeps its id if it has changed, or if it has moved unchanged."""
    by_identity = {entry["identity"]: name for name, entry in earlier.items()}
    here = {source.identity for source in sources}
    vanished = {entry["stamp"]: name for name, entry in earlier.items() if entry["identity"] not in here}
    used = (int(found[1]) for name in (*earlier, *taken) if (found := _ID.fullmatch(name)))
    numbers = count(max(used, default=0) + 1)
    named = {
        by_identity.get(each.identity) or vanished.pop(each.stamp, None) or f"scan-{next(numbers):04d}": each
        for each in sources
    }
    key = earlier | {name: _entry(name, source) for name, source in named.items()}
    return {name: named[name] for name in sorted(named, key=lambda name: (len(name), name))}, key


def _entry(name: str, source: Source) -> dict[str, object]:
    case = source.case
    listed = {"subject": case.subject, "row": case.row, "series": case.series, "pre_ct": case.pre_ct} if case else {}
    first_file = source.parts[0].path if source.parts else None
    found = {"path": source.path, "first_file": first_file, "identity": source.identity, "stamp": source.stamp}
    return {"scan": name, **listed, **found}
