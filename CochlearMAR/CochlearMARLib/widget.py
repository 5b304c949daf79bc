from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _

from cochlearct.anatomy.result import INFERRED, POINT_NAMES
from CochlearCTLib.panel import Panel, fillTable
from CochlearCTLib.views import showScan, startPlacing
from CochlearMARLib import wording
from CochlearMARLib.case import Case
from CochlearMARLib.casepanel import CasePanel
from CochlearMARLib.contactpanel import ContactPanel
from CochlearMARLib.given import WITH_A_SIDE
from CochlearMARLib.logic import CochlearMARLogic
from CochlearMARLib.result import RestoredEars


class CochlearMARWidget(Panel[RestoredEars]):
    LOGIC = CochlearMARLogic

    def setupControls(self) -> None:
        ui, settings = self.ui, self.settings
        ways = {
            "find": _("Find them automatically"),
            "landmarks": _("Use HeadLocNet's landmarks"),
            "point": _("Use one point and a side"),
            "threePoints": _("Use three points and a side"),
        }
        settings.bindChoice("ears", ui.earsBox, ways)
        settings.bindNode("point", ui.pointSelector)
        sides = {"": _("Choose a side"), "left": _("Patient's left"), "right": _("Patient's right")}
        settings.bindChoice("side", ui.sideBox, sides)
        settings.bindNode("preCT", ui.preCTSelector)
        settings.bindFlag("anatomy", ui.anatomyBox, default=True)
        ui.placeButton.connect("clicked()", self.onPlacePoint)
        ui.showLeftButton.connect("clicked()", lambda: self.result.show("left"))
        ui.showRightButton.connect("clicked()", lambda: self.result.show("right"))
        ui.cochleaLeftButton.connect("clicked()", lambda: self.result.showCochlea("left"))
        ui.cochleaRightButton.connect("clicked()", lambda: self.result.showCochlea("right"))
        ui.refitButton.connect("clicked()", lambda: self.onRefit(reset=False))
        ui.resetButton.connect("clicked()", lambda: self.onRefit(reset=True))
        ui.inferredLabel.text = INFERRED
        self.casePanel, self.contactPanel = CasePanel(self), ContactPanel(self)

    def cleanup(self) -> None:
        self.contactPanel.removeObservers()
        super().cleanup()

    @property
    def case(self) -> Case:
        return Case(self.ui.scanSelector.currentNode())

    def options(self) -> dict[str, Any]:
        options = self.settings.values()
        return options if options["ears"] in WITH_A_SIDE else {**options, "point": None, "side": ""}

    def updateControls(self) -> None:
        ui, way = self.ui, self.settings.values()["ears"]
        for control in (ui.pointLabel, ui.pointRow, ui.sideLabel, ui.sideBox):
            control.visible = way in WITH_A_SIDE
        ui.placeButton.text = _("Place three points") if way == "threePoints" else _("Place a point")
        ui.threePointsLabel.visible = way == "threePoints"
        self.casePanel.update()

    def showResult(self, result: RestoredEars) -> None:
        ui, rows = self.ui, wording.scoreRows(result)
        ui.detailsLabel.text = wording.details(result)
        ui.showLeftButton.visible, ui.showRightButton.visible = result.canShow("left"), result.canShow("right")
        ui.cautionLabel.visible = any(map(result.canShow, result.sides))
        ui.scoreLabel.text, ui.scoreLabel.visible = wording.scoreTitle(result), bool(rows)
        fillTable(ui.scoreTable, wording.scoreHeaders(), rows)
        self._showAnatomy(result)
        self.casePanel.showResult(result)
        self.contactPanel.showResult(result)

    def _showAnatomy(self, result: RestoredEars) -> None:
        ui, (headers, rows), remarks = self.ui, wording.measureTable(result), wording.anatomyDetails(result)
        ui.anatomyLabel.text, ui.anatomyLabel.visible = remarks, bool(remarks)
        fillTable(ui.measureTable, headers, rows, names=0)
        ui.inferredLabel.visible = bool(rows)
        for side, button in (("left", ui.cochleaLeftButton), ("right", ui.cochleaRightButton)):
            button.visible = side in result.sides and bool(result.measures(side))
        ui.hintLabel.visible = ui.refitButton.visible = ui.resetButton.visible = any(
            result.pointsNode(side) or result.isHeld(side) for side in result.sides
        )
        ui.refitButton.enabled = not self.busy and any(map(result.needsRefit, result.sides))
        ui.resetButton.enabled = not self.busy and any(map(result.canReset, result.sides))

    def present(self, result: RestoredEars) -> None:
        if side := next(filter(result.canShow, result.sides), None):
            result.show(side)
        elif side := next((each.side for each in result.implants if each.electrodes.contacts), None):
            self.contactPanel.showEar(side)
        elif side := next(filter(result.measures, result.sides), None):
            result.showCochlea(side)
        else:
            result.showOverlays()
            showScan(result.scan)

    def onRefit(self, *, reset: bool) -> None:
        """The views stay as they are, so that the change can be seen."""
        self.run(lambda: self.logic.startRefit(self.result.scan, reset=reset), RestoredEars.showOverlays)

    def onPlacePoint(self) -> None:
        """Always in a new list: the selected one may be the user's own."""
        name = slicer.mrmlScene.GenerateUniqueName(_("Cochlea"))
        point = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
        point.CreateDefaultDisplayNodes()
        three = self.settings.values()["ears"] == "threePoints"
        for label in POINT_NAMES if three else ():  # each click places the next of these
            point.UnsetNthControlPointPosition(point.AddControlPoint([0, 0, 0], label.replace("_", " ")))
        point.SetFixedNumberOfControlPoints(three)
        self.ui.pointSelector.setCurrentNode(point)
        if scan := self.ui.scanSelector.currentNode():
            showScan(scan)
        startPlacing(point, several=three)
