"""One run of a task, as Slicer sees it."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal


class Cancelled(Refusal):
    """The user, or the closing of the scene, ended the run."""


class Job:
    """A task and its arguments. `store` takes the worker's reply into the scene, and returns the result."""

    def __init__(self, task: str, arguments: dict[str, Any], store: Callable[[dict[str, Any]], Any]) -> None:
        self.task, self.arguments, self._store = task, arguments, store
        self.running = True
        self.fraction = 0.0
        self.step = _("Starting")
        self.result: Any = None
        self.error: Exception | None = None
        self.onChange: Callable[[], None] = lambda: None
        self.onLog: Callable[[str], None] = lambda line: None
        self.onCancel: Callable[[], None] = lambda: None

    @classmethod
    def finished(cls, result: Any) -> Job:
        """For when there is nothing to do."""
        job = cls("", {}, lambda reply: result)
        job.complete(dict)
        return job

    def wait(self) -> Any:
        """Keep Slicer responsive until the job ends; then return its result or raise its error."""
        try:
            while self.running:
                slicer.app.processEvents()
                time.sleep(0.01)
        finally:
            self.cancel()
        if self.error:
            raise self.error
        return self.result

    def cancel(self) -> None:
        if self.running:
            self.onCancel()
            self.end(Cancelled(_("Cancelled. The scene is as it was.")))

    def advance(self, fraction: float, step: str) -> None:
        if step != self.step:
            self.onLog(step)
        self.fraction, self.step = fraction, step
        self.onChange()

    def complete(self, reply: Callable[[], dict[str, Any]]) -> None:
        try:
            self.result = self._store(reply())
        except Exception as error:  # raised in a Qt slot, it would be lost and leave the job running
            if not isinstance(error, Refusal):
                self.onLog(traceback.format_exc())
            self.end(error)
        else:
            self.end(None)

    def end(self, error: Exception | None) -> None:
        self.running, self.error, self.arguments = False, error, {}
        self.onChange()
