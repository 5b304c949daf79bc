"""What a module found on one scan. It lives wholly in the scene, so it is saved and loaded with it."""

from __future__ import annotations

import json
from collections.abc import Container
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.geometry import transform
from cochlearct.volume import Volume
from CochlearCTLib.frames import Node, flip, frameOf
from CochlearCTLib.outputs import Outputs
from CochlearCTLib.placement import Placement
from CochlearCTLib.volumes import writeVolume

FORMAT = "1.1"
_READABLE = ("1", FORMAT)
_KIND_ATTRIBUTE = "CochlearCT.Result"

R = TypeVar("R", bound="Result")


class Result:
    """A view of one hidden `record` node, which refers to the scan and the outputs and holds the rest as JSON.

    An output's role is its side and its kind, such as `left.landmarks`.
    """

    MODULE: ClassVar[str]

    def __init__(self, record: Node) -> None:
        self.record = record
        self.outputs = Outputs(record, self.MODULE)

    @classmethod
    def _records(cls) -> list[Node]:
        return [
            n for n in _allRecords() if n.GetAttribute(_KIND_ATTRIBUTE) == cls.MODULE and n.GetNodeReference("scan")
        ]

    @classmethod
    def all(cls: type[R]) -> list[R]:
        return [cls(record) for record in cls._records() if record.GetParameter("format") in _READABLE]

    @classmethod
    def find(cls: type[R], scan: Node | None) -> R | None:
        for record in cls._records():
            if record.GetNodeReference("scan") is scan:
                if record.GetParameter("format") not in _READABLE:
                    raise Refusal(_("This scan's results were saved by a newer CochlearCT; update the extension."))
                return cls(record)
        return None

    @classmethod
    def create(cls: type[R], scan: Node) -> R:
        record = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", f"{cls.MODULE} result")
        record.SetAttribute(_KIND_ATTRIBUTE, cls.MODULE)
        record.SetParameter("format", FORMAT)
        record.SetNodeReferenceID("scan", scan.GetID())
        return cls(record)

    @property
    def scan(self) -> Node:
        return self.record.GetNodeReference("scan")

    @property
    def data(self) -> dict[str, Any]:
        return self.read("data")

    @property
    def sides(self) -> list[str]:
        return list(self.data["ears"])

    @property
    def placement(self) -> Placement:
        stored = self.read("placement")
        return Placement(stored["checksum"], np.array(stored["probes"]), np.array(stored["frameToWorld"]))

    @property
    def isCurrent(self) -> bool:
        """False once the scan's voxels or shape are no longer those that were analysed."""
        return bool(self.scan and self.data) and self.placement.holds(self.scan, self.outputs["frame"])

    @property
    def notes(self) -> list[str]:
        kept = _("Nodes that you edited or use were not overwritten: their names end in “kept from an earlier run”.")
        return [*self.data["notes"], *([kept] if self.record.GetParameter("setAside") else [])]

    def toWorld(self, points: Any) -> np.ndarray:
        """Stored positions as they lie now, in RAS."""
        return flip(transform(self.placement.motion(self.outputs["frame"]), points))

    @property
    def fromWorld(self) -> np.ndarray:
        """From LPS as the scan lies now to stored positions."""
        return np.linalg.inv(self.placement.motion(self.outputs["frame"]))

    def showOverlays(self) -> None:
        """Hide every other result's: another scan's could be read on this one, and the other module's cover it."""
        for record in _allRecords():
            if record.GetParameter("format") in _READABLE:
                for node in filter(_isOverlay, Outputs(record, self.MODULE).nodes):
                    node.SetDisplayVisibility(record is self.record and self.isCurrent)

    def begin(self, placement: Placement, data: dict[str, Any], keep: Container[str] = ()) -> None:
        """Take up a new run. Edited outputs are set aside, except for the roles that the caller will `keep`."""
        self._mark(outOfDate=False)
        self.record.UnsetParameter("setAside")
        for role in self.outputs.roles:
            if role not in keep and (self.outputs.isEdited(role) or role.partition(".")[0] not in data["ears"]):
                self.outputs.drop(role)
        self.outputs.moveTo(frameOf(self.scan))
        self.write("placement", vars(placement))
        self._writeData(data)

    def _writeData(self, data: dict[str, Any]) -> None:
        self.record.SetParameter("format", FORMAT)
        self.write("data", data)

    def putVolume(self, role: str, name: str, volume: Volume | None) -> Node | None:
        if volume is None:
            self.outputs.drop(role)
            return None
        local = replace(volume, affine=self.placement.toFrame @ volume.affine)
        return self.outputs.put(role, "vtkMRMLScalarVolumeNode", name, lambda node: writeVolume(node, local))

    def refresh(self) -> None:
        """Follow the scan to another transform, or else mark the outputs as out of date."""
        frame = frameOf(self.scan)
        if frame is not self.outputs["frame"] and self.placement.holds(self.scan, frame):
            self.outputs.moveTo(frame)
        current = self.isCurrent
        self._mark(outOfDate=not current)
        if current:
            self.derive()

    def derive(self) -> None:
        """Update the outputs that are computed from others, which the user may have moved."""

    def _mark(self, outOfDate: bool) -> None:
        mark = self.record.GetParameter("mark")  # kept, so that it can be taken off in another language
        if bool(mark) == outOfDate:
            return
        newMark = _("OUT OF DATE") if outOfDate else ""
        self.record.SetParameter("mark", newMark)
        for node in self.outputs.nodes:
            node.SetName(f"{newMark} {node.GetName()}" if outOfDate else node.GetName().removeprefix(f"{mark} "))
            if _isOverlay(node):
                node.SetDisplayVisibility(not outOfDate)
            elif outOfDate:
                _takeOutOfViews(node)

    def read(self, key: str) -> Any:
        return json.loads(self.record.GetParameter(key) or "{}")

    def write(self, key: str, value: Any) -> None:
        self.record.SetParameter(key, json.dumps(value, default=np.ndarray.tolist))


def _allRecords() -> list[Node]:
    nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
    return [node for node in nodes if node.GetAttribute(_KIND_ATTRIBUTE)]


def _isOverlay(node: Node) -> bool:
    """Whether it is drawn over whatever volume a view shows."""
    return node.IsA("vtkMRMLMarkupsNode") or node.IsA("vtkMRMLSegmentationNode")


def _takeOutOfViews(node: Node) -> None:
    for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if view.GetBackgroundVolumeID() == node.GetID():
            view.SetBackgroundVolumeID(None)
        if view.GetForegroundVolumeID() == node.GetID():
            view.SetForegroundVolumeID(None)
    for view in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
        if view.GetPlotChartNodeID() == node.GetID():
            view.SetPlotChartNodeID(None)
