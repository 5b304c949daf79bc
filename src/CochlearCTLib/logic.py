"""What both Logic classes do: run a job on a scan, and store its reply in the scene."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from cochlearct import Refusal
from CochlearCTLib.frames import Node, frameOf
from CochlearCTLib.installing import ensureTorch
from CochlearCTLib.jobs import Job
from CochlearCTLib.placement import Placement
from CochlearCTLib.process import Worker, sharedWorker
from CochlearCTLib.results import R
from CochlearCTLib.volumes import readVolume
from CochlearCTLib.watching import watcher


class Logic(ScriptedLoadableModuleLogic, Generic[R]):
    RESULT: type[R]
    start: Callable[..., Job]

    def __init__(self, worker: Worker | None = None) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        self.worker = worker or sharedWorker()
        self.watcher = watcher(self.RESULT)

    def process(self, scan: Node, **options: Any) -> R:
        """As `start`, but wait for the result. Slicer stays responsive meanwhile."""
        return self.start(scan, **options).wait()

    def result(self, scan: Node | None) -> R | None:
        """The scan's result, if it has one that is not out of date."""
        result = self.RESULT.find(scan)
        return result if result and result.isCurrent else None

    def _submit(
        self,
        task: str,
        scan: Node,
        arguments: Callable[[], dict[str, Any]],
        store: Callable[[R, Placement, dict[str, Any]], None],
    ) -> Job:
        """Nothing in the scene changes before the worker has answered in full."""
        ensureTorch()  # first: it may take minutes, in which the user can change the scene
        self.RESULT.find(scan)  # refuses one that a newer version saved
        request = {"scan": readVolume(scan), **arguments()}
        placement = Placement.of(scan)

        def finish(reply: dict[str, Any]) -> R:
            if not slicer.mrmlScene.IsNodePresent(scan) or not placement.holds(scan, frameOf(scan)):
                raise Refusal(_("The scan was changed or removed during the run; run again."))
            with self.watcher.writing():
                result = self.RESULT.find(scan) or self.RESULT.create(scan)
                store(result, placement, reply)
            return result

        job = Job(task, request, finish)
        self.worker.submit(job)
        return job
