"""A table as a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re

from cochlearct.errors import Refusal


def numbered_rows(text: str, what: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, numbered as the spreadsheet does. The header's commonest separator is the file's."""
    header = next((line for line in text.splitlines() if re.search(r"\w", line)), None)
    if header is None:
        raise Refusal(f"The {what} is empty; check that it is the right file.")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t", key=header.count), skipinitialspace=True)
    try:
        rows = [(number, [cell.strip() for cell in cells]) for number, cells in enumerate(reader, 1)]
    except csv.Error:
        raise Refusal(f"The {what} is not CSV at line {reader.line_num}; save it again as CSV UTF-8.") from None
    return [(number, cells) for number, cells in rows if any(cells)]
