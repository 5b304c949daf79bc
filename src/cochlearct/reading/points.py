"""The round window, base and apex, from a Slicer markups file."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np

from cochlearct.anatomy.result import POINT_NAMES, Points
from cochlearct.errors import Refusal

_MOST_BYTES = 1_000_000
_TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_TO_MM = {"mm": 1.0, "um": 0.001}


def read_points(path: str | Path, *, hold: bool = False) -> Points:
    """Points labelled `round_window`, `base` and `apex`, in any order and case, with spaces or dashes for `_`."""
    try:
        file = Path(path).expanduser()
        if file.stat().st_size > _MOST_BYTES:
            raise Refusal("The points file is over 1 MB, too large for three points; give a Slicer .mrk.json file.")
        found = [
            (
                re.sub(r"[\s_-]+", "_", point["label"].strip().lower()),
                np.multiply(point["position"], _to_lps_mm(markup)),
            )
            for markup in json.loads(file.read_bytes())["markups"]
            for point in markup["controlPoints"]
            if point.get("positionStatus", "defined") == "defined"
        ]
    except OSError as error:
        raise Refusal(f"The points file cannot be opened ({error.strerror}); check its path.") from None
    except Refusal:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Refusal("The points file is not a Slicer point list; save it from Slicer as .mrk.json.") from None
    for name in POINT_NAMES:
        if (count := [label for label, _ in found].count(name)) != 1:
            raise Refusal(
                f"The points file has {count} points labelled {name!r}; it needs one each of {', '.join(POINT_NAMES)}."
            )
    return Points(**{label: point for label, point in found if label in POINT_NAMES}, hold=hold)


def _to_lps_mm(markup: dict) -> np.ndarray:
    units = markup.get("coordinateUnits", "mm")  # Slicer writes a name, or a code that starts with it
    return np.multiply(
        _TO_LPS[markup.get("coordinateSystem", "LPS")], _TO_MM[units if isinstance(units, str) else units[0]]
    )
