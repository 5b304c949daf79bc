"""The contents of result.json."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike

from cochlearct import __version__
from cochlearct.anatomy.result import INFERRED, POINT_NAMES, AnalysedEar, Analysis
from cochlearct.landmarks import LANDMARKS, SIDES
from cochlearct.locating.result import Ear, Location
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.writing import names
from cochlearct.writing.electrodes import electrodes_entry, prediction_entry

FORMAT = 1
Result = Union[Location, Restoration, Analysis]


def parts(result: Result) -> tuple[Location | None, dict[str, RestoredEar], dict[str, AnalysedEar]]:
    if isinstance(result, Analysis):
        return result.restoration.location, result.restoration.ears, result.ears
    return (result.location, result.ears, {}) if isinstance(result, Restoration) else (result, {}, {})


def document(result: Result) -> dict[str, Any]:
    """Every key is always there; what was not computed is None."""
    location, restored, analysed = parts(result)
    located, probabilities = (location.ears, location.probabilities) if location else ({}, None)
    return {
        "format": FORMAT,
        "version": __version__,
        "coordinates": "LPS mm",
        "content": location.content if location else None,
        "probabilities": {name: _rounded(p, 4) for name, p in probabilities.items()} if probabilities else None,
        "ears": {
            side: _located(located.get(side)) | _restored(restored.get(side), analysed.get(side))
            for side in SIDES
            if side in located or side in restored
        },
        "model": model_names(result),
        "report": names.REPORT if isinstance(result, Analysis) else None,
        "device": result.device,
        "notes": list(result.notes),
    }


def model_names(result: Result) -> dict[str, str | None]:
    location, _, analysed = parts(result)
    restoration = result.restoration if isinstance(result, Analysis) else result
    return {
        "locate": location.model if location else None,
        "restore": restoration.model if isinstance(restoration, Restoration) else None,
        "anatomy": result.model if isinstance(result, Analysis) else None,
        "contacts": next((ear.electrodes.model for ear in analysed.values() if ear.electrodes), None),
    }


def _located(ear: Ear | None) -> dict[str, Any]:
    return {
        "landmarks": {name: _rounded(ear.landmarks.get(name), 3) for name in LANDMARKS} if ear else None,
        "extrapolated": list(ear.extrapolated) if ear else None,
        "confidence": _rounded(ear.confidence, 4) if ear else None,
        "to_atlas": _rounded(ear.to_atlas, 8) if ear else None,
        "residual_mm": _rounded(ear.residual_mm, 3) if ear else None,
    }


def _restored(ear: RestoredEar | None, analysed: AnalysedEar | None) -> dict[str, Any]:
    electrodes, predictions = (analysed.electrodes, analysed.predictions) if analysed else (None, ())
    reasons = {
        "pre_ct": ear and ear.withheld,
        "anatomy": analysed and analysed.withheld,
        "electrodes": electrodes and electrodes.withheld,
    }
    return {
        "implanted": None if ear is None or ear.implanted is None else bool(ear.implanted),
        "pre_ct": names.PRE_CT.format(side=ear.side) if ear and ear.pre_ct else None,
        "pre_ct_centre": _rounded(ear.centre, 3) if ear and ear.pre_ct else None,
        "anatomy": _anatomy(analysed) if analysed else None,
        "electrodes": electrodes_entry(electrodes) if electrodes else None,
        "predictions": [prediction_entry(each) for each in predictions] or None,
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
        "to_pre_ct": _rounded(ear.to_pre_ct, 8),
        "note": INFERRED,
    }


def _rounded(values: ArrayLike | None, decimals: int) -> Any:
    return None if values is None else np.asarray(values, float).round(decimals).tolist()
