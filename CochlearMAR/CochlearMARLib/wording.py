"""A result in words."""

from __future__ import annotations

from slicer.i18n import tr as _

from CochlearCTLib.landmarks import earTitle
from CochlearMARLib.result import RestoredEars


def details(result: RestoredEars) -> str:
    lines = [f"{earTitle(side)}: {_outcome(result, side)}" for side in result.sides]
    nothing = _("No inner ear was found. If you see one, give a point and a side.")
    return "\n".join([*(lines or [nothing]), *result.notes])


def _outcome(result: RestoredEars, side: str) -> str:
    if why := result.withheld(side):
        return _("no synthetic Pre-CT. {why}").format(why=why)
    if not result.canShow(side):
        return _("its synthetic Pre-CT was deleted, or is under another transform than the scan.")
    if result.outputs.isEdited(f"{side}.synthetic"):
        return _("you have edited its synthetic Pre-CT.")
    if why := result.comparison(side).get("withheld"):
        return _("a synthetic Pre-CT was made, but not compared. {why}").format(why=why)
    return _("a synthetic Pre-CT was made.")


def scoreTitle(result: RestoredEars) -> str:
    preCT = result.record.GetNodeReference("preCT")
    name = preCT.GetName() if preCT else _("a volume that has been removed")
    return _("Similarity (MSSIM, 1 is identical) to the real Pre-CT, {name}:").format(name=name)


def scoreHeaders() -> list[str]:
    return [_("Ear"), _("Image"), _("Whole box"), _("At the cochlea")]


def scoreRows(result: RestoredEars) -> list[list[str]]:
    images = {"post": _("Post-CT"), "synthetic": _("Synthetic Pre-CT")}
    return [
        [earTitle(side), title, f"{score['box']:.3f}", f"{score['cochlea']:.3f}"]
        for side in result.sides
        if result.canShow(side) and not result.outputs.isEdited(f"{side}.synthetic")
        for image, title in images.items()
        if (score := result.comparison(side).get(image))
    ]
