"""The jobs that the worker can run."""

from collections.abc import Callable
from typing import Any

from CochlearCTLib.worker.locating import locate
from CochlearCTLib.worker.restoring import restore
from CochlearCTLib.worker.saving import export, report

TASKS: dict[str, Callable[..., dict[str, Any]]] = {
    "locate": locate,
    "restore": restore,
    "report": report,
    "export": export,
}
