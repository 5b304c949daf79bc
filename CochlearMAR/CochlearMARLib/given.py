"""The ears that a user gives, in place of the search."""

from __future__ import annotations

from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.anatomy import result as anatomy
from cochlearct.landmarks import SIDES
from CochlearCTLib.frames import Node, placedPoints, plainLabel
from CochlearCTLib.landmarks import Landmarks
from CochlearCTLib.pointlists import earTitle
from CochlearCTLib.worker.points import CENTRE, Points

WITH_A_SIDE = ("point", "threePoints")
"""The ways to give an ear that take a point list and a side."""


def givenEars(ears: str, scan: Node, point: Node | None, side: str) -> dict[str, Points] | None:
    if ears not in WITH_A_SIDE:
        return _headLocNets(scan) if ears == "landmarks" else None
    points = _onePoint(point) if ears == "point" else _threePoints(point)
    if side not in SIDES:
        raise Refusal(_("The side is not set; choose the patient's left or right."))
    return {side: points}


def _headLocNets(scan: Node) -> dict[str, Points]:
    found = Landmarks.find(scan)
    if not found or not found.isCurrent:
        raise Refusal(_("This scan has no current landmarks; run HeadLocNet on it first."))
    if not found.sides:
        raise Refusal(_("HeadLocNet found no ear in this scan; if you see one, give a point and a side."))
    landmarks: dict[str, Points] = {side: found.worldPositions(side) for side in found.sides}
    for side, points in landmarks.items():
        if CENTRE not in points:
            text = _(
                "{ear}: its cochlear labyrinth landmark is missing; place it, or run a HeadLocNet model that gives it."
            )
            raise Refusal(text.format(ear=earTitle(side)))
    return landmarks


def _onePoint(point: Node | None) -> Points:
    placed = list(placedPoints(point).values()) if point else []
    if len(placed) != 1:
        text = _("The point list holds {count} points; place exactly one, in the centre of the cochlea.")
        raise Refusal(text.format(count=len(placed)))
    return {CENTRE: placed[0]}


def _threePoints(node: Node | None) -> Points:
    """By their labels if all three say what they are, and otherwise by their order."""
    placed, names = placedPoints(node) if node else {}, anatomy.POINT_NAMES
    if len(placed) != len(names):
        text = _("The point list holds {count} points; place the round window, the base and the apex, in that order.")
        raise Refusal(text.format(count=len(placed)))
    labelled = {name: placed[n] for n in placed for name in filter(plainLabel(node, n).endswith, names)}
    points = labelled if len(labelled) == len(names) else dict(zip(names, placed.values()))
    return {**points, CENTRE: anatomy.Points(**points, hold=False).centre}
