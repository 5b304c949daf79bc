from __future__ import annotations

from CochlearCTLib.panel import Panel, fillTable
from CochlearCTLib.sample import loadAtlas
from CochlearCTLib.views import showScan
from HeadLocNetLib import wording
from HeadLocNetLib.logic import HeadLocNetLogic
from HeadLocNetLib.result import LocatedEars

_EAR_MM = 50.0


class HeadLocNetWidget(Panel[LocatedEars]):
    LOGIC = HeadLocNetLogic

    def setupControls(self) -> None:
        ui, settings = self.ui, self.settings
        settings.bindFlag("roi", ui.roiBox)
        settings.bindFlag("crop", ui.cropBox)
        settings.bindFlag("heatMaps", ui.heatMapsBox)
        settings.bindFlag("refine", ui.refineBox)
        settings.bindNode("atlas", ui.atlasSelector)
        settings.bindNode("atlasLeft", ui.atlasLeftSelector)
        settings.bindNode("atlasRight", ui.atlasRightSelector)
        ui.loadAtlasButton.connect("clicked()", loadAtlas)
        ui.landmarkTable.connect("cellClicked(int,int)", self.onLandmarkChosen)
        ui.landmarkTable.connect("cellActivated(int,int)", self.onLandmarkChosen)
        ui.resetButton.connect("clicked()", self.onReset)
        self._rows: list[tuple[str, str]] = []

    def showResult(self, result: LocatedEars) -> None:
        self.ui.headlineLabel.text = wording.headline(result)
        self.ui.detailsLabel.text = wording.details(result)
        rows = wording.landmarkRows(result)
        self._rows = list(rows)
        fillTable(self.ui.landmarkTable, wording.landmarkHeaders(), list(rows.values()))
        self.ui.hintLabel.visible = bool(rows)
        self.ui.resetButton.visible = any(result.edits(side) for side in result.sides)

    def present(self, result: LocatedEars) -> None:
        if result.sides:
            result.show(result.sides[0], fieldMm=_EAR_MM)
        else:
            result.showOverlays()
            showScan(result.scan)

    def onLandmarkChosen(self, row: int) -> None:
        self.result.show(*self._rows[row])

    def onReset(self) -> None:
        with self.logic.watcher.writing():
            self.result.resetLandmarks()
