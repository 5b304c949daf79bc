"""A result in words."""

from __future__ import annotations

from slicer.i18n import tr as _

from cochlearct.landmarks import LANDMARKS
from CochlearCTLib.pointlists import earTitle
from HeadLocNetLib.result import LocatedEars


def headline(result: LocatedEars) -> str:
    content = {
        "both": _("Both inner ears are in the scan"),
        "left": _("Only the left inner ear is in the scan"),
        "right": _("Only the right inner ear is in the scan"),
        "neither": _("Neither inner ear is in the scan"),
    }[result.content]
    probability = result.data["probability"]
    if probability is None:
        return f"{content}."
    percent = ">99" if probability > 0.99 else f"{100 * probability:.0f}"  # a network is never certain
    return _("{content} (confidence {percent}%).").format(content=content, percent=percent)


def details(result: LocatedEars) -> str:
    return "\n".join([*(f"{earTitle(side)}: {_alignment(result, side)}" for side in result.sides), *result.notes])


def _alignment(result: LocatedEars, side: str) -> str:
    matrix, refined = result.toAtlas(side)
    count = len(result.data["ears"][side]["found"])
    if not count:
        return _("this model gives no landmarks.")
    if not result.outputs.attached(f"{side}.landmarks"):
        return _("its point list was deleted, or is under another transform than the scan.")
    if not result.data["ears"][side]["atlas"]:
        return _("no transform, because your atlas has no landmarks for this side.")
    if matrix is None and count < 3:
        return _("no transform, which needs three landmarks; this model gave {count}.").format(count=count)
    if matrix is None:
        return _("no transform, because fewer than three landmarks are placed.")
    if not result.transformNode(side):
        return _("its transform was deleted; press Apply to make it again.")
    if result.outputs.isEdited(f"{side}.transform"):
        return _("you have edited its transform.")
    if "matrix" in refined:
        text = _("registered to {atlas} by mutual information; the landmarks differ by {mm:.1f} mm (RMS).")
    else:
        text = _("landmarks fitted to {atlas}, to within {mm:.1f} mm (RMS).")
    atlas = _("your atlas") if result.data["ownAtlas"] else _("the built-in atlas")
    text = text.format(atlas=atlas, mm=result.residualMm(side))
    return _("{fit} Not refined. {why}").format(fit=text, why=refined["withheld"]) if "withheld" in refined else text


def landmarkHeaders() -> list[str]:
    return [_("Ear"), _("Landmark"), "R", "A", "S", _("Note")]


def landmarkRows(result: LocatedEars) -> dict[tuple[str, str], list[str]]:
    titles = {
        "mastoid": _("Mastoid"),
        "external_auditory_canal": _("External auditory canal"),
        "spine_of_henle": _("Spine of Henle"),
        "ossicles": _("Ossicles"),
        "cochlear_labyrinth": _("Cochlear labyrinth"),
        "internal_auditory_canal": _("Internal auditory canal"),
        "stylomastoid_foramen": _("Stylomastoid foramen"),
    }
    rows = {}
    for side in result.sides:
        if not result.outputs.attached(f"{side}.landmarks"):
            continue
        positions, edits = result.positions(side), result.edits(side)
        outside, found = (result.data["ears"][side][key] for key in ("extrapolated", "found"))
        for name in (name for name in LANDMARKS if name in found or name in positions):
            if name in positions:
                note = _("edited") if name in edits else _("extrapolated") if name in outside else ""
                ras = result.toWorld(positions[name]).round(1) + 0.0  # adding zero turns -0.0 into 0.0
                cells = [*(f"{mm:.1f}" for mm in ras), note]
            else:
                cells = ["", "", "", _("not placed")]
            rows[side, name] = [{"left": _("Left"), "right": _("Right")}[side], titles[name], *cells]
    return rows
