from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.landmarks import SIDES
from CochlearCTLib.frames import Node
from CochlearCTLib.installing import ensureReportPackages
from CochlearCTLib.jobs import Job
from CochlearCTLib.logic import Logic
from CochlearCTLib.placement import Placement
from CochlearCTLib.volumes import readVolume
from CochlearMARLib.case import Case
from CochlearMARLib.given import WITH_A_SIDE, givenEars
from CochlearMARLib.result import RestoredEars
from CochlearMARLib.saving import exportArguments, reportArguments


class CochlearMARLogic(Logic[RestoredEars]):
    """Make a synthetic Pre-CT of each implanted ear of a volume node, segment every cochlea, and find the contacts.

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

        options = {"segment": anatomy, "device": device, "model": str(model)}

        def arguments() -> dict[str, Any]:
            last = self.result(scan)
            held = {side: last.moved(points) for side, points in last.corrections().items()} if last and anatomy else {}
            where = {"landmarks": givenEars(ears, scan, point, side), "check_sides": ears in WITH_A_SIDE}
            return {**where, **options, **_patient(scan, preCT), "held": held, "moved_by": np.eye(4)}

        def store(result: RestoredEars, placement: Placement, reply: dict[str, Any]) -> None:
            present = preCT if preCT and slicer.mrmlScene.IsNodePresent(preCT) else None
            result.store(placement, {**reply, "options": options, "withPreCT": bool(preCT)}, present)

        return self._submit("restore", scan, arguments, store)

    def case(self, scan: Node) -> Case:
        """The scan's arrays, catalogue, frequency tables, disabled contacts and label, to set at any time."""
        return Case(scan)

    def refit(self, scan: Node, *, reset: bool = False) -> RestoredEars:
        """Fit again, through the points that the user has moved; with `reset`, forget those moves instead."""
        return self.startRefit(scan, reset=reset).wait()

    def startRefit(self, scan: Node, *, reset: bool = False) -> Job:
        """As `refit`, but return at once. Only an ear whose fit would change is analysed, as in the last run."""
        last = self.result(scan)
        if not last or not last.sides or not last.data["options"]["segment"]:
            raise Refusal(_("This scan has no current anatomy to refit; press Apply first."))
        preCT = last.record.GetNodeReference("preCT")
        if last.data["withPreCT"] and not preCT:
            raise Refusal(_("The real Pre-CT of the last run has been removed; select one, or none, and press Apply."))
        sides = list(filter(last.canReset if reset else last.needsRefit, last.sides))
        if not sides:
            return Job.finished(last)

        def arguments() -> dict[str, Any]:
            landmarks = {side: last.data["ears"][side]["landmarks"] for side in sides}
            where = {"landmarks": landmarks, "check_sides": False, "moved_by": last.fromWorld}
            return {
                **where,
                **last.data["options"],
                **_patient(scan, preCT),
                "held": {} if reset else last.corrections(),
            }

        return self._submit(
            "restore", scan, arguments, lambda result, _at, reply: result.storeRefit(reply, reset=reset)
        )

    def report(self, scan: Node, folder: str | Path) -> Path:
        """Write report.html, with a CSV file and markups of each ear's contacts as they now stand. Returns the page."""
        return self.startReport(scan, folder).wait()

    def startReport(self, scan: Node, folder: str | Path) -> Job:
        """As `report`, but return at once."""
        ensureReportPackages()
        return self._save("report", reportArguments(self._toSave(scan), folder))

    def export(self, scan: Node, folder: str | Path) -> Path:
        """Write each synthetic Pre-CT as a DICOM series in the scan's study. These files name the patient."""
        return self.startExport(scan, folder).wait()

    def startExport(self, scan: Node, folder: str | Path) -> Job:
        """As `export`, but return at once."""
        return self._save("export", exportArguments(self._toSave(scan), folder))

    def _toSave(self, scan: Node) -> RestoredEars:
        result = self.result(scan)
        if not result or not result.sides:
            raise Refusal(_("This scan has no current results to save; press Apply first."))
        return result

    def _save(self, task: str, arguments: dict[str, Any]) -> Job:
        job = Job(task, arguments, lambda reply: Path(reply["path"]))
        self.worker.submit(job)
        return job


def _patient(scan: Node, preCT: Node | None) -> dict[str, Any]:
    case = Case(scan)
    return {
        "pre_ct": readVolume(preCT) if preCT else None,
        "arrays": {side: name for side in SIDES if (name := case.array(side))},
        "catalogue": case.catalogueText,
    }
