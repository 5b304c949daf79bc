"""A result in a few sentences."""

from __future__ import annotations

from cochlearct.anatomy.result import INFERRED, SOURCES, AnalysedEar
from cochlearct.electrodes.result import ABSENT, FINDINGS, NOT_ASSESSED, PRESENT, Electrodes
from cochlearct.electrodes.wording import describe_array, describe_insertion
from cochlearct.landmarks import COCHLEA, LANDMARKS
from cochlearct.locating.result import Ear
from cochlearct.restoring.result import RestoredEar
from cochlearct.writing import names
from cochlearct.writing.document import Result, parts

_FOUND = {
    "both": "Found both inner ears.",
    "left": "Found the left inner ear only.",
    "right": "Found the right inner ear only.",
    "neither": "Found no inner ear; the scan must be a CT that holds a whole cochlea.",
}


def summary(result: Result) -> list[str]:
    location, restored, analysed = parts(result)
    located = location.ears if location else {}
    lines = [_FOUND[location.content]] if location else []
    for side in located or restored:
        lines.append(f"{side.capitalize()} ear: {_place(located[side]) if located else 'at the points given.'}")
        if side in restored:
            lines.append(f"  {_pre_ct(restored[side])}")
        if side in analysed:
            lines.append(f"  {_anatomy(analysed[side])}")
            lines += [f"  {line}" for line in _electrodes(analysed[side].electrodes)]
    inferred = [INFERRED] if any(ear.anatomy for ear in analysed.values()) else []
    return lines + [f"Note: {note}" for note in (*inferred, *result.notes)]


def _place(ear: Ear) -> str:
    if not ear.landmarks:
        return "present; this locator gives no landmark."
    name = LANDMARKS[COCHLEA] if LANDMARKS[COCHLEA] in ear.landmarks else next(iter(ear.landmarks))
    x, y, z = ear.landmarks[name]
    what = "cochlea" if name == LANDMARKS[COCHLEA] else name.replace("_", " ")
    residual = "" if ear.residual_mm is None else f", {ear.residual_mm:.1f} mm atlas residual"
    outside = f"; outside the scan: {', '.join(ear.extrapolated)}" if ear.extrapolated else ""
    return f"{what} at ({x:.1f}, {y:.1f}, {z:.1f}) mm LPS{residual}{outside}."


def _pre_ct(ear: RestoredEar) -> str:
    if ear.pre_ct:
        return f"Implanted. {names.PRE_CT.format(side=ear.side)} is its synthetic Pre-CT: an estimate, not a scan."
    return f"No synthetic Pre-CT. {ear.withheld}"


def _anatomy(ear: AnalysedEar) -> str:
    if ear.anatomy is None:
        return f"No anatomy. {ear.withheld}"
    size = ear.anatomy.measures
    return (
        f"Anatomy from {SOURCES[ear.anatomy.source]}: A {size.a_mm:.1f} mm, B {size.b_mm:.1f} mm, "
        f"duct {size.duct_length_mm:.0f} mm, fit score {ear.anatomy.score:.2f}."
    )


def _electrodes(electrodes: Electrodes | None) -> list[str]:
    if electrodes is None:
        return []
    lines = [describe_array(electrodes), describe_insertion(electrodes)]
    lines += [f"FOUND: {FINDINGS[name]}. {electrodes.findings[name].reason}" for name in electrodes.having(PRESENT)]
    for status in (NOT_ASSESSED, ABSENT):
        if titles := [FINDINGS[name].lower() for name in electrodes.having(status)]:
            lines.append(f"{status.capitalize()}: {', '.join(titles)}.")
    return [line for line in (*lines, *electrodes.edits, *electrodes.notes) if line]
