"""From an ear whose anatomy has been tried to its electrodes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cochlearct.anatomy.result import AnalysedEar
from cochlearct.electrodes.catalogue import Catalogue
from cochlearct.electrodes.finding import pipeline as finding
from cochlearct.electrodes.given import Given
from cochlearct.electrodes.measuring import measure_electrodes
from cochlearct.electrodes.predicting import predict
from cochlearct.errors import Refusal
from cochlearct.intensity import GreyScale
from cochlearct.restoring.result import RestoredEar
from cochlearct.volume import Volume

_PICTURED_MM = 18.0
_FARTHEST_CONTACT_MM, _FARTHEST_ENTRY_MM = 40.0, 10.0  # from the cochlea's centre; the other ear is 50 to 80 away
_UNMOVED_MM = 0.01


def with_electrodes(
    ear: AnalysedEar,
    restored: RestoredEar,
    scan: Volume,
    scale: GreyScale,
    rough_pose: np.ndarray,
    *,
    given: Given,
    catalogue: Catalogue,
    device: str,
    model: str | Path | None,
) -> AnalysedEar:
    """Contacts for an ear that holds an implant or may, and predictions for one that does not."""
    cochlea = ear.anatomy.cochlea if ear.anatomy else None
    if restored.implanted is not None and not restored.implanted and given.contacts is None:
        predictions = predict(cochlea, catalogue) if cochlea else ()
        return replace(ear, predictions=predictions, image=scan.crop(restored.centre, _PICTURED_MM))
    _check_near(given, restored)
    found = finding.find_contacts(
        scan,
        scale,
        cochlea.frame if cochlea else rough_pose,
        known=[array.offsets_mm for array in catalogue.arrays],
        named=given.array.offsets_mm if given.array else None,
        device=device,
        model=model,
    )
    positions = found.positions
    options: dict[str, Any] = {
        "withheld": found.withheld,
        "count_sure": found.count_sure,
        "contradicts_named": found.contradicts_named,
    }
    if given.contacts is not None:
        positions, options = given.contacts, _corrections(given.contacts, found.positions)
    if given.entry is not None:
        options["edits"] = (*options.get("edits", ()), "The entry point was given by the user.")
    electrodes = measure_electrodes(
        positions,
        cochlea,
        ear.side,
        array=given.array.name if given.array else None,
        disabled=given.disabled,
        table=given.table,
        entry=given.entry,
        catalogue=catalogue,
        error_mm=found.error_mm,
        model=found.model,
        **options,
    )
    return replace(ear, electrodes=electrodes, image=scan.crop([restored.centre, *positions], _PICTURED_MM))


def _check_near(given: Given, ear: RestoredEar) -> None:
    for what, points, most_mm in (
        ("contacts", given.contacts, _FARTHEST_CONTACT_MM),
        ("entry point", given.entry, _FARTHEST_ENTRY_MM),
    ):
        away_mm = 0 if points is None else np.linalg.norm(points - ear.centre, axis=-1).max()
        if away_mm > most_mm:
            raise Refusal(
                f"The {ear.side} cochlea is {away_mm:.0f} mm from the {what} given; check the side and the scan."
            )


def _corrections(contacts: np.ndarray, found: np.ndarray) -> dict[str, Any]:
    """Which of the user's contacts are not those that the search finds."""
    apart_mm = np.linalg.norm(contacts[:, None] - found, axis=-1).min(1, initial=np.inf)
    edited = np.flatnonzero(apart_mm > _UNMOVED_MM).tolist()
    sentence = (
        f"The user gave the contacts and their order: {len(edited)} of these {len(contacts)} were moved or added, "
        f"and the search found {len(found) or 'none'}."
    )
    return {"edited": edited, "edits": (sentence,)}
