"""The part of the panel that holds the findings, one ear's contacts, and the predictions."""

from __future__ import annotations

from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from cochlearct.electrodes.result import NOT_ASSESSED, PRESENT
from CochlearCTLib.panel import fillTable
from CochlearCTLib.pointlists import earTitle
from CochlearCTLib.views import displaysOf
from CochlearMARLib import contactwording
from CochlearMARLib.contactviews import linkPlot, showChosen, showContacts
from CochlearMARLib.implant import Implant
from CochlearMARLib.result import RestoredEars

if TYPE_CHECKING:
    from CochlearMARLib.widget import CochlearMARWidget

_TINTS = {PRESENT: (217, 83, 79, 110), NOT_ASSESSED: (240, 173, 78, 110)}  # legible in the light and the dark theme
_NOTE_PIXELS = 50


class ContactPanel(slicer.util.VTKObservationMixin):
    def __init__(self, panel: CochlearMARWidget) -> None:
        super().__init__()
        self._panel, self._ui, self._side = panel, panel.ui, ""
        self._shownNumbers: tuple[Any, ...] = ()
        ui = self._ui
        ui.columnsBox.addItems(list(contactwording.columnSets()))
        ui.columnsBox.connect("currentIndexChanged(int)", panel.refresh)
        ui.contactTable.connect("cellClicked(int,int)", self._onRow)
        ui.contactTable.connect("cellActivated(int,int)", self._onRow)
        ui.contactTable.connect("cellChanged(int,int)", self._onTicked)
        ui.disabledEdit.connect("editingFinished()", self._onDisabled)
        for button, action in (
            (ui.contactsRightButton, lambda: self.showEar("right")),
            (ui.contactsLeftButton, lambda: self.showEar("left")),
            (ui.addContactButton, lambda: self._onPlace(entry=False)),
            (ui.entryButton, lambda: self._onPlace(entry=True)),
            (ui.deleteContactButton, lambda: self._implant.remove(self._implant.chosen or 0)),
            (ui.reverseButton, lambda: self._implant.reverse()),
            (ui.resetContactsButton, self._onReset),
            (ui.loadTableButton, self._onLoadTable),
            (ui.defaultTableButton, lambda: panel.case.loadTable(self._side, None)),
        ):
            button.connect("clicked()", self._guarded(action))

    @property
    def _implant(self) -> Implant:
        return Implant(self._panel.result, self._side)

    def _guarded(self, action: Callable[[], None]) -> Callable[[], None]:
        def slot() -> None:
            with self._panel.reporting(self._ui.contactErrorLabel):
                action()

        return slot

    def showResult(self, result: RestoredEars) -> None:
        ui, implants = self._ui, result.implants
        self._showFindings(implants, result.sideWarnings)
        searched = [each.side for each in implants if each.search]
        ui.contactsSection.visible = bool(searched)
        ui.contactsRightButton.visible, ui.contactsLeftButton.visible = "right" in searched, "left" in searched
        if searched:
            self._side = self._side if self._side in searched else searched[0]
            self._showContacts(Implant(result, self._side))
        sides = sorted(result.sides, reverse=True)
        headers, rows = contactwording.predictionTable(
            {side: each for side in sides if (each := result.predictions(side))}
        )
        ui.predictionsSection.visible = bool(rows)
        fillTable(ui.predictionTable, headers, rows, names=0)
        self._watch(implants)

    def _showFindings(self, implants: list[Implant], warnings: list[str]) -> None:
        ui, ears = self._ui, [each.electrodes for each in implants]
        fillTable(ui.findingsTable, *contactwording.findingsTable(ears), names=0)
        for column, ear in enumerate(ears, 1):
            for row, finding in enumerate(ear.findings.values()):
                item = ui.findingsTable.item(row, column)
                item.setBackground(qt.QBrush(qt.QColor(*_TINTS.get(finding.status, (0, 0, 0, 0)))))
                item.setToolTip(f"<p>{escape(finding.reason)}</p>")
        reasons = "\n".join([*warnings, *contactwording.findingReasons(ears)])
        ui.findingsLabel.text, ui.findingsLabel.visible = reasons, bool(reasons)

    def _showContacts(self, implant: Implant) -> None:
        ui, ear, chosen, case = self._ui, implant.electrodes, implant.chosen, implant.result.case
        if self._shownNumbers[:2] != (case.scan, implant.side):
            ui.contactErrorLabel.visible = False
        ui.contactsSection.text = _("Contacts: {ear}").format(ear=earTitle(implant.side))
        kept = _("Your edits were kept, so the last run's contacts are not in use; Reset takes them.")
        ui.summaryLabel.text = "\n".join([contactwording.summary(ear), *([kept] if implant.hasNewerSearch else [])])
        table, headers = ui.contactTable, list(contactwording.columnSets().values())[ui.columnsBox.currentIndex]
        wasBlocked = table.blockSignals(True)
        fillTable(table, *contactwording.panelTable(ear, headers), names=len(headers) + 1)
        for row, contact in enumerate(ear.contacts):
            table.item(row, 0).setCheckState(qt.Qt.Unchecked if contact.disabled else qt.Qt.Checked)
        table.resizeColumnToContents(0)
        table.minimumWidth = sum(map(table.columnWidth, range(len(headers) + 1))) + _NOTE_PIXELS  # no figure is cut off
        table.clearSelection()
        if chosen is not None:
            table.selectRow(chosen)
        table.blockSignals(wasBlocked)
        ui.adviceLabel.text = contactwording.advice(ear)
        ui.columnsRow.visible = ui.adviceLabel.visible = ui.contactHintLabel.visible = bool(ear.contacts)
        ui.addContactButton.enabled = ui.entryButton.enabled = bool(implant.contactsNode)
        ui.deleteContactButton.enabled, ui.reverseButton.enabled = chosen is not None, len(ear.contacts) > 1
        whole = implant.contactsNode and implant.tableNode and implant.chartNode
        ui.resetContactsButton.enabled = implant.list.isEdited or implant.hasNewerSearch or not whole
        ui.defaultTableButton.enabled = bool(case.table(implant.side))
        ui.tableNameLabel.text = _("The patient's own") if case.table(implant.side) else _("The maker's default")
        numbers = (case.scan, implant.side, ", ".join(f"E{number}" for number in case.disabled(implant.side)))
        if numbers != self._shownNumbers:  # and so not while the user is typing
            self._shownNumbers, ui.disabledEdit.text = numbers, numbers[-1]

    def _watch(self, implants: list[Implant]) -> None:
        """A contact that is clicked or dragged in a view becomes the chosen one."""
        self.removeObservers()
        for node in filter(None, (each.contactsNode for each in implants)):
            self.addObserver(node, node.PointStartInteractionEvent, self._onPointTouched)
            for display in displaysOf(node):
                self.addObserver(display, display.JumpToPointEvent, self._onPointTouched)
        linkPlot()

    def _onPointTouched(self, caller: Any, event: Any) -> None:
        node = caller.GetMarkupsNode() if caller.IsA("vtkMRMLDisplayNode") else caller
        displays = [caller] if node is not caller else displaysOf(node)
        touched = {node.GetNthControlPointID(n) for each in displays if (n := each.GetActiveControlPoint()) >= 0}
        for implant in self._panel.result.implants if self._panel.result else ():
            for contact, key in enumerate(implant.list.placed() if implant.contactsNode is node else ()):
                if key in touched:
                    self._side = implant.side
                    implant.choose(contact)

    def showEar(self, side: str) -> None:
        self._side = side
        showContacts(self._implant)
        self._panel.refresh()

    def _onRow(self, row: int) -> None:
        self._implant.choose(row)
        showChosen(self._implant)
        self._panel.refresh()

    def _onTicked(self, row: int) -> None:
        self._implant.switch(row, on=self._ui.contactTable.item(row, 0).checkState() == qt.Qt.Checked)

    def _onDisabled(self) -> None:
        if self._shownNumbers and self._ui.disabledEdit.text != self._shownNumbers[-1]:
            typed, self._shownNumbers = self._ui.disabledEdit.text, (*self._shownNumbers[:2], None)
            self._guarded(lambda: self._panel.case.setDisabled(self._side, typed))()
            self._panel.refresh()

    def _onPlace(self, *, entry: bool) -> None:
        node = self._implant.contactsNode
        if node and not (node.GetDisplayVisibility() and node.GetDisplayNode().GetVisibility2D()):
            self.showEar(self._side)
        self._implant.place(entry=entry)

    def _onReset(self) -> None:
        question = _("Forget your edits of this ear's contacts?")
        if not self._implant.list.isEdited or slicer.util.confirmOkCancelDisplay(question):
            self._implant.reset()

    def _onLoadTable(self) -> None:
        title = _("{ear}: the patient's frequency table").format(ear=earTitle(self._side))
        if path := qt.QFileDialog.getOpenFileName(self._panel.parent, title, "", "CSV (*.csv *.tsv *.txt);;* (*)"):
            self._panel.case.loadTable(self._side, path)
