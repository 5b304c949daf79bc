"""A result in words."""

from __future__ import annotations

from collections.abc import Iterator

from slicer.i18n import tr as _

from CochlearCTLib.pointlists import earTitle
from CochlearMARLib.anatomy import measureTexts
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
    return _("a synthetic Pre-CT was made.")


def anatomyDetails(result: RestoredEars) -> str:
    """Only what the table cannot say."""
    return "\n".join(f"{earTitle(side)}: {text}" for side in result.sides for text in _remarks(result, side))


def _remarks(result: RestoredEars, side: str) -> Iterator[str]:
    role = f"{side}.segmentation"
    if why := result.anatomyWithheld(side):
        yield _("no anatomy. {why}").format(why=why)
    elif result.measures(side) and not result.outputs.attached(role):
        yield _("its segmentation was deleted, or is under another transform than the scan.")
    elif result.measures(side) and result.outputs.isEdited(role):
        yield _("you have edited its segmentation; the measurements are still those of the fit.")
    if result.needsRefit(side):
        yield _("its points have changed since the fit; press Refit.")
    elif result.isHeld(side) and result.measures(side):
        yield _("the fit is held by your points.")


def measureTable(result: RestoredEars) -> tuple[list[str], list[list[str]]]:
    """Headers and rows. The right ear comes first, as in the views."""
    sides = [side for side in sorted(result.sides, reverse=True) if result.measures(side)]
    columns = [measureTexts(result.measures(side)) for side in sides]
    rows = [[title, *(column[title] for column in columns)] for title in (columns[0] if columns else ())]
    return [_("Measure"), *map(earTitle, sides)], rows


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
