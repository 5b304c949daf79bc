"""Points from a Slicer markups file: the round window, base and apex, or an array's contacts."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np

from cochlearct.anatomy.result import POINT_NAMES, Points
from cochlearct.errors import Refusal
from cochlearct.reading.text import read_bytes

_MOST_BYTES = 1_000_000
_TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_TO_MM = {"mm": 1.0, "um": 0.001}


def read_markups(path: str | Path) -> list[tuple[str, np.ndarray]]:
    """Each placed point's label, in lower case with `_` for spaces and dashes, and its position in LPS mm."""
    content = read_bytes(path, "points file", _MOST_BYTES)
    try:
        return [
            (
                re.sub(r"[\s_-]+", "_", point["label"].strip().lower()),
                np.reshape(point["position"], 3) * _to_lps_mm(markup),
            )
            for markup in json.loads(content)["markups"]
            for point in markup["controlPoints"]
            if point.get("positionStatus", "defined") == "defined"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Refusal("The points file is not a Slicer point list; save it from Slicer as .mrk.json.") from None


def read_points(path: str | Path, *, hold: bool = False) -> Points:
    """Points labelled `round_window`, `base` and `apex`, in any order and case, with spaces or dashes for `_`."""
    found = read_markups(path)
    for name in POINT_NAMES:
        if (count := [label for label, _ in found].count(name)) != 1:
            raise Refusal(
                f"The points file has {count} points labelled {name!r}; it needs one each of {', '.join(POINT_NAMES)}."
            )
    return Points(**{label: point for label, point in found if label in POINT_NAMES}, hold=hold)


def read_contacts(path: str | Path) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The contacts, tip first, and the point labelled `entry` or `cochleostomy`; None for either if there is none.

    Slicer appends a new point to its list, so where every label is a number (`E5`, `#5`), the numbers give the order.
    """
    found = read_markups(path)
    entries = [point for label, point in found if label in ("entry", "entry_point", "cochleostomy")]
    contacts = [(label, point) for label, point in found if not any(point is entry for entry in entries)]
    if not found or len(entries) > 1 or any(label in POINT_NAMES for label, _ in contacts):
        raise Refusal("The contacts file must hold contacts, tip first, and at most one entry; check that it is right.")
    positions = np.array([point for _, point in contacts])
    numbers = [int(match[1]) for label, _ in contacts if (match := re.fullmatch(r"[e#]?_?(\d{1,3})", label))]
    if len(set(numbers)) == len(contacts) > 2:
        positions = positions[np.argsort(numbers)[:: -1 if np.median(np.diff(numbers)) < 0 else 1]]
    return positions if contacts else None, entries[0] if entries else None


def _to_lps_mm(markup: dict) -> np.ndarray:
    units = markup.get("coordinateUnits", "mm")  # Slicer writes a name, or a code that starts with it
    return np.multiply(
        _TO_LPS[markup.get("coordinateSystem", "LPS")], _TO_MM[units if isinstance(units, str) else units[0]]
    )
