"""A patient's frequency table and disabled contacts, as an audiologist saves or types them."""

from __future__ import annotations

import re
from os import PathLike

from cochlearct.electrodes.catalogue import MOST_CONTACTS
from cochlearct.electrodes.result import Band
from cochlearct.errors import Refusal
from cochlearct.reading.spreadsheet import numbered_rows
from cochlearct.reading.text import read_text

_WHAT = "frequency table"
_MOST_BYTES = 100_000
_RANGE_HZ = (20, 20_000)
_HEADINGS = (r"contact|electrode|label|^el?\b", r"low|min|from|^lf\b", r"high|upper|max|^to\b|^[uh]f\b")
_OFF = {"", "-", "–", "off", "disabled", "deactivated", "inactive", "x", "n/a", "na"}
_LAYOUT = "give a row for each contact with its E-number, low Hz and high Hz"


def read_table(path: str | PathLike[str]) -> dict[int, Band]:
    return parse_table(read_table_text(path))


def read_table_text(path: str | PathLike[str]) -> str:
    return read_text(path, _WHAT, _MOST_BYTES)


def parse_table(text: str) -> dict[int, Band]:
    """Bands by E-number. A contact whose edges are blank or `off` is left out, which disables it.

    Example:
        >>> parse_table("Electrode;Low (Hz);High (Hz)\\nE2;187,5;313\\nE1;off;")
        {2: (187.5, 313.0)}
    """
    rows, columns = numbered_rows(text, _WHAT), [0, 1, 2]
    if not any(re.fullmatch(r"[\d.,]+", cell) for cell in rows[0][1]) and _number(rows[0][1][0]) is None:
        columns = _columns(rows.pop(0)[1])
    elif any(any(cells[3:]) for _, cells in rows):
        raise Refusal(f"The {_WHAT} has more than three columns and no headings; head them contact, low and high.")
    table, seen = {}, set()
    for row, cells in rows:
        label, low, high = (cells[column] if column < len(cells) else "" for column in columns)
        number = _number(label)
        if number is None or number in seen:
            raise Refusal(f"Row {row} of the {_WHAT} {'repeats a' if number else 'names no'} contact; {_LAYOUT}.")
        seen.add(number)
        if not {low.lower(), high.lower()} <= _OFF:
            table[number] = _band(low, high, row)
    if not table:
        raise Refusal(f"The {_WHAT} holds no band; {_LAYOUT}.")
    return table


def parse_numbers(text: str) -> tuple[int, ...]:
    """E-numbers from a list with ranges.

    Example:
        >>> parse_numbers("E1, 3-5")
        (1, 3, 4, 5)
    """
    numbers: set[int] = set()
    if text.strip().lower() == "none":
        return ()
    for item in re.findall(r"[^\s,;]+", re.sub(r"\s*[-–]\s*", "-", re.sub(r"(?i)\be\s+", "E", text))):
        ends = [_number(end) or 0 for end in item.split("-", 1)]
        if not all(ends):
            raise Refusal(f"{item[:20]!r} is not a contact; list E-numbers from 1 to {MOST_CONTACTS}, as 1,2,10-12.")
        numbers.update(range(min(ends), max(ends) + 1))
    return tuple(sorted(numbers))


def _number(label: str) -> int | None:
    match = re.fullmatch(r"(?i)(?:el?|electrode)?\s*(\d{1,3})(?:[.,]0*)?", label)
    return int(match[1]) if match and 1 <= int(match[1]) <= MOST_CONTACTS else None


def _columns(headings: list[str]) -> list[int]:
    """A channel's number is not its contact's, and a default or suggested band is not the patient's."""
    found = [[n for n, cell in enumerate(headings) if re.search(words, cell.lower())] for words in _HEADINGS]
    if any(len(columns) != 1 for columns in found) or len({columns[0] for columns in found}) < 3:
        raise Refusal(f"The {_WHAT} needs one column each headed contact, low and high; rename its headings.")
    return [columns[0] for columns in found]


def _band(low: str, high: str, row: int) -> Band:
    try:
        band = _hz(low), _hz(high)
    except ValueError:
        raise Refusal(f"Row {row} of the {_WHAT} has an edge that is not a number; {_LAYOUT}.") from None
    if not _RANGE_HZ[0] <= band[0] < band[1] <= _RANGE_HZ[1]:
        raise Refusal(f"Row {row} of the {_WHAT} runs from {band[0]:g} to {band[1]:g} Hz; give low, then high, in Hz.")
    return band


def _hz(cell: str) -> float:
    """No edge lies below 20 Hz, so `1,063` and `1.063` are both thousands."""
    digits = re.sub(r"(?i)[\s']|hz", "", cell)
    return float(re.sub(r"^([1-9]|1\d)[.,](\d{3})(?!\d)", r"\1\2", digits).replace(",", "."))
