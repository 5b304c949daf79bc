from __future__ import annotations

from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.landmarks import SIDES
from CochlearCTLib.frames import Node, placedPoints
from CochlearCTLib.jobs import Job
from CochlearCTLib.landmarks import Landmarks, earTitle
from CochlearCTLib.logic import Logic
from CochlearCTLib.placement import Placement
from CochlearCTLib.volumes import readVolume
from CochlearCTLib.worker.points import CENTRE, Points
from CochlearMARLib.result import RestoredEars


class CochlearMARLogic(Logic[RestoredEars]):
    """Make a synthetic Pre-CT of each implanted ear of a volume node.

    Example:
        ears = CochlearMARLogic().process(scan)
        ears.syntheticNode("right")
    """

    RESULT = RestoredEars

    def start(
        self,
        scan: Node,
        *,
        ears: str = "find",
        point: Node | None = None,
        side: str = "",
        preCT: Node | None = None,
        device: str = "auto",
        model: str | Path = "",
    ) -> Job:
        """Begin a run and return at once.

        `ears` is `find`, `landmarks` (HeadLocNet's, on this scan) or `point` (the list `point`, in the ear of `side`).
        """
        if ears not in ("find", "landmarks", "point"):
            raise Refusal(_("ears is {ears!r}; give 'find', 'landmarks' or 'point'.").format(ears=ears))
        if ears != "point" and (point or side):
            raise Refusal(_("A point or a side was given; add ears='point' to use them."))
        if preCT and preCT is scan:
            raise Refusal(_("The real Pre-CT is the post-implant scan itself; select another volume, or none."))

        def arguments() -> dict[str, Any]:
            given = _onePoint(point, side) if ears == "point" else _headLocNets(scan) if ears == "landmarks" else None
            return {
                "landmarks": given,
                "check_sides": ears == "point",
                "pre_ct": readVolume(preCT) if preCT else None,
                "device": device,
                "model": str(model),
            }

        def store(result: RestoredEars, placement: Placement, reply: dict[str, Any]) -> None:
            result.store(placement, reply, preCT if preCT and slicer.mrmlScene.IsNodePresent(preCT) else None)

        return self._submit("restore", scan, arguments, store)


def _headLocNets(scan: Node) -> dict[str, Points]:
    found = Landmarks.find(scan)
    if not found or not found.isCurrent:
        raise Refusal(_("This scan has no current landmarks; run HeadLocNet on it first."))
    if not found.sides:
        raise Refusal(_("HeadLocNet found no ear in this scan; if you see one, give a point and a side."))
    landmarks: dict[str, Points] = {side: found.worldPositions(side) for side in found.sides}
    for side, points in landmarks.items():
        if CENTRE not in points:
            text = _("{ear}: its cochlear labyrinth landmark is missing; place it, or run HeadLocNet again.")
            raise Refusal(text.format(ear=earTitle(side)))
    return landmarks


def _onePoint(point: Node | None, side: str) -> dict[str, Points]:
    placed = list(placedPoints(point).values()) if point else []
    if len(placed) != 1:
        text = _("The point list holds {count} points; place exactly one, in the centre of the cochlea.")
        raise Refusal(text.format(count=len(placed)))
    if side not in SIDES:
        raise Refusal(_("The side is not set; choose the patient's left or right."))
    return {side: {CENTRE: placed[0]}}
