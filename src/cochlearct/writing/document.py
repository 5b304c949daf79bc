"""The contents of result.json."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cochlearct import __version__
from cochlearct.landmarks import SIDES
from cochlearct.locating.result import Ear, Location
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.writing import names

FORMAT = 1


def parts(result: Location | Restoration) -> tuple[Location | None, dict[str, RestoredEar]]:
    return (result.location, result.ears) if isinstance(result, Restoration) else (result, {})


def document(result: Location | Restoration) -> dict[str, Any]:
    """Every key is always there; what was not computed is None."""
    location, restored = parts(result)
    located = location.ears if location else {}
    return {
        "format": FORMAT,
        "version": __version__,
        "coordinates": "LPS mm",
        "content": location.content if location else None,
        "probabilities": {name: _rounded(p, 4) for name, p in location.probabilities.items()} if location else None,
        "ears": {
            side: _located(located.get(side)) | _restored(restored.get(side))
            for side in SIDES
            if side in located or side in restored
        },
        "model": {
            "locate": location.model if location else None,
            "restore": result.model if isinstance(result, Restoration) else None,
        },
        "device": result.device,
        "notes": list(result.notes),
    }


def _located(ear: Ear | None) -> dict[str, Any]:
    return {
        "landmarks": {name: _rounded(point, 3) for name, point in ear.landmarks.items()} if ear else None,
        "extrapolated": list(ear.extrapolated) if ear else None,
        "confidence": _rounded(ear.confidence, 4) if ear else None,
        "to_atlas": _rounded(ear.to_atlas, 8) if ear else None,
        "residual_mm": _rounded(ear.residual_mm, 3) if ear else None,
    }


def _restored(ear: RestoredEar | None) -> dict[str, Any]:
    return {
        "implanted": None if ear is None or ear.implanted is None else bool(ear.implanted),
        "pre_ct": names.PRE_CT.format(side=ear.side) if ear and ear.pre_ct else None,
        "pre_ct_centre": _rounded(ear.centre, 3) if ear and ear.pre_ct else None,
        "anatomy": None,
        "electrodes": None,
        "withheld": {"pre_ct": ear.withheld} if ear and ear.withheld else {},
    }


def _rounded(values: ArrayLike, decimals: int) -> Any:
    return np.asarray(values, float).round(decimals).tolist()
