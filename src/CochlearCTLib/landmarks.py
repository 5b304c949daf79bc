"""HeadLocNet's landmarks as they stand in the scene, the user's corrections included. Both modules read them."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct.geometry import transform
from CochlearCTLib.frames import Node, flip
from CochlearCTLib.results import Result

_MOVED_MM = 1e-3


def earTitle(side: str) -> str:
    return {"left": _("Left ear"), "right": _("Right ear")}[side]


class Landmarks(Result):
    MODULE = "HeadLocNet"

    @classmethod
    def showMarkupsOf(cls, scan: Node | None) -> None:
        """Hide every other scan's, lest they be read on this one."""
        for result in cls.all():
            for node in result.outputs.nodes:
                if node.IsA("vtkMRMLMarkupsNode"):
                    node.SetDisplayVisibility(result.scan is scan)

    def landmarksNode(self, side: str) -> Node | None:
        return self.outputs[f"{side}.landmarks"]

    def positions(self, side: str) -> dict[str, np.ndarray]:
        """The placed landmarks, in the coordinates of `data`. They go by ID, so renaming and sorting are harmless."""
        node = self.outputs.attached(f"{side}.landmarks")
        if not node:
            return {}
        toStored = self.placement.frameToWorld
        return {
            name: transform(toStored, flip(tuple(node.GetNthControlPointPositionVector(index))))
            for name, index in self.indices(side).items()
            if node.GetNthControlPointPositionStatus(index) == slicer.vtkMRMLMarkupsNode.PositionDefined
        }

    def indices(self, side: str) -> dict[str, int]:
        node: Node = self.landmarksNode(side)
        present = {node.GetNthControlPointID(n): n for n in range(node.GetNumberOfControlPoints())}
        return {name: present[key] for name, key in self._read(f"{side}.ids").items() if key in present}

    def worldPositions(self, side: str) -> dict[str, np.ndarray]:
        """The placed landmarks as they lie now, in LPS."""
        return {name: flip(self.toWorld(point)) for name, point in self.positions(side).items()}

    def edits(self, side: str) -> dict[str, Any]:
        """Where the user moved landmarks to, as `worldPositions`; None for one that was removed."""
        if not self.outputs.attached(f"{side}.landmarks"):
            return {}
        now = self.worldPositions(side)
        return {
            name: now.get(name)
            for name, found in self.data["ears"][side]["found"].items()
            if name not in now or np.linalg.norm(now[name] - flip(self.toWorld(found))) > _MOVED_MM
        }
