"""An array in sentences, for the terminal, the report and Slicer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from cochlearct.electrodes.result import FINDINGS, NOT_ASSESSED, PRESENT, Electrodes

_ENTRIES = {
    "round_window": "the round window",
    "assumed_round_window": "the round window (assumed; less if a cochleostomy)",
    "cochleostomy": "what seems to be a cochleostomy",
}


def listed(labels: Sequence[str], indices: Iterable[int]) -> str:
    """Contacts in rising order of their labels, as `E1–E3, E7`."""
    ordered = sorted((int(labels[index][1:]), labels[index]) for index in indices)
    runs = [[label for _, (_, label) in run] for _, run in groupby(enumerate(ordered), lambda it: it[1][0] - it[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def describe_array(electrodes: Electrodes) -> str:
    """What was seen and which arrays fit it, then any contradiction, and why E-numbers are withheld."""
    identity, count = electrodes.identity, len(electrodes.contacts)
    if not count:
        return f"No contacts. {electrodes.withheld}"
    seen = f"{count} contacts, {identity.pitch_mm:.2f} mm apart" if identity.pitch_mm is not None else "1 contact"
    fitting = " or ".join(f"{array.maker.name} {array.name}" for array in identity.fitting)
    if identity.named and identity.array:
        sentences = [f"{identity.array.maker.name} {identity.array.name}, as named: {seen}."]
    elif identity.contradiction:
        sentences = [identity.contradiction, *([f"That fits {fitting}."] if fitting else [])]
    else:
        sentences = [f"{seen}, which fits {fitting}; no array was named." if fitting else f"{seen}."]
    if identity.withheld:
        sentences.append(f"E-numbers are withheld, and #1 is the tip. {identity.withheld}")
    return " ".join(sentences)


def describe_insertion(electrodes: Electrodes) -> str:
    """Empty if the contacts were not placed in a cochlea."""
    if electrodes.insertion_angle_deg is None:
        return ""
    parts = [f"Inserted to {electrodes.insertion_angle_deg:.0f}°"]
    if electrodes.insertion_depth_mm is not None:
        parts.append(f"tip contact {electrodes.insertion_depth_mm:.1f} mm from {describe_entry(electrodes)}")
    if electrodes.wrapping_factor is not None:
        parts.append(f"wrapping factor {electrodes.wrapping_factor:.2f}")
    return ", ".join(parts) + "."


def describe_entry(electrodes: Electrodes) -> str:
    return _ENTRIES.get(electrodes.entry_kind or "", "")


def headline(electrodes: Electrodes | None) -> str:
    """The findings in one line. Only five absent ones read as normal."""
    if electrodes is None:
        return "No cochlear implant was found."
    named = {
        status: ", ".join(FINDINGS[name].lower() for name in electrodes.having(status))
        for status in (PRESENT, NOT_ASSESSED)
    }
    sentences = [f"{status.capitalize()}: {titles}." for status, titles in named.items() if titles]
    contradicted = " The image does not match the named array." if electrodes.identity.contradiction else ""
    return (" ".join(sentences) or "All five findings are absent.") + contradicted
