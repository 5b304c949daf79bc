"""An ear's electrodes and predictions, as result.json holds them."""

from __future__ import annotations

from typing import Any

from cochlearct.electrodes.result import HEURISTIC, NOT_ASSESSED, PRESENT, Electrodes, Prediction
from cochlearct.electrodes.tables import contact_rows, rounded
from cochlearct.writing import names


def electrodes_entry(electrodes: Electrodes) -> dict[str, Any]:
    identity, side = electrodes.identity, electrodes.side
    return {
        "array": identity.array and identity.array.name,
        "named_array": identity.named and identity.named.name,
        "contradiction": identity.contradiction,
        "arrays_that_fit": [array.name for array in identity.fitting],
        "maker": identity.maker and identity.maker.name,
        "pitch_mm": rounded(identity.pitch_mm, 3),
        "findings": electrodes.having(PRESENT),
        "not_assessed": electrodes.having(NOT_ASSESSED),
        "reasons": {name: finding.reason for name, finding in electrodes.findings.items()},
        "insertion_angle_deg": rounded(electrodes.insertion_angle_deg, 1),
        "insertion_depth_mm": rounded(electrodes.insertion_depth_mm, 2),
        "wrapping_factor": rounded(electrodes.wrapping_factor, 3),
        "entry": None if electrodes.entry is None else electrodes.entry.round(3).tolist(),
        "entry_kind": electrodes.entry_kind,
        "numbers_withheld": identity.withheld,
        "advice_withheld": electrodes.advice_withheld,
        "advice_note": HEURISTIC,
        "patients_table": electrodes.has_table,
        "edits": list(electrodes.edits),
        "notes": list(electrodes.notes),
        "csv": names.CONTACTS_CSV.format(side=side),
        "markups": names.CONTACTS.format(side=side) if electrodes.contacts else None,
        "contacts": [
            row | {"label": contact.label if contact.number else None, "position": contact.position.round(3).tolist()}
            for contact, row in zip(electrodes.contacts, contact_rows(electrodes))
        ],
    }


def prediction_entry(prediction: Prediction) -> dict[str, Any]:
    return {
        "array": prediction.array.name,
        "maker": prediction.array.maker.name,
        "figures_verified": prediction.array.verified,
        "angle_deg": rounded(prediction.angle_deg, 0),
        "angle_error_deg": rounded(prediction.angle_error_deg, 0),
        "coverage": rounded(prediction.coverage, 2),
        "frequency_hz": rounded(prediction.frequency_hz, 0),
        "organ_of_corti_hz": rounded(prediction.organ_of_corti_hz, 0),
    }
