"""HeadLocNet's outputs in the scene."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct.geometry import transform
from cochlearct.landmarks import LANDMARKS
from CochlearCTLib.frames import FLIP, Node, flip, frameOf, placedPoints
from CochlearCTLib.landmarks import Landmarks, earTitle
from CochlearCTLib.placement import Placement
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
        self.showMarkupsOf(self.scan)
        showScan(self.scan, self.heatMapNode(side))
        if (point := self.positions(side).get(name)) is not None:
            for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
                aim(view, self.toWorld(point), fieldMm)

    def store(self, placement: Placement, reply: dict[str, Any], roi: bool) -> None:
        """Landmarks that the user moved stay where they are, as long as the scan is the same."""
        volumes = reply.pop("volumes")
        carried = {
            side: (self.edits(side), placedPoints(self.landmarksNode(side)))
            for side in reply["ears"]
            if self.isCurrent
            and self.outputs.attached(f"{side}.landmarks")
            and self.outputs.isEdited(f"{side}.landmarks")
        }
        self.begin(placement, reply, keep=[f"{side}.landmarks" for side in carried])
        for side in self.sides:
            if side in carried:
                self._carry(side, *carried[side])
            else:
                self._putLandmarks(side)
            self._putTransform(side)
            self._putRoi(side, roi)
            ear = earTitle(side)
            if node := self.putVolume(f"{side}.crop", _("{ear} cropped").format(ear=ear), volumes[side]["crop"]):
                setBoneWindow(node, like=self.scan)
            if node := self.putVolume(f"{side}.heatMap", _("{ear} heat map").format(ear=ear), volumes[side]["heatMap"]):
                looks.styleHeatMap(node)

    def resetLandmarks(self) -> None:
        """Put every landmark back where the network found it."""
        for side in self.sides:
            if node := self.outputs.attached(f"{side}.landmarks"):
                self._writeLandmarks(side, node)

    def derive(self) -> None:
        for side in self.sides:
            positions, basis = self.positions(side), self._read(f"{side}.basis")
            same = positions.keys() == basis.keys() and np.allclose(*pairs(positions, basis), rtol=0, atol=1e-6)
            if same or not self.outputs.attached(f"{side}.landmarks"):
                continue
            # Once the scan is hardened under this transform, changing it would move the outputs off the scan.
            frame = self.outputs["frame"]
            if frame is frameOf(self.scan) or frame is not self.transformNode(side):
                self._putTransform(side)
            if self.roiNode(side) and not self.outputs.isEdited(f"{side}.roi") and CENTRE in positions:
                self._putRoi(side, True)

    def _putLandmarks(self, side: str) -> None:
        role, name = f"{side}.landmarks", _("{ear} landmarks").format(ear=earTitle(side))
        if not self.landmarksNode(side):
            self._write(f"{side}.ids", {})
        self.outputs.put(role, "vtkMRMLMarkupsFiducialNode", name, lambda node: self._writeLandmarks(side, node))

    def _carry(self, side: str, edits: Container[str], before: dict[int, np.ndarray]) -> None:
        node: Node = self.landmarksNode(side)
        for index, point in before.items():  # the list may have a new parent by now
            node.SetNthControlPointPositionWorld(index, *flip(point))
        self._writeLandmarks(side, node, skip=edits)
        self.outputs.remember(f"{side}.landmarks", None)

    def _writeLandmarks(self, side: str, node: Node, skip: Container[str] = ()) -> None:
        ear, ids = self.data["ears"][side], self._read(f"{side}.ids")
        if not ids:
            looks.styleLandmarks(node, side)
        indices = self.indices(side)
        with slicer.util.NodeModify(node):
            node.SetFixedNumberOfControlPoints(False)
            for name in (name for name in LANDMARKS if name not in skip):
                local = self._toLocal(ear["found"][name])
                index = indices[name] if name in indices else node.AddControlPoint(local, looks.pointLabel(side, name))
                node.SetNthControlPointPosition(index, *local)
                node.SetNthControlPointSelected(index, name not in ear["extrapolated"])  # unselected points are grey
                node.SetNthControlPointDescription(index, "extrapolated" if name in ear["extrapolated"] else "")
                ids[name] = node.GetNthControlPointID(index)
            node.SetFixedNumberOfControlPoints(True)  # Delete then only unplaces a point, which can be placed again
            self._write(f"{side}.ids", ids)

    def _putTransform(self, side: str) -> None:
        role, matrix = f"{side}.transform", self.toAtlas(side)[0]
        self._write(f"{side}.basis", self.positions(side))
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
            node.SetCenter(self._toLocal(centre))
            node.SetSize([_ROI_MM] * 3)

        self.outputs.put(
            f"{side}.roi", "vtkMRMLMarkupsROINode", _("{ear} cochlea ROI").format(ear=earTitle(side)), write
        )

    def _toLocal(self, point: Any) -> list[float]:
        return flip(transform(self.placement.toFrame, point)).tolist()
