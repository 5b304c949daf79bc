"""A result with one list of named points for each ear, which the user may correct."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct.geometry import transform
from CochlearCTLib.frames import Node, flip, placedPoints
from CochlearCTLib.placement import Placement
from CochlearCTLib.results import Result

MOVED_MM = 1e-3
# Blue for left and red for right, as on an audiogram.
_COLOURS = {"left": (0.3, 0.65, 1.0), "right": (1.0, 0.35, 0.3)}
_UNSELECTED = (0.7, 0.7, 0.7)


def earTitle(side: str) -> str:
    return {"left": _("Left ear"), "right": _("Right ear")}[side]


def stylePoints(node: Node, side: str) -> None:
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSelectedColor(_COLOURS[side])
    display.SetColor(_UNSELECTED)
    display.SetGlyphScale(2.0)
    display.SetTextScale(2.2)  # the ossicles are only 10 mm from the cochlea


class PointLists(Result):
    POINTS: ClassVar[str]
    """The kind in each list's role."""

    def positions(self, side: str) -> dict[str, np.ndarray]:
        """The placed points, in the coordinates of `data`. They go by ID, so renaming and sorting are harmless."""
        node = self.outputs.attached(self._role(side))
        if not node:
            return {}
        toStored = self.placement.frameToWorld
        return {
            name: transform(toStored, flip(tuple(node.GetNthControlPointPositionVector(index))))
            for name, index in self.indices(side).items()
            if node.GetNthControlPointPositionStatus(index) == slicer.vtkMRMLMarkupsNode.PositionDefined
        }

    def indices(self, side: str) -> dict[str, int]:
        node: Node = self.outputs[self._role(side)]
        present = {node.GetNthControlPointID(n): n for n in range(node.GetNumberOfControlPoints())}
        return {name: present[key] for name, key in self.read(f"{side}.ids").items() if key in present}

    def worldPositions(self, side: str) -> dict[str, np.ndarray]:
        """The placed points as they lie now, in LPS."""
        return self.moved(self.positions(side))

    def moved(self, points: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Stored points as they lie now, in LPS."""
        return {name: flip(self.toWorld(point)) for name, point in points.items()}

    def isCorrected(self, side: str) -> bool:
        """Whether the user has edited the list, on the scan as it still is."""
        role = self._role(side)
        return bool(self.outputs.attached(role)) and self.outputs.isEdited(role) and self.isCurrent

    def _role(self, side: str) -> str:
        return f"{side}.{self.POINTS}"

    def _beginCarrying(self, placement: Placement, data: dict[str, Any], roles: list[str]) -> None:
        """As `begin`, but the lists of `roles` stay where they are, even if they get a new parent."""
        before = {role: placedPoints(self.outputs[role]) for role in roles}
        self.begin(placement, data, keep=roles)
        for role, points in before.items():
            node: Node = self.outputs[role]
            for index, point in points.items():
                node.SetNthControlPointPositionWorld(index, *flip(point))
            self.outputs.remember(role, None)

    def _putPoints(self, side: str, name: str, points: Mapping[str, Any]) -> Node:
        def write(node: Node) -> None:
            if not node.GetNumberOfControlPoints():
                self.write(f"{side}.ids", {})
                stylePoints(node, side)
            self._writePoints(side, points)

        return self.outputs.put(self._role(side), "vtkMRMLMarkupsFiducialNode", name, write)

    def _writePoints(self, side: str, points: Mapping[str, Any]) -> None:
        node: Node = self.outputs[self._role(side)]
        ids, indices = self.read(f"{side}.ids"), self.indices(side)
        with slicer.util.NodeModify(node):
            node.SetFixedNumberOfControlPoints(False)
            for name, point in points.items():
                local = self.toLocal(point)
                index = indices[name] if name in indices else node.AddControlPoint(local, _label(side, name))
                node.SetNthControlPointPosition(index, *local)
                ids[name] = node.GetNthControlPointID(index)
            node.SetFixedNumberOfControlPoints(True)  # Delete then only unplaces a point, which can be placed again
            self.write(f"{side}.ids", ids)

    def toLocal(self, point: Any) -> list[float]:
        return flip(transform(self.placement.toFrame, point)).tolist()


def _label(side: str, name: str) -> str:
    """Never translated: it is how a saved list is read back."""
    return f"{side[0].upper()}: {name.replace('_', ' ')}"
