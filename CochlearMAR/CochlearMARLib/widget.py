from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _

from CochlearCTLib.panel import Panel, fillTable
from CochlearCTLib.views import showScan
from CochlearMARLib import wording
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
        }
        settings.bindChoice("ears", ui.earsBox, ways)
        settings.bindNode("point", ui.pointSelector)
        sides = {"": _("Choose a side"), "left": _("Patient's left"), "right": _("Patient's right")}
        settings.bindChoice("side", ui.sideBox, sides)
        settings.bindNode("preCT", ui.preCTSelector)
        ui.placeButton.connect("clicked()", self.onPlacePoint)
        ui.showLeftButton.connect("clicked()", lambda: self.result.show("left"))
        ui.showRightButton.connect("clicked()", lambda: self.result.show("right"))

    def options(self) -> dict[str, Any]:
        options = self.settings.values()
        return options if options["ears"] == "point" else {**options, "point": None, "side": ""}

    def updateControls(self) -> None:
        ui = self.ui
        for control in (ui.pointLabel, ui.pointRow, ui.sideLabel, ui.sideBox):
            control.visible = self.settings.values()["ears"] == "point"

    def showResult(self, result: RestoredEars) -> None:
        ui, rows = self.ui, wording.scoreRows(result)
        ui.detailsLabel.text = wording.details(result)
        ui.showLeftButton.visible, ui.showRightButton.visible = result.canShow("left"), result.canShow("right")
        ui.cautionLabel.visible = any(map(result.canShow, result.sides))
        ui.scoreLabel.text, ui.scoreLabel.visible = wording.scoreTitle(result), bool(rows)
        fillTable(ui.scoreTable, wording.scoreHeaders(), rows)

    def present(self, result: RestoredEars) -> None:
        if side := next(filter(result.canShow, result.sides), None):
            result.show(side)
        else:
            showScan(result.scan)

    def onPlacePoint(self) -> None:
        """Always in a new list: the selected one may be the user's own."""
        name = slicer.mrmlScene.GenerateUniqueName(_("Cochlea"))
        point = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
        point.CreateDefaultDisplayNodes()
        self.ui.pointSelector.setCurrentNode(point)
        if scan := self.ui.scanSelector.currentNode():
            showScan(scan)
        selection = slicer.app.applicationLogic().GetSelectionNode()
        selection.SetReferenceActivePlaceNodeClassName(point.GetClassName())
        selection.SetActivePlaceNodeID(point.GetID())
        slicer.app.applicationLogic().GetInteractionNode().SwitchToSinglePlaceMode()
