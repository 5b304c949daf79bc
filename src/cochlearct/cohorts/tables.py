"""A cohort's tables by scan, by ear and by contact, from each scan's result.json."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from cochlearct.anatomy.measures import Measures
from cochlearct.cohorts import names
from cochlearct.cohorts.result import CohortScan
from cochlearct.electrodes.result import ABSENT, FINDINGS, NOT_ASSESSED, PRESENT
from cochlearct.electrodes.tables import COLUMNS
from cochlearct.landmarks import COCHLEA, LANDMARKS, SIDES

Row = Mapping[str, Any]

_WHICH = ("scan", "subject", "case", "scanner", "split")
_AXES = ("l_mm", "p_mm", "s_mm")
_OF_THE_ANATOMY = ("source", "score", *(each.name for each in fields(Measures)))
_OF_THE_ARRAY = (
    *("array", "named_array", "contradiction", "arrays_that_fit", "maker", "numbers_withheld"),
    *("insertion_angle_deg", "insertion_depth_mm", "wrapping_factor", "entry_kind"),
)
_EAR_IN_A_SCAN = ("implanted", "array", "findings", "not_assessed", "withheld")
_SCAN_COLUMNS = (
    *(*_WHICH, "status", "reason", "content", "probability"),
    *(f"{side}_{name}" for side in SIDES for name in _EAR_IN_A_SCAN),
    *("voxels", "spacing_mm", "notes", "seconds", "folder"),
)
_EAR_COLUMNS = (
    *(*_WHICH, "side", "listed", "implanted", "confidence", "residual_mm", *(f"cochlea_{axis}" for axis in _AXES)),
    *(*_OF_THE_ANATOMY, *_OF_THE_ARRAY, "contacts", *FINDINGS, "withheld"),
)
_CONTACT_COLUMNS = (*_WHICH, "side", "array", "from_tip", *(column.key for column in COLUMNS), *_AXES)
# Where commas are decimal marks, a spreadsheet starts a new cell after a semicolon, inside quotes too.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@])")


def write_tables(scans: Sequence[CohortScan], folder: Path) -> None:
    write_csv(folder / names.SCANS, _SCAN_COLUMNS, map(_scan_row, scans))
    write_csv(folder / names.EARS, _EAR_COLUMNS, (_ear_row(*each) for each in _ears(scans)))
    write_csv(folder / names.CONTACTS, _CONTACT_COLUMNS, (row for each in _ears(scans) for row in _contact_rows(*each)))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """With the byte-order mark by which Excel knows UTF-8."""
    with path.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, list):
        value = " | ".join(value)
    return _FORMULA_START.sub(r"\1'", str(value)) if isinstance(value, (str, Path)) else value


def notes(scan: CohortScan, result: Row) -> list[str]:
    """The result's own, and where it speaks against the case list."""
    against = []
    for side in scan.sides:
        if side not in result["ears"]:
            against.append(f"The case list names the {side} ear, which is not in the results.")
        elif result["ears"][side]["implanted"] is False:
            against.append(f"The case list names the {side} ear, in which no implant was found.")
        elif contradiction := (result["ears"][side]["electrodes"] or {}).get("contradiction"):
            against.append(f"{side.capitalize()} ear: {contradiction}")
    return against + result["notes"]


def withheld(ear: Row) -> list[str]:
    """An ear with no implant lacks nothing by having no synthetic Pre-CT."""
    reasons = (why for what, why in ear["withheld"].items() if what != "pre_ct" or ear["implanted"] is not False)
    return list(dict.fromkeys(reasons))


def _which(scan: CohortScan) -> dict[str, Any]:
    return {"scan": scan.name, **scan.details}


def _scan_row(scan: CohortScan) -> Row:
    row, result, record = _which(scan) | {"status": scan.status, "reason": scan.reason}, scan.result(), scan.record()
    if result is None or record is None:
        return row
    for side, ear in result["ears"].items():
        values = (ear["electrodes"] or {}) | {"implanted": ear["implanted"], "withheld": withheld(ear)}
        row |= {f"{side}_{name}": values.get(name) for name in _EAR_IN_A_SCAN}
    return row | {
        "content": result["content"],
        "probability": (result["probabilities"] or {}).get(result["content"]),
        **{name: " x ".join(f"{value:g}" for value in record[name]) for name in ("voxels", "spacing_mm")},
        "notes": notes(scan, result),
        "seconds": record["seconds"],
        "folder": f"{names.BY_SCAN}/{scan.name}",
    }


def _ears(scans: Sequence[CohortScan]) -> Iterator[tuple[CohortScan, str, Row]]:
    for scan in scans:
        if result := scan.result():
            yield from ((scan, side, ear) for side, ear in result["ears"].items())


def _ear_row(scan: CohortScan, side: str, ear: Row) -> Row:
    anatomy, electrodes = ear["anatomy"] or {}, ear["electrodes"] or {}
    centre = (ear["landmarks"] or {}).get(LANDMARKS[COCHLEA]) or ()
    return {
        **ear,
        **_which(scan),
        "side": side,
        "listed": side in scan.sides if scan.sides else None,
        **{f"cochlea_{axis}": value for axis, value in zip(_AXES, centre)},
        **{name: anatomy.get(name) for name in _OF_THE_ANATOMY},
        **{name: electrodes.get(name) for name in _OF_THE_ARRAY},
        "contacts": len(electrodes.get("contacts") or ()) or None,
        **{name: _status(name, electrodes) for name in FINDINGS if electrodes},
        "withheld": withheld(ear),
    }


def _status(finding: str, electrodes: Row) -> str:
    if finding in electrodes["findings"]:
        return PRESENT
    return NOT_ASSESSED if finding in electrodes["not_assessed"] else ABSENT


def _contact_rows(scan: CohortScan, side: str, ear: Row) -> Iterator[Row]:
    electrodes = ear["electrodes"] or {}
    for number, contact in enumerate(electrodes.get("contacts") or (), 1):
        place = {"side": side, "array": electrodes["array"], "from_tip": number}
        yield contact | _which(scan) | place | dict(zip(_AXES, contact["position"]))
