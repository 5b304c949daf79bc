"""Findings, contacts and predictions in words. The library's own sentences and titles are in English only."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from slicer.i18n import tr as _

from cochlearct.electrodes.result import ABSENT, FINDINGS, HEURISTIC, NOT_ASSESSED, PRESENT, Electrodes, Prediction
from cochlearct.electrodes.tables import COLUMNS, Cell, Column, contact_rows
from cochlearct.electrodes.wording import describe_array, describe_insertion
from CochlearCTLib.pointlists import earTitle

Table = tuple[list[str], list[list[str]]]
"""Headers and rows."""


def findingsTable(ears: Sequence[Electrodes]) -> Table:
    words = {PRESENT: _("PRESENT"), ABSENT: _("absent"), NOT_ASSESSED: _("NOT ASSESSED")}
    rows = [[title, *(words[ear.findings[name].status] for ear in ears)] for name, title in FINDINGS.items()]
    return [_("Finding"), *(earTitle(ear.side) for ear in ears)], rows if ears else []


def findingReasons(ears: Sequence[Electrodes]) -> list[str]:
    return [f"{earTitle(ear.side)}: {line}" for ear in ears for line in _reasons(ear)]


def _reasons(ear: Electrodes) -> Iterator[str]:
    """Each reason for not assessing is given once, however many findings it stands for."""
    yield from (f"{FINDINGS[name]}. {ear.findings[name].reason}" for name in ear.having(PRESENT))
    whys = [ear.withheld] if ear.withheld else [ear.findings[name].reason for name in ear.having(NOT_ASSESSED)]
    yield from (_("not assessed. {why}").format(why=why) for why in dict.fromkeys(whys))


def summary(ear: Electrodes) -> str:
    if not ear.contacts:
        return _(
            "There are no contacts. To place them yourself, press Add and click each one, from the tip to the base."
        )
    return "\n".join(filter(None, [describe_array(ear), describe_insertion(ear), *ear.notes, *ear.edits]))


def advice(ear: Electrodes) -> str:
    if not ear.contacts:
        return ""
    if ear.advice_withheld:
        return _("No place-based table, and no advice on switching off. {why}").format(why=ear.advice_withheld)
    lines = [f"{contact.label}: {contact.switch_off}" for contact in ear.contacts if contact.switch_off]
    heading = _("Consider switching off:") if lines else _("No contact is suggested for switching off.")
    return "\n".join([heading, *lines, HEURISTIC])


def columnSets() -> dict[str, dict[str, str]]:
    """The panel is too narrow for every column at once. By title: the columns' keys and short headers."""
    return {
        _("Position"): {
            "angle_deg": _("Angle\n(°)"),
            "angle_error_deg": _("±\n(°)"),
            "depth_mm": _("Depth\n(mm)"),
            "modiolar_distance_mm": _("To modiolus\n(mm)"),
            "scala": _("Scala"),
        },
        _("Frequency"): {
            "frequency_hz": _("Ganglion\n(Hz)"),
            "organ_of_corti_hz": _("Corti\n(Hz)"),
            "default_hz": _("Default\n(Hz)"),
            "mismatch_semitones": _("Mismatch\n(semitones)"),
            "error_semitones": _("±"),
        },
        _("Current table"): {
            "current_low_hz": _("From\n(Hz)"),
            "current_high_hz": _("To\n(Hz)"),
            "current_mismatch_semitones": _("Mismatch\n(semitones)"),
            "error_semitones": _("±"),
        },
        _("Place-based table"): {
            "place_low_hz": _("From\n(Hz)"),
            "place_high_hz": _("To\n(Hz)"),
            "place_mismatch_semitones": _("Mismatch\n(semitones)"),
            "error_semitones": _("±"),
        },
    }


def panelTable(ear: Electrodes, headers: dict[str, str]) -> Table:
    columns = {column.key: column for column in COLUMNS}
    marks = {"edited": _("edited"), "folded": _("folded")}
    rows = [
        [
            str(row["label"]),
            *(_text(row[key], columns[key]) for key in headers),
            ", ".join(mark for key, mark in marks.items() if row[key]),
        ]
        for row in contact_rows(ear)
    ]
    return [_("On"), *headers.values(), _("Note")], rows


def fullTable(ear: Electrodes) -> Table:
    if ear.withheld:
        return [_("No contacts")], [[ear.withheld]]
    rows = [[_text(row[column.key], column) for column in COLUMNS] for row in contact_rows(ear)]
    return [column.title for column in COLUMNS], rows


def _text(value: Cell, column: Column) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    return "–" if value is None else format(value, "" if column.decimals is None else f".{column.decimals}f")


def predictionTable(ears: dict[str, Sequence[Prediction]]) -> Table:
    """The ears' predictions are for the same arrays."""
    headers = [_("Array")]
    for side in ears:
        headers += [_("{ear}\nangle (°)").format(ear=earTitle(side)), _("Coverage\n(%)")]
    rows = []
    for predictions in zip(*ears.values()):
        rows.append([f"{predictions[0].array.maker.name} {predictions[0].array.name}"])
        for each in predictions:
            rows[-1] += [f"{each.angle_deg:.0f} ± {each.angle_error_deg:.0f}", f"{100 * each.coverage:.0f}"]
    return headers, rows
