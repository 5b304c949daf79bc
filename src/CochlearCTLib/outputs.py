"""The nodes that a result owns: made once, updated in place, and never overwritten after a user edited them."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from CochlearCTLib.frames import Node, indexToLocal, placeUnder
from CochlearCTLib.segmentations import segmentMoments
from CochlearCTLib.tables import tableChecksum
from CochlearCTLib.volumes import checksum, hasVoxels

_FOLDER_ATTRIBUTE = "CochlearCT.Folder"
PARTS = "CochlearCT.Parts"
"""The role of an output's references to nodes that exist only for it, and go with it."""


class Outputs:
    """Each role is a node reference of `record`, which also remembers what was last written to that node."""

    def __init__(self, record: Node, title: str) -> None:
        self._record, self._title = record, title

    def __getitem__(self, role: str) -> Node | None:
        return self._record.GetNodeReference(role)

    @property
    def roles(self) -> list[str]:
        return [role for role in self._written if self[role]]

    @property
    def nodes(self) -> list[Node]:
        return [self[role] for role in self.roles]

    @property
    def _written(self) -> dict[str, Any]:
        return json.loads(self._record.GetParameter("written") or "{}")

    def attached(self, role: str) -> Node | None:
        """The node, unless the user gave it a transform that the scan does not have."""
        node = self[role]
        return node if node and (not _hasPlace(node) or node.GetParentTransformNode() is self["frame"]) else None

    def isEdited(self, role: str) -> bool:
        written = self._written.get(role)
        if written is None or not self.attached(role):
            return True
        now = _signature(self[role])
        return len(now) != len(written) or not np.allclose(now, written, rtol=0, atol=1e-3)

    def put(self, role: str, kind: str, name: str, write: Callable[[Node], None]) -> Node:
        """Write to the role's node, after making one if there is none or the user has edited it."""
        if self[role] and self.isEdited(role):
            self.drop(role)
        node = self[role] or self._add(role, kind, name)
        write(node)
        self.accept(role)
        return node

    def remember(self, role: str, signature: list[float] | None) -> None:
        """With None, the node counts as edited from now on."""
        self._record.SetParameter("written", json.dumps({**self._written, role: signature}))

    def accept(self, role: str) -> None:
        """Take the node as it is for unedited, so that the next run may overwrite it."""
        self.remember(role, _signature(self[role]))

    def drop(self, role: str) -> None:
        """Remove the role's node. One that was edited, or that the scan is under, is only set aside."""
        node = self[role]
        if not node:
            return
        keep = self.isEdited(role) or (_isTransform(node) and _isInUse(node))
        self._record.SetNodeReferenceID(role, None)
        if keep:
            node.SetName(_("{name} (kept from an earlier run)").format(name=node.GetName()))
            if node.IsA("vtkMRMLDisplayableNode"):
                node.SetDisplayVisibility(False)
            self._record.SetParameter("setAside", "true")
            return
        folder = self._folder(node)
        for each in [node, *partsOf(node)]:
            slicer.mrmlScene.RemoveNode(each)
        if folder and not _hierarchy().GetNumberOfItemChildren(folder):
            _hierarchy().RemoveItem(folder)

    def moveTo(self, frame: Node | None) -> None:
        for role in self.roles:
            if self.attached(role) and _hasPlace(self[role]):
                placeUnder(self[role], frame)
        self._record.SetNodeReferenceID("frame", frame.GetID() if frame else None)

    def _add(self, role: str, kind: str, name: str) -> Node:
        scan, hierarchy = self["scan"], _hierarchy()
        assert scan
        folder = next(filter(None, (self._folder(self[other]) for other in self.roles)), None)
        if not folder:
            item = hierarchy.GetItemByDataNode(scan)
            study = hierarchy.GetItemParent(item) if item else hierarchy.GetSceneItemID()
            folder = hierarchy.CreateFolderItem(study, f"{self._title} - {scan.GetName()}")
            hierarchy.SetItemAttribute(folder, _FOLDER_ATTRIBUTE, self._title)
        node = slicer.mrmlScene.AddNewNodeByClass(
            kind, slicer.mrmlScene.GenerateUniqueName(f"{name} - {scan.GetName()}")
        )
        if _hasPlace(node):
            placeUnder(node, self["frame"])
        hierarchy.SetItemParent(hierarchy.CreateItem(folder, node), folder)
        self._record.SetNodeReferenceID(role, node.GetID())
        return node

    def _folder(self, node: Node) -> int | None:
        hierarchy = _hierarchy()
        item = hierarchy.GetItemByDataNode(node)
        parent = item and hierarchy.GetItemParent(item)
        return parent if parent and hierarchy.GetItemAttribute(parent, _FOLDER_ATTRIBUTE) == self._title else None


def partsOf(node: Node) -> list[Node]:
    return list(
        filter(None, (node.GetNthNodeReference(PARTS, n) for n in range(node.GetNumberOfNodeReferences(PARTS))))
    )


def _hierarchy() -> Node:
    return slicer.mrmlScene.GetSubjectHierarchyNode()


def _isTransform(node: Node) -> bool:
    return node.IsA("vtkMRMLTransformNode")


def _hasPlace(node: Node) -> bool:
    """Whether it lies on the scan, and so must move with it."""
    return node.IsA("vtkMRMLTransformableNode") and not _isTransform(node)


def _isInUse(transform: Node) -> bool:
    nodes = slicer.util.getNodesByClass("vtkMRMLTransformableNode")
    return any(node.GetParentTransformNode() is transform for node in nodes)


def _signature(node: Node) -> list[float]:
    """Numbers that change when a user edits the node's content; its name and looks are not among them."""
    if _isTransform(node):
        return slicer.util.arrayFromTransformMatrix(node).ravel().tolist() if node.IsLinear() else []
    if node.IsA("vtkMRMLVolumeNode"):
        return [checksum(node), *indexToLocal(node).ravel()] if hasVoxels(node) else []
    if node.IsA("vtkMRMLSegmentationNode"):
        return segmentMoments(node)
    if node.IsA("vtkMRMLTableNode"):
        return [tableChecksum(node)]
    if node.IsA("vtkMRMLPlotChartNode"):
        return []
    if node.IsA("vtkMRMLMarkupsROINode"):
        return [*node.GetSize(), *slicer.util.arrayFromVTKMatrix(node.GetObjectToNodeMatrix()).ravel()]
    states = [node.GetNthControlPointPositionStatus(n) for n in range(node.GetNumberOfControlPoints())]
    return [*states, *slicer.util.arrayFromMarkupsControlPoints(node).ravel()]
