"""A result in a few sentences."""

from __future__ import annotations

from cochlearct.landmarks import COCHLEA, LANDMARKS
from cochlearct.locating.result import Ear, Location
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.writing import names
from cochlearct.writing.document import parts

_FOUND = {
    "both": "Found both inner ears.",
    "left": "Found the left inner ear only.",
    "right": "Found the right inner ear only.",
    "neither": "Found no inner ear; the scan must be a CT that holds a whole cochlea.",
}


def summary(result: Location | Restoration) -> list[str]:
    location, restored = parts(result)
    lines = [_FOUND[location.content]] if location else []
    for side, ear in location.ears.items() if location else ():
        lines.append(f"{side.capitalize()} ear: {_place(ear)}")
        if side in restored:
            lines.append(f"  {_pre_ct(restored[side])}")
    return lines + [f"Note: {note}" for note in result.notes]


def _place(ear: Ear) -> str:
    x, y, z = ear.landmarks[LANDMARKS[COCHLEA]]
    outside = f"; outside the scan: {', '.join(ear.extrapolated)}" if ear.extrapolated else ""
    return f"cochlea at ({x:.1f}, {y:.1f}, {z:.1f}) mm LPS, {ear.residual_mm:.1f} mm atlas residual{outside}."


def _pre_ct(ear: RestoredEar) -> str:
    if ear.pre_ct:
        return f"Implanted. {names.PRE_CT.format(side=ear.side)} is its synthetic Pre-CT: an estimate, not a scan."
    return f"No synthetic Pre-CT. {ear.withheld}"
