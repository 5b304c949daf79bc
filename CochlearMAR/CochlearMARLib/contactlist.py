"""One ear's contacts as a point list, and how that differs from what the search found."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct.geometry import transform
from CochlearCTLib.frames import Node, placedPoints
from CochlearCTLib.pointlists import MOVED_MM, PointLists, earTitle, stylePoints
from CochlearCTLib.worker.contacts import in_order

_COLOUR = (1.0, 0.85, 0.1)  # neither scala's
_DIAMETER_MM = 0.5
_UNEDITED: dict[str, Any] = {"search": {}, "found": {}, "off": [], "reversed": False, "entry": None, "chosen": None}


class ContactList:
    """Contacts go by their control point's ID, and positions are in the coordinates of the result's `data`.

    The `state` holds the `search` that the list began as, what it `found` by ID, the IDs that are `off`, whether the
    order is `reversed`, the ID that is no contact but the `entry` point, and the one that is `chosen`.
    """

    def __init__(self, result: PointLists, side: str) -> None:
        self.result, self.side, self.role = result, side, f"{side}.contacts"

    @property
    def node(self) -> Node | None:
        return self.result.outputs.attached(self.role)

    @property
    def state(self) -> dict[str, Any]:
        return _UNEDITED | self.result.read(self.role)

    def update(self, **state: Any) -> None:
        self.result.write(self.role, self.state | state)

    def _points(self) -> dict[str, np.ndarray]:
        if not (node := self.node):
            return {}
        placed = placedPoints(node)
        stored = transform(self.result.fromWorld, np.reshape(list(placed.values()), (-1, 3)))
        return dict(zip(map(node.GetNthControlPointID, placed), stored))

    def placed(self) -> dict[str, np.ndarray]:
        """The contacts, tip first."""
        state = self.state
        points = {key: point for key, point in self._points().items() if key != state["entry"]}
        return {key: points[key] for key in in_order(state["found"], points)[:: -1 if state["reversed"] else 1]}

    def entry(self) -> np.ndarray | None:
        """Where the user says that the array enters the cochlea."""
        key = self.state["entry"]
        return self._points().get(key) if key else None

    def changes(self) -> dict[str, Any]:
        """Contacts are given by their place from the tip."""
        placed, state = self.placed(), self.state
        found = state["found"]
        moved = {key for key in placed.keys() & found.keys() if np.linalg.norm(placed[key] - found[key]) > MOVED_MM}
        kinds = {"moved": moved, "added": placed.keys() - found.keys(), "off": state["off"]}
        return {
            **{kind: [n for n, key in enumerate(placed) if key in keys] for kind, keys in kinds.items()},
            "deleted": len(found.keys() - placed.keys()) if self.node else 0,
            "reversed": state["reversed"] and bool(placed),
            "entry": self.entry() is not None,
        }

    @property
    def isEdited(self) -> bool:
        return any(self.changes().values())

    def markEdits(self) -> None:
        """Tell the outputs of edits that the points do not show, so that the list is set aside if it has to go."""
        if self.isEdited:
            self.result.outputs.remember(self.role, None)
        else:
            self.result.outputs.accept(self.role)

    def put(self, search: dict[str, Any]) -> None:
        """Begin again from a search's result, in place of any edits."""
        isNew = not self.node
        if not isNew:
            self.result.outputs.accept(self.role)

        def write(node: Node) -> None:
            if isNew:
                _style(node, self.side)
            with slicer.util.NodeModify(node):
                node.RemoveAllControlPoints()
                indices = [node.AddControlPoint(self.result.toLocal(point)) for point in search["positions"]]
            found = dict(zip(map(node.GetNthControlPointID, indices), search["positions"]))
            self.result.write(self.role, {"search": search, "found": found})

        name = _("{ear} contacts").format(ear=earTitle(self.side))
        self.result.outputs.put(self.role, "vtkMRMLMarkupsFiducialNode", name, write)


def _style(node: Node, side: str) -> None:
    stylePoints(node, side)
    node.SetControlPointLabelFormat("+")  # until it is placed, and so has a number
    display = node.GetDisplayNode()
    display.SetSelectedColor(_COLOUR)
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(_DIAMETER_MM)
    display.SetTextScale(3.0)
    display.SetOccludedVisibility(True)  # or the scalae would hide the labels
    display.SetOccludedOpacity(0.8)
