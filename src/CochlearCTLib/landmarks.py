"""HeadLocNet's landmarks as they stand in the scene, the user's corrections included. Both modules read them."""

from __future__ import annotations

from typing import Any

import numpy as np

from CochlearCTLib.frames import Node
from CochlearCTLib.pointlists import MOVED_MM, PointLists


class Landmarks(PointLists):
    MODULE = "HeadLocNet"
    POINTS = "landmarks"

    def landmarksNode(self, side: str) -> Node | None:
        return self.outputs[f"{side}.landmarks"]

    def edits(self, side: str) -> dict[str, Any]:
        """Where the user moved landmarks to, as `worldPositions`; None for one that was removed."""
        if not self.outputs.attached(f"{side}.landmarks"):
            return {}
        now = self.worldPositions(side)
        return {
            name: now.get(name)
            for name, found in self.moved(self.data["ears"][side]["found"]).items()
            if name not in now or np.linalg.norm(now[name] - found) > MOVED_MM
        }
