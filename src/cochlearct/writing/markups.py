"""Slicer point lists."""

from __future__ import annotations

import json
from collections.abc import Mapping

import numpy as np

from cochlearct.electrodes.result import Contact, Electrodes

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)


def markups(points: Mapping[str, np.ndarray], descriptions: Mapping[str, str] | None = None) -> str:
    """The text of a .mrk.json file. Both mappings go by label."""
    listed = [
        {
            "label": label,
            "description": (descriptions or {}).get(label, ""),
            "position": np.asarray(point, float).round(3).tolist(),
            "positionStatus": "defined",
        }
        for label, point in points.items()
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": listed}
    return json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2, allow_nan=False) + "\n"


def contacts_markups(electrodes: Electrodes) -> str:
    """Tip first."""
    contacts = {contact.label: contact for contact in electrodes.contacts}
    return markups(
        {label: contact.position for label, contact in contacts.items()},
        {label: _description(contact) for label, contact in contacts.items()},
    )


def _description(contact: Contact) -> str:
    angle = None if contact.angle_deg is None else f"{contact.angle_deg:.0f} degrees"
    return ", ".join(filter(None, (angle, contact.scala, *contact.marks)))
