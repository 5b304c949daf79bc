"""What both panels do: settings, Apply and Cancel, progress, the log, and the selected scan's result."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic

import qt
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from cochlearct import Refusal
from CochlearCTLib.jobs import Cancelled, Job
from CochlearCTLib.logic import Logic
from CochlearCTLib.results import R
from CochlearCTLib.sample import loadSample
from CochlearCTLib.settings import Settings

_RUN_UI = Path(__file__).parent / "Resources" / "Run.ui"
_ERROR_STYLE = "border-left: 4px solid #d9534f; padding-left: 6px;"  # legible in the light and the dark theme


class Panel(ScriptedLoadableModuleWidget, Generic[R]):
    """The module's .ui file needs `inputs` (with a `scanSelector` and a `sampleButton`) and a `resultsSection`."""

    LOGIC: type[Logic[R]]

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self.logic: Any = self.LOGIC()
        self.job: Job | None = None
        self._starting = False
        self._present: Callable[[R], None] = self.present
        self._messageScan = None
        form = slicer.util.loadUI(self.resourcePath(f"UI/{self.moduleName}.ui"))
        results = slicer.util.childWidgetVariables(form).resultsSection
        form.layout().insertWidget(form.layout().indexOf(results), slicer.util.loadUI(str(_RUN_UI)))
        self.layout.addWidget(form)
        self.ui = slicer.util.childWidgetVariables(form)

        self.settings = Settings(self.logic.getParameterNode, self.refresh)
        self.settings.bindNode("scan", self.ui.scanSelector)
        devices = {"auto": _("Automatic"), "cpu": _("Processor (CPU)"), "cuda": _("Graphics card (CUDA)")}
        self.settings.bindChoice("device", self.ui.deviceBox, devices)
        self.settings.bindPath("model", self.ui.modelEdit)
        self.ui.sampleButton.connect("clicked()", lambda: self.ui.scanSelector.setCurrentNode(loadSample()))
        self.ui.applyButton.connect("clicked()", self.onApply)
        self.ui.cancelButton.connect("clicked()", self.onCancel)
        self.setupControls()
        self.logic.watcher.listeners.append(self.refresh)
        self.settings.follow()

    def setupControls(self) -> None:
        """Bind and connect the module's own controls."""

    def updateControls(self) -> None:
        """Show or enable those that depend on other settings."""

    def showResult(self, result: R) -> None:
        """Fill the results section."""

    def present(self, result: R) -> None:
        """Point the views at a result that has just arrived."""

    def options(self) -> dict[str, Any]:
        return self.settings.values()

    @property
    def result(self) -> R:
        return self.logic.result(self.ui.scanSelector.currentNode())

    @property
    def busy(self) -> bool:
        return self._starting or bool(self.job)

    def cleanup(self) -> None:
        self.settings.removeObservers()
        self.logic.watcher.listeners.remove(self.refresh)
        self.logic.worker.stop()

    def onApply(self) -> None:
        self.run(lambda: self.logic.start(**self.options()), self.present)

    def run(self, start: Callable[[], Job], present: Callable[[R], None]) -> None:
        """Follow the job that `start` begins, and `present` its result."""
        self._present = present
        self._starting, self._messageScan = True, self.ui.scanSelector.currentNode()
        self.ui.logText.clear()
        self._say(_("Starting. Installing PyTorch, if that is needed, takes several minutes."))
        self.refresh()
        try:
            self.job = job = start()
        except Exception as error:
            if not isinstance(error, Refusal):
                self.ui.logText.appendPlainText(traceback.format_exc())
            self._sayError(error)
        else:
            job.onChange, job.onLog = self._onJobChange, self.ui.logText.appendPlainText
            self._onJobChange()
        finally:
            self._starting = False
            self.refresh()

    def onCancel(self) -> None:
        if self.job:
            self.job.cancel()

    def _onJobChange(self) -> None:
        job = self.job
        assert job
        if job.running:
            self.ui.progressBar.value = round(100 * job.fraction)
            self._say(job.step)
            return
        self.job = None
        if job.error:
            self._sayError(job.error)
        else:
            self._say("")
            self.ui.logText.appendPlainText(_("Done: model {model}, on {device}.").format(**job.result.data))
            self.ui.scanSelector.setCurrentNode(job.result.scan)
            self._present(job.result)
        self.refresh()

    def _say(self, text: str, style: str = "") -> None:
        self.ui.statusLabel.text, self.ui.statusLabel.styleSheet, self.ui.statusLabel.visible = text, style, bool(text)

    def _sayError(self, error: Exception) -> None:
        text = (
            str(error) if isinstance(error, Refusal) else _("{error}\nThe log is under Advanced.").format(error=error)
        )
        self._say(text, "" if isinstance(error, Cancelled) else _ERROR_STYLE)

    def refresh(self) -> None:
        scan, busy = self.ui.scanSelector.currentNode(), self.busy
        self.ui.inputs.enabled = self.ui.deviceBox.enabled = self.ui.modelEdit.enabled = not busy
        self.ui.applyButton.enabled = bool(scan) and not busy
        self.ui.cancelButton.visible = self.ui.progressBar.visible = bool(self.job)
        self.ui.sampleButton.visible = not scan
        if scan is not self._messageScan and not busy:
            self._say("")
        self.updateControls()
        result, why = self._lookUp(scan)
        self.ui.noResultLabel.text, self.ui.noResultLabel.visible = why, bool(why)
        self.ui.resultsSection.visible = bool(result)
        if result:
            self.showResult(result)

    def _lookUp(self, scan: Any) -> tuple[R | None, str]:
        try:
            result = self.logic.RESULT.find(scan)
        except Refusal as refusal:
            return None, str(refusal)
        if result and not result.isCurrent:
            return None, _("The scan has changed since the last run, so its results are out of date. Press Apply.")
        return result, ""


def fillTable(table: Any, headers: Sequence[str], rows: Sequence[Sequence[str]], names: int = 1) -> None:
    """Show every row, with no scroll bar of its own: the module panel already scrolls."""
    table.columnCount, table.rowCount = len(headers), len(rows)
    table.setHorizontalHeaderLabels(list(headers))
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            table.setItem(row, column, qt.QTableWidgetItem(text))
    table.resizeColumnsToContents()
    table.horizontalHeader().setSectionResizeMode(names, qt.QHeaderView.Stretch)  # they give way in a narrow panel
    table.resizeRowsToContents()
    height = table.horizontalHeader().sizeHint.height() + table.verticalHeader().length() + 2 * table.frameWidth
    table.setFixedHeight(height)
    table.visible = bool(rows)
