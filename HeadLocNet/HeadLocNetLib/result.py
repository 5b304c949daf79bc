"""HeadLocNet's outputs in the scene."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct.geometry import transform
from CochlearCTLib.frames import FLIP, Node, frameOf
from CochlearCTLib.landmarks import Landmarks
from CochlearCTLib.placement import Placement
from CochlearCTLib.pointlists import earTitle
from CochlearCTLib.views import aim, setBoneWindow, showScan
from CochlearCTLib.worker.points import CENTRE, fit, pairs
from HeadLocNetLib import looks

_ROI_MM = 15.0


class LocatedEars(Landmarks):
    """Each node is None for an ear that was not found, or if it was not asked for."""

    @property
    def content(self) -> str:
        """`both`, `left`, `right` or `neither`."""
        return self.data["content"]

    def transformNode(self, side: str) -> Node | None:
        """Put the scan under it, in place of any linear transform that it has, to align that ear with the atlas."""
        return self.outputs[f"{side}.transform"]

    def roiNode(self, side: str) -> Node | None:
        return self.outputs[f"{side}.roi"]

    def cropNode(self, side: str) -> Node | None:
        return self.outputs[f"{side}.crop"]

    def heatMapNode(self, side: str) -> Node | None:
        return self.outputs[f"{side}.heatMap"]

    def toAtlas(self, side: str) -> tuple[np.ndarray | None, dict[str, Any]]:
        """The transform from stored positions, and its refinement if that began from the present landmarks."""
        ear = self.data["ears"][side]
        fitted, refined = fit(self.positions(side), ear["atlas"]), ear["refined"]
        if fitted is None or not refined or not np.allclose(fitted, refined["start"], atol=1e-3):
            return fitted, {}
        return np.array(refined.get("matrix", fitted)), refined

    def residualMm(self, side: str) -> float:
        """RMS distance from the transformed landmarks to the atlas's; NaN where there is no transform."""
        matrix = self.toAtlas(side)[0]
        if matrix is None:
            return float("nan")
        points, atlas = pairs(self.positions(side), self.data["ears"][side]["atlas"])
        return float(np.sqrt(((transform(matrix, points) - atlas) ** 2).sum(1).mean()))

    def show(self, side: str, name: str = CENTRE, fieldMm: float | None = None) -> None:
        """Centre the slice views on a landmark, and zoom them if `fieldMm` is given."""
        self.showOverlays()
        showScan(self.scan, self.heatMapNode(side))
        points = self.positions(side)
        if name == CENTRE and name not in self._foundNames(side):
            name = next(iter(points), name)
        if (point := points.get(name)) is not None:
            for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
                aim(view, self.toWorld(point), fieldMm)

    def store(self, placement: Placement, reply: dict[str, Any], roi: bool) -> None:
        """Landmarks that the user moved stay where they are, as long as the scan is the same."""
        volumes = reply.pop("volumes")
        # Another model may give other landmarks, and its list must not hold the last one's.
        alike = [side for side, ear in reply["ears"].items() if ear["found"].keys() == self._foundNames(side)]
        carried = {side: self.edits(side) for side in alike if self.isCorrected(side)}
        self._beginCarrying(placement, reply, [self._role(side) for side in carried])
        for side in self.sides:
            if side not in alike:
                self.outputs.drop(self._role(side))
            if side in carried:
                self._writeLandmarks(side, skip=carried[side])
            elif self._foundNames(side):
                self._putPoints(side, _("{ear} landmarks").format(ear=earTitle(side)), reply["ears"][side]["found"])
            if self.landmarksNode(side):
                self._markExtrapolated(side, skip=carried.get(side, ()))
            self._putTransform(side)
            self._putRoi(side, roi)
            ear = earTitle(side)
            if node := self.putVolume(f"{side}.crop", _("{ear} cropped").format(ear=ear), volumes[side]["crop"]):
                setBoneWindow(node, like=self.scan)
            if node := self.putVolume(f"{side}.heatMap", _("{ear} heat map").format(ear=ear), volumes[side]["heatMap"]):
                looks.styleHeatMap(node)

    def _foundNames(self, side: str) -> set[str]:
        return set(self.data.get("ears", {}).get(side, {}).get("found", ()))

    def resetLandmarks(self) -> None:
        """Put every landmark back where the network found it."""
        for side in self.sides:
            if self.outputs.attached(f"{side}.landmarks"):
                self._writeLandmarks(side)
                self._markExtrapolated(side)

    def derive(self) -> None:
        for side in self.sides:
            positions, basis = self.positions(side), self.read(f"{side}.basis")
            same = positions.keys() == basis.keys() and np.allclose(*pairs(positions, basis), rtol=0, atol=1e-6)
            if same or not self.outputs.attached(f"{side}.landmarks"):
                continue
            # Once the scan is hardened under this transform, changing it would move the outputs off the scan.
            frame = self.outputs["frame"]
            if frame is frameOf(self.scan) or frame is not self.transformNode(side):
                self._putTransform(side)
            if self.roiNode(side) and not self.outputs.isEdited(f"{side}.roi") and CENTRE in positions:
                self._putRoi(side, True)

    def _writeLandmarks(self, side: str, skip: Container[str] = ()) -> None:
        found = self.data["ears"][side]["found"]
        self._writePoints(side, {name: point for name, point in found.items() if name not in skip})

    def _markExtrapolated(self, side: str, skip: Container[str] = ()) -> None:
        node: Node = self.landmarksNode(side)
        outside = self.data["ears"][side]["extrapolated"]
        for name, index in self.indices(side).items():
            if name not in skip:
                node.SetNthControlPointSelected(index, name not in outside)  # unselected points are grey
                node.SetNthControlPointDescription(index, "extrapolated" if name in outside else "")

    def _putTransform(self, side: str) -> None:
        role, matrix = f"{side}.transform", self.toAtlas(side)[0]
        self.write(f"{side}.basis", self.positions(side))
        if matrix is None:
            self.outputs.drop(role)
            return
        ras = FLIP @ matrix @ self.placement.frameToWorld @ FLIP
        name = _("{ear} to atlas").format(ear=earTitle(side))
        self.outputs.put(
            role, "vtkMRMLLinearTransformNode", name, lambda node: slicer.util.updateTransformMatrixFromArray(node, ras)
        )

    def _putRoi(self, side: str, wanted: bool) -> None:
        centre = self.positions(side).get(CENTRE)
        if not wanted or centre is None:
            self.outputs.drop(f"{side}.roi")
            return

        def write(node: Node) -> None:
            if not any(node.GetSize()):
                looks.styleRoi(node, side)
            node.SetCenter(self.toLocal(centre))
            node.SetSize([_ROI_MM] * 3)

        self.outputs.put(
            f"{side}.roi", "vtkMRMLMarkupsROINode", _("{ear} cochlea ROI").format(ear=earTitle(side)), write
        )
