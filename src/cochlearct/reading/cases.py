"""The case list: a CSV of subjects and their scans, for `cochlearct batch` and for training.

Its cells may name patients, so a refusal gives row numbers and column names and never quotes one.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from cochlearct.errors import Refusal
from cochlearct.landmarks import SIDES
from cochlearct.reading.spreadsheet import numbered_rows
from cochlearct.reading.text import read_text

MAX_BYTES = 20_000_000
_REQUIRED = ("subject", "post_ct")
_OF_AN_EAR = ("array", "landmarks", "points")
COLUMNS = (
    *_REQUIRED,
    *("pre_ct", "side", "series", "pre_series", "scanner", "split", "case"),
    *(f"{prefix}{name}" for name in _OF_AN_EAR for prefix in ("", "left_", "right_")),
)
_HEADINGS = {
    **{name.replace("_", ""): name for name in COLUMNS},
    **{f"{name}{side}": f"{side}_{name}" for name in _OF_AN_EAR for side in SIDES},
    **{f"{side}markups": f"{side}_landmarks" for side in SIDES},
    "markups": "landmarks",
    "post": "post_ct",
    "scan": "post_ct",
    "pre": "pre_ct",
    "sides": "side",
    "ear": "side",
    "subjectid": "subject",
    "caselabel": "case",
    "label": "case",
}
_SIDE_WORDS = {"left": SIDES[:1], "l": SIDES[:1], "right": SIDES[1:], "r": SIDES[1:], "both": SIDES, "bilateral": SIDES}
_SPLITS = {"train": "train", "training": "train", "val": "validation", "validation": "validation"}
_SPLITS |= {"check": "check", "test": "check"}


@dataclass(frozen=True)
class Case:
    """One Post-CT. The fields kept out of `repr` may identify the patient. An empty cell is None."""

    row: int
    """As the spreadsheet numbers it."""
    subject: str = field(repr=False)
    """Spelt the same in every case of one subject."""
    post_ct: Path = field(repr=False)
    pre_ct: Path | None = field(repr=False)
    sides: tuple[str, ...]
    """The ears that the row is about; empty if it does not say."""
    arrays: dict[str, str]
    landmarks: dict[str, Path] = field(repr=False)
    """By side, a markups file of the seven landmarks."""
    points: dict[str, Path] = field(repr=False)
    """By side, a markups file of the round window, base and apex."""
    series: str | None = field(repr=False)
    pre_series: str | None = field(repr=False)
    scanner: str | None
    split: str | None
    """`train`, `validation` or `check`."""
    label: str | None
    """The `case` column: what the user wants this scan called in the outputs."""


def read_cases(path: str | os.PathLike[str], *, check: Callable[[Case], object] | None = None) -> list[Case]:
    """Every case, or a `Refusal` that names each bad row. `check` may raise a `Refusal` to add a rule of its own.

    Two rows that differ only in being about the left and the right ear of one scan make one case.

    Example:
        >>> [(case.row, case.sides) for case in read_cases("cases.csv")]  # doctest: +SKIP
        [(2, ('right',)), (3, ('left', 'right'))]
    """
    file = Path(path).expanduser().absolute()
    text = read_text(file, "case list", MAX_BYTES)
    if "\ufffd" in text or "\0" in text:
        raise Refusal("The case list is not UTF-8 text; save it from the spreadsheet as CSV UTF-8.")
    (_, headings), *rows = numbered_rows(text, "case list")
    columns, cases = _columns(headings), _Cases()
    faults: dict[str, list[str]] = {}
    for number, cells in rows:
        try:
            if any(cells[len(columns) :]):
                raise Refusal("it has more cells than the header")
            case = _case(number, {name: cell for name, cell in zip(columns, cells) if name and cell}, file.parent)
            if check:
                check(case)
            cases.add(case)
        except Refusal as fault:
            faults.setdefault(str(fault).rstrip("."), []).append(str(number))
    if faults:
        listed = (f"row{'s' * (len(numbers) > 1)} {', '.join(numbers)} ({fault})" for fault, numbers in faults.items())
        raise Refusal(f"The case list cannot be used; correct {', '.join(listed)}.")
    if not rows:
        raise Refusal("The case list has a header and no cases; add a row for each scan.")
    return list(cases.by_row.values())


def _columns(headings: list[str]) -> list[str | None]:
    """The user may add columns, but one that is nearly ours is refused, lest a typing slip drop a Pre-CT."""
    keys = [re.sub(r"[\W_]+", "", heading.casefold()) for heading in headings]
    columns = [_HEADINGS.get(key) for key in keys]
    absent = {name.replace("_", ""): name for name in COLUMNS if name not in columns}
    for number, (key, name) in enumerate(zip(keys, columns), 1):
        if name and name in columns[: number - 1]:
            raise Refusal(f"The case list has two {name} columns; remove one.")
        if not name and (near := get_close_matches(key, absent, 1, 0.8)):
            raise Refusal(f"Column {number} of the case list is nearly {absent[near[0]]}; name it so, or unlike it.")
    if missing := [name for name in _REQUIRED if name not in columns]:
        raise Refusal(f"The case list has no {' or '.join(missing)} column; name the columns in its first row.")
    return columns


def _case(number: int, cells: Mapping[str, str], folder: Path) -> Case:
    def path(column: str) -> Path:
        found = Path(os.path.abspath(folder / os.path.expanduser(cells[column].strip('"').replace("\\", "/"))))
        if not os.path.exists(found):
            raise Refusal(f"{column} does not exist")
        return found

    def series(column: str) -> str | None:  # a spreadsheet takes 3 and 3.2 for numbers
        return cells[column].replace(",", ".").removesuffix(".0") if column in cells else None

    for column in _REQUIRED:
        if column not in cells:
            raise Refusal(f"{column} is empty")
    if any("\n" in cell for cell in cells.values()):
        raise Refusal("a cell runs over several lines, as after an unclosed quote")
    split = cells.get("split", "").casefold()
    if split and split not in _SPLITS:
        raise Refusal("split is not train, validation or check")
    sides = _sides(cells)
    arrays, landmarks, points = (_columns_by_side(name, cells, sides) for name in _OF_AN_EAR)
    case = Case(
        row=number,
        subject=cells["subject"],
        post_ct=path("post_ct"),
        pre_ct=path("pre_ct") if "pre_ct" in cells else None,
        sides=sides,
        arrays={side: cells[column] for side, column in arrays.items()},
        landmarks={side: path(column) for side, column in landmarks.items()},
        points={side: path(column) for side, column in points.items()},
        series=series("series"),
        pre_series=series("pre_series"),
        scanner=cells.get("scanner"),
        split=_SPLITS.get(split),
        label=cells.get("case"),
    )
    if (case.pre_ct, case.pre_series) == (case.post_ct, case.series):
        raise Refusal("pre_ct and post_ct are the same scan")
    return case


def _sides(cells: Mapping[str, str]) -> tuple[str, ...]:
    with_array = {side for side in SIDES if f"{side}_array" in cells}
    words = [word for word in re.findall(r"\w+", cells.get("side", "").casefold()) if word != "and"]
    if not set(words) <= set(_SIDE_WORDS):
        raise Refusal("side is not left, right or both")
    named = {side for word in words for side in _SIDE_WORDS[word]} or with_array
    if not with_array <= named:
        raise Refusal("it gives an array for an ear that side leaves out")
    return tuple(side for side in SIDES if side in named)


def _columns_by_side(name: str, cells: Mapping[str, str], sides: tuple[str, ...]) -> dict[str, str]:
    """`left_array` is the left ear's, and plain `array` is that of the row's other ears."""
    own = {side: f"{side}_{name}" for side in SIDES if f"{side}_{name}" in cells}
    if name not in cells:
        return own
    if not sides or (len(sides) > 1 and name != "array"):
        raise Refusal(f"it does not say which ear {name} is for, so use side, or left_{name} and right_{name}")
    return dict.fromkeys(sides, name) | own


class _Cases:
    """The cases so far, and the rules between rows."""

    def __init__(self) -> None:
        self.by_row: dict[int, Case] = {}
        self._subjects: dict[str, str] = {}
        self._splits: dict[str, Case] = {}
        self._scans: dict[tuple[Path, str | None], int] = {}

    def add(self, case: Case) -> None:
        case = replace(case, subject=self._subjects.setdefault(case.subject.casefold(), case.subject))
        if case.split and (other := self._splits.setdefault(case.subject, case)).split != case.split:
            raise Refusal(f"row {other.row} puts the same subject in another split")
        row = self._scans.setdefault((case.post_ct.resolve(), case.series), case.row)
        self.by_row[row] = case if row == case.row else _both_ears(self.by_row[row], case)


def _both_ears(first: Case, second: Case) -> Case:
    shared = ("subject", "pre_ct", "pre_series", "scanner", "split", "label")
    if sorted(first.sides + second.sides) != list(SIDES) or not (first.sides and second.sides):
        raise Refusal(f"row {first.row} lists the same scan")
    if any(getattr(first, name) != getattr(second, name) for name in shared):
        raise Refusal(f"row {first.row} lists the same scan's other ear with different details")
    return replace(
        first,
        sides=SIDES,
        arrays=first.arrays | second.arrays,
        landmarks=first.landmarks | second.landmarks,
        points=first.points | second.points,
    )
