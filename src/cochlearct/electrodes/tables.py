"""The contacts as a table: one definition for the CSV file, result.json and Slicer."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass
from typing import Union

from cochlearct.electrodes.result import Contact, Electrodes

Cell = Union[str, float, bool, None]


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    decimals: int | None = None
    """None for text and for yes or no."""


COLUMNS = (
    Column("label", "Contact"),
    Column("angle_deg", "Angle (°)", 1),
    Column("angle_error_deg", "Angle ± (°)", 1),
    Column("depth_mm", "Depth (mm)", 2),
    Column("scala", "Scala"),
    Column("modiolar_distance_mm", "To modiolus (mm)", 2),
    Column("frequency_hz", "Spiral ganglion (Hz)", 0),
    Column("organ_of_corti_hz", "Organ of Corti (Hz)", 0),
    Column("default_hz", "Default channel (Hz)", 0),
    Column("mismatch_semitones", "Mismatch (semitones)", 1),
    Column("error_semitones", "Mismatch ± (semitones)", 1),
    Column("current_low_hz", "Current low (Hz)", 0),
    Column("current_high_hz", "Current high (Hz)", 0),
    Column("current_mismatch_semitones", "Current mismatch (semitones)", 1),
    Column("place_low_hz", "Place-based low (Hz)", 0),
    Column("place_high_hz", "Place-based high (Hz)", 0),
    Column("place_mismatch_semitones", "Place-based mismatch (semitones)", 1),
    Column("folded", "Folded"),
    Column("disabled", "Disabled"),
    Column("edited", "Edited"),
    Column("switch_off_heuristic", "Consider switching off (heuristic)"),
)


def contact_rows(electrodes: Electrodes) -> list[dict[str, Cell]]:
    """Tip first, by the keys of `COLUMNS`, rounded. None is not measured."""
    return [_row(contact) for contact in electrodes.contacts]


def _row(contact: Contact) -> dict[str, Cell]:
    values = {**vars(contact), "switch_off_heuristic": contact.switch_off}
    for name, band in (("current", contact.current_band), ("place", contact.place_band)):
        values[f"{name}_low_hz"], values[f"{name}_high_hz"] = band or (None, None)
    return {column.key: rounded(values[column.key], column.decimals) for column in COLUMNS}


def rounded(value: Cell, decimals: int | None) -> Cell:
    if value is None or decimals is None:
        return value
    return round(float(value), decimals or None) + 0  # without a sign on zero


def contacts_csv(electrodes: Electrodes) -> str:
    """A row for each contact, with the side and each finding's status. If they are withheld, one row says so."""
    shared = {name: finding.status for name, finding in electrodes.findings.items()}
    shared["withheld"] = electrodes.withheld or ""
    axes = ("l_mm", "p_mm", "s_mm")
    text = io.StringIO()
    writer = csv.DictWriter(text, ["side", *(column.key for column in COLUMNS), *axes, *shared])
    writer.writeheader()
    rows = [row | dict(zip(axes, at)) for row, at in zip(contact_rows(electrodes), electrodes.positions.round(3))]
    writer.writerows({"side": electrodes.side, **row, **shared} for row in rows or [{}])
    return text.getvalue()
