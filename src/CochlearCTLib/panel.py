"""What both panels do: settings, Apply and Cancel, progress, the log, and the selected scan's result."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
        self._onDone: Callable[[Any], None] = self.present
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
        self.run(lambda: self.logic.start(**self.options()), self._onApplied)

    def _onApplied(self, result: R) -> None:
        self.ui.logText.appendPlainText(_("Done: model {model}, on {device}.").format(**result.data))
        self.ui.scanSelector.setCurrentNode(result.scan)
        self.present(result)

    def run(self, start: Callable[[], Job], onDone: Callable[[Any], None]) -> None:
        """Follow the job that `start` begins, and hand its result to `onDone`."""
        self._onDone = onDone
        self.ui.logText.clear()
        self._starting = True
        with self.reporting():
            self.say(_("Starting. Installing packages, if that is needed, takes several minutes."))
            self.refresh()
            self.job = job = start()
            job.onChange, job.onLog = self._onJobChange, self.ui.logText.appendPlainText
            self._onJobChange()
        self._starting = False
        self.refresh()

    @contextmanager
    def reporting(self, label: Any = None) -> Iterator[None]:
        """Show an error in the label, or else below Apply, in place of the last message."""
        self._messageScan = self._messageScan if self.job else self.ui.scanSelector.currentNode()
        self.say("", label=label)
        try:
            yield
        except Exception as error:
            if not isinstance(error, Refusal):
                self.ui.logText.appendPlainText(traceback.format_exc())
            self._sayError(error, label)

    def onCancel(self) -> None:
        if self.job:
            self.job.cancel()

    def _onJobChange(self) -> None:
        job = self.job
        assert job
        if job.running:
            self.ui.progressBar.value = round(100 * job.fraction)
            self.say(job.step)
            return
        self.job = None
        if job.error:
            self._sayError(job.error)
        else:
            self.say("")
            self._onDone(job.result)
        self.refresh()

    def say(self, text: str, style: str = "", label: Any = None) -> None:
        label = label or self.ui.statusLabel
        label.text, label.styleSheet, label.visible = text, style, bool(text)

    def _sayError(self, error: Exception, label: Any = None) -> None:
        text = (
            str(error) if isinstance(error, Refusal) else _("{error}\nThe log is under Advanced.").format(error=error)
        )
        self.say(text, "" if isinstance(error, Cancelled) else _ERROR_STYLE, label)

    def refresh(self) -> None:
        scan, busy = self.ui.scanSelector.currentNode(), self.busy
        self.ui.inputs.enabled = self.ui.deviceBox.enabled = self.ui.modelEdit.enabled = not busy
        self.ui.applyButton.enabled = bool(scan) and not busy
        self.ui.cancelButton.visible = self.ui.progressBar.visible = bool(self.job)
        self.ui.sampleButton.visible = not scan
        if scan is not self._messageScan and not busy:
            self.say("")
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
            if item := table.item(row, column):  # the user may be clicking this very item
                item.setText(text)
            else:
                table.setItem(row, column, qt.QTableWidgetItem(text))
    table.resizeColumnsToContents()
    table.horizontalHeader().setSectionResizeMode(names, qt.QHeaderView.Stretch)  # they give way in a narrow panel
    table.resizeRowsToContents()
    height = table.horizontalHeader().sizeHint.height() + table.verticalHeader().length() + 2 * table.frameWidth
    table.setFixedHeight(height)
    table.visible = bool(rows)
