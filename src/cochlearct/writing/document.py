"""The contents of result.json."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike

from cochlearct import __version__
from cochlearct.anatomy.result import INFERRED, POINT_NAMES, AnalysedEar, Analysis
from cochlearct.landmarks import SIDES
from cochlearct.locating.result import Ear, Location
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.writing import names

FORMAT = 1
Result = Union[Location, Restoration, Analysis]


def parts(result: Result) -> tuple[Location | None, dict[str, RestoredEar], dict[str, AnalysedEar]]:
    if isinstance(result, Analysis):
        return result.restoration.location, result.restoration.ears, result.ears
    return (result.location, result.ears, {}) if isinstance(result, Restoration) else (result, {}, {})


def document(result: Result) -> dict[str, Any]:
    """Every key is always there; what was not computed is None."""
    location, restored, analysed = parts(result)
    restoration = result.restoration if isinstance(result, Analysis) else result
    located = location.ears if location else {}
    return {
        "format": FORMAT,
        "version": __version__,
        "coordinates": "LPS mm",
        "content": location.content if location else None,
        "probabilities": {name: _rounded(p, 4) for name, p in location.probabilities.items()} if location else None,
        "ears": {
            side: _located(located.get(side)) | _restored(restored.get(side), analysed.get(side))
            for side in SIDES
            if side in located or side in restored
        },
        "model": {
            "locate": location.model if location else None,
            "restore": restoration.model if isinstance(restoration, Restoration) else None,
            "anatomy": result.model if isinstance(result, Analysis) else None,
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


def _restored(ear: RestoredEar | None, analysed: AnalysedEar | None) -> dict[str, Any]:
    reasons = {"pre_ct": ear and ear.withheld, "anatomy": analysed and analysed.withheld}
    return {
        "implanted": None if ear is None or ear.implanted is None else bool(ear.implanted),
        "pre_ct": names.PRE_CT.format(side=ear.side) if ear and ear.pre_ct else None,
        "pre_ct_centre": _rounded(ear.centre, 3) if ear and ear.pre_ct else None,
        "anatomy": _anatomy(analysed) if analysed else None,
        "electrodes": None,
        "withheld": {name: reason for name, reason in reasons.items() if reason},
    }


def _anatomy(ear: AnalysedEar) -> dict[str, Any] | None:
    if ear.anatomy is None:
        return None
    cochlea = ear.anatomy.cochlea
    return {
        "segmentation": names.SEGMENTATION.format(side=ear.side),
        "meshes": {structure: name.format(side=ear.side) for structure, name in names.MESHES.items()},
        "source": ear.anatomy.source,
        "score": _rounded(ear.anatomy.score, 3),
        "held_by_points": ear.anatomy.held,
        **{name: _rounded(cochlea.point(name), 3) for name in POINT_NAMES},
        "modiolar_axis": _rounded(cochlea.axis, 6),
        "cochlear_frame": _rounded(cochlea.frame, 6),
        **{name: _rounded(value, 2) for name, value in asdict(ear.anatomy.measures).items()},
        "to_pre_ct": None if ear.to_pre_ct is None else _rounded(ear.to_pre_ct, 8),
        "note": INFERRED,
    }


def _rounded(values: ArrayLike, decimals: int) -> Any:
    return np.asarray(values, float).round(decimals).tolist()
