from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from CochlearCTLib.frames import Node
from CochlearCTLib.jobs import Job
from CochlearCTLib.logic import Logic
from CochlearCTLib.placement import Placement
from CochlearCTLib.volumes import readVolume
from CochlearMARLib.given import WITH_A_SIDE, givenEars
from CochlearMARLib.result import RestoredEars


class CochlearMARLogic(Logic[RestoredEars]):
    """Make a synthetic Pre-CT of each implanted ear of a volume node, and segment every cochlea.

    Example:
        ears = CochlearMARLogic().process(scan)
        ears.syntheticNode("right"), ears.segmentationNode("right"), ears.measures("right")["a_mm"]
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
        anatomy: bool = True,
        device: str = "auto",
        model: str | Path = "",
    ) -> Job:
        """Begin a run and return at once. Cochlear points that the user has moved hold the new fit too.

        `ears` is `find`, `landmarks` (HeadLocNet's, on this scan), `point` or `threePoints`. With the last two, the
        list `point` holds the centre of the cochlea of `side`, or its round window, base and apex.
        """
        if ears not in ("find", "landmarks", *WITH_A_SIDE):
            raise Refusal(_("ears is {ears!r}; give 'find', 'landmarks', 'point' or 'threePoints'.").format(ears=ears))
        if ears not in WITH_A_SIDE and (point or side):
            raise Refusal(_("A point or a side was given; add ears='point' or ears='threePoints' to use them."))
        if preCT and preCT is scan:
            raise Refusal(_("The real Pre-CT is the post-implant scan itself; select another volume, or none."))

        def where() -> dict[str, Any]:
            return {"landmarks": givenEars(ears, scan, point, side), "check_sides": ears in WITH_A_SIDE}

        return self._run(scan, where, preCT, {"segment": anatomy, "device": device, "model": str(model)})

    def refit(self, scan: Node, *, reset: bool = False) -> RestoredEars:
        """Fit again, through the points that the user has moved; with `reset`, forget those moves instead."""
        return self.startRefit(scan, reset=reset).wait()

    def startRefit(self, scan: Node, *, reset: bool = False) -> Job:
        """As `refit`, but return at once. The ears, the Pre-CT and the model are those of the last run."""
        last = self.result(scan)
        if not last or not last.sides or not last.data["options"]["segment"]:
            raise Refusal(_("This scan has no current anatomy to refit; press Apply first."))
        preCT = last.record.GetNodeReference("preCT")
        if last.data["withPreCT"] and not preCT:
            raise Refusal(_("The real Pre-CT of the last run has been removed; select one, or none, and press Apply."))
        landmarks = {side: last.moved(ear["landmarks"]) for side, ear in last.data["ears"].items()}
        where = {"landmarks": landmarks, "check_sides": False}
        return self._run(scan, lambda: where, preCT, last.data["options"], refit=True, reset=reset)

    def _run(
        self,
        scan: Node,
        where: Callable[[], dict[str, Any]],
        preCT: Node | None,
        options: dict[str, Any],
        *,
        refit: bool = False,
        reset: bool = False,
    ) -> Job:
        def arguments() -> dict[str, Any]:
            last = self.result(scan)
            held = last.corrections() if last and options["segment"] and not reset else {}
            return {**where(), **options, "held": held, "pre_ct": readVolume(preCT) if preCT else None}

        def store(result: RestoredEars, placement: Placement, reply: dict[str, Any]) -> None:
            present = preCT if preCT and slicer.mrmlScene.IsNodePresent(preCT) else None
            data = {**reply, "options": options, "withPreCT": bool(preCT)}
            result.store(placement, data, present, refit=refit, reset=reset)

        return self._submit("restore", scan, arguments, store)
