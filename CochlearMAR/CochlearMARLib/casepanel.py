"""The part of the panel that belongs to the selected scan's patient: arrays, catalogue, case label and report."""

from __future__ import annotations

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import qt
from slicer.i18n import tr as _

from CochlearCTLib.dicom import isFromDicom
from CochlearCTLib.installing import ensureReportPackages, missingForReport
from CochlearMARLib.result import RestoredEars

if TYPE_CHECKING:
    from CochlearMARLib.widget import CochlearMARWidget


class CasePanel:
    def __init__(self, panel: CochlearMARWidget) -> None:
        self._panel, self._ui = panel, panel.ui
        self._boxes = {"right": self._ui.rightArrayBox, "left": self._ui.leftArrayBox}
        self._names: list[str | None] = []
        self._titles: list[str] = []
        self._needsPackages = bool(missingForReport())
        ui = self._ui
        ui.rightArrayBox.connect("currentIndexChanged(int)", lambda index: self._onArray("right", index))
        ui.leftArrayBox.connect("currentIndexChanged(int)", lambda index: self._onArray("left", index))
        ui.loadCatalogueButton.connect("clicked()", self._onLoadCatalogue)
        ui.forgetCatalogueButton.connect("clicked()", lambda: self._useCatalogue(None))
        ui.caseLabelEdit.connect("textEdited(QString)", lambda text: panel.case.setLabel(text))
        ui.installButton.connect("clicked()", self._onInstall)
        ui.reportButton.connect("clicked()", self._onReport)
        ui.exportButton.connect("clicked()", self._onExport)

    def update(self) -> None:
        ui, case = self._ui, self._panel.case
        arrays = case.catalogue.arrays
        self._names = [None, *(array.name for array in arrays)]
        titles = [_("Not named: infer it"), *(f"{array.maker.name} {array.name}" for array in arrays)]
        for side, box in self._boxes.items():
            wasBlocked = box.blockSignals(True)
            if titles != self._titles:
                box.clear()
                box.addItems(titles)
            box.setCurrentIndex(self._names.index(case.array(side)))
            box.blockSignals(wasBlocked)
            box.enabled = bool(case.scan)
        self._titles = titles
        ui.loadCatalogueButton.enabled, ui.forgetCatalogueButton.enabled = bool(case.scan), bool(case.catalogueText)
        if ui.caseLabelEdit.text != case.label:
            ui.caseLabelEdit.text = case.label
        ui.installButton.visible = self._needsPackages = self._needsPackages and bool(missingForReport())

    def showResult(self, result: RestoredEars) -> None:
        ui, busy = self._ui, self._panel.busy
        ui.reportRow.visible, ui.reportButton.enabled, ui.exportButton.enabled = bool(result.sides), not busy, not busy
        ui.exportButton.visible = any(map(result.canShow, result.sides)) and isFromDicom(result.scan)

    def _onArray(self, side: str, index: int) -> None:
        self._panel.case.setArray(side, self._names[index])

    def _onLoadCatalogue(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self._panel.parent, _("Your catalogue"), "", "JSON (*.json);;* (*)"):
            self._useCatalogue(path)

    def _useCatalogue(self, path: str | None) -> None:
        with self._panel.reporting():
            self._panel.case.loadCatalogue(path)

    def _onInstall(self) -> None:
        with self._panel.reporting():
            ensureReportPackages()
        self._panel.refresh()

    def _newFolder(self, title: str, name: str) -> Path | None:
        """Inside the one that the user picks, so that nothing is ever replaced."""
        parent = qt.QFileDialog.getExistingDirectory(self._panel.parent, title)
        folders = (Path(parent, f"{name}-{number}") for number in count(1))
        return next(folder for folder in folders if not folder.exists()) if parent else None

    def _onReport(self) -> None:
        def onDone(page: Path) -> None:
            self._panel.say(_("The report is in {folder}.").format(folder=page.parent))
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(page)))

        if folder := self._newFolder(_("Where to save the report"), "report"):
            self._panel.run(lambda: self._panel.logic.startReport(self._panel.case.scan, folder), onDone)

    def _onExport(self) -> None:
        def onDone(folder: Path) -> None:
            self._panel.say(_("The DICOM files, which name the patient, are in {folder}.").format(folder=folder))

        if folder := self._newFolder(_("Where to save the synthetic DICOM series"), "synthetic-dicom"):
            self._panel.run(lambda: self._panel.logic.startExport(self._panel.case.scan, folder), onDone)
