"""One ear's array: its measurements as the contacts now stand, and the edits that a user can make."""

from __future__ import annotations

import json
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.electrodes.result import Electrodes
from CochlearCTLib.frames import Node
from CochlearCTLib.pointlists import earTitle
from CochlearCTLib.tables import writeTable
from CochlearCTLib.views import startPlacing
from CochlearCTLib.watching import watcher
from CochlearCTLib.worker.contacts import measured
from CochlearMARLib.anatomy import cochleaFrom
from CochlearMARLib.contactlist import ContactList
from CochlearMARLib.contactwording import fullTable
from CochlearMARLib.curves import writeCurves

if TYPE_CHECKING:
    from CochlearMARLib.result import RestoredEars


class Implant:
    """A contact is given by its place from the tip, which is 0. Every edit is measured at once, without the worker.

    Example:
        implant = ears.implant("right")
        implant.electrodes.findings["tip_fold_over"].status, implant.electrodes.contacts[0].angle_deg
    """

    def __init__(self, result: RestoredEars, side: str) -> None:
        self.result, self.side, self.list = result, side, ContactList(result, side)

    @property
    def contactsNode(self) -> Node | None:
        """The point list. Drag, add or delete its points."""
        return self.list.node

    @property
    def tableNode(self) -> Node | None:
        return self.result.outputs[f"{self.side}.contactTable"]

    @property
    def chartNode(self) -> Node | None:
        return self.result.outputs[f"{self.side}.curves"]

    @property
    def search(self) -> dict[str, Any] | None:
        """What the last run found; None if it did not look."""
        return self.result.data["ears"][self.side].get("contacts")

    @property
    def electrodes(self) -> Electrodes:
        """The library's result. Its positions are LPS, where the scan lay when Apply was pressed."""
        return _measured(self.side, self.result.verticesText(self.side), json.dumps(self.inputs()))

    def inputs(self) -> dict[str, Any]:
        """What `measured` takes."""
        placed, changes, search = self.list.placed(), self.list.changes(), self.list.state["search"]
        case, entry = self.result.case, self.list.entry()
        array, searchedFor = case.array(self.side), search.get("array")
        recounted = bool(changes["added"] or changes["deleted"])
        asFound = array == searchedFor and not recounted and not changes["moved"]
        return {
            "positions": np.round(list(placed.values()), 5).tolist(),
            "entry": None if entry is None else entry.round(5).tolist(),
            "withheld": None if placed else self._whyNone(),
            "changes": changes | {"array": bool(search.get("positions")) and array != searchedFor},
            "array": array,
            "catalogue": case.catalogueText,
            "table": case.table(self.side),
            "disabled": case.disabled(self.side),
            # A count may rest on the array that was named for the search.
            "count_sure": recounted or (search.get("count_sure", False) and searchedFor in (None, array)),
            "contradicts_named": asFound and search.get("contradicts_named", False),
            "error_mm": search.get("error_mm", 0.0),
            "model": search.get("model"),
        }

    def _whyNone(self) -> str:
        """In English, like the library's reasons, which it joins in the report."""
        if not self.search:
            return "The last run did not look for contacts; turn the segmentation on, and press Apply."
        if not self.contactsNode:
            return "The list of contacts was deleted, or is under another transform than the scan; reset the contacts."
        return self.list.state["search"]["withheld"] or "Every contact was deleted; reset the contacts."

    @property
    def hasNewerSearch(self) -> bool:
        """Whether edits have kept the list from a later run's contacts, which lie elsewhere."""
        before, after = list(self.list.state["found"].values()), (self.search or {}).get("positions", [])
        return len(before) != len(after) or not np.allclose(before, after, rtol=0, atol=0.01)

    def add(self, ras: ArrayLike) -> None:
        """It takes its place in the order by where it lies."""
        with self._editing():
            self._node().AddControlPointWorld(np.asarray(ras, float).tolist())

    def remove(self, contact: int) -> None:
        with self._editing():
            self._node().RemoveNthControlPoint(self.pointIndex(contact))

    def switch(self, contact: int, *, on: bool) -> None:
        """Switching one on also takes its number off those that are disabled in the patient's map."""
        key, number, case = self._key(contact), self.electrodes.contacts[contact].number, self.result.case
        with self._editing():
            self.list.update(off=[each for each in self.list.state["off"] if each != key] + ([] if on else [key]))
            if on and number in case.disabled(self.side):
                case.setDisabled(self.side, ", ".join(str(n) for n in case.disabled(self.side) if n != number))

    def reverse(self) -> None:
        """For an array whose tip was taken for its base."""
        with self._editing():
            self.list.update(reversed=not self.list.state["reversed"])

    def setEntry(self, ras: ArrayLike | None) -> None:
        """Where the array enters the cochlea, such as a cochleostomy. With None, that is read from its course."""
        with self._editing():
            node, key = self._node(), self.list.state["entry"]
            if key and (index := node.GetNthControlPointIndexByID(key)) >= 0:
                node.RemoveNthControlPoint(index)
            index = -1 if ras is None else node.AddControlPointWorld(np.asarray(ras, float).tolist(), _("entry"))
            self.list.update(entry=None if ras is None else node.GetNthControlPointID(index))

    def place(self, *, entry: bool) -> None:
        """Have the next click in a view place the entry point, or else a contact; or all, if none was found."""
        with self._editing():
            node = self._node()
            if entry:
                self.setEntry(np.zeros(3))
                node.UnsetNthControlPointPosition(node.GetNumberOfControlPoints() - 1)
            elif self.list.entry() is None:
                self.setEntry(None)  # or the click would go to one that was never placed
        startPlacing(node, several=not (entry or self.list.state["found"]))

    def reset(self) -> None:
        """Forget every edit, and take the contacts of the last run."""
        with self._editing():
            self.putNodes(keepList=False)

    @property
    def chosen(self) -> int | None:
        """The contact that the table, the plot and the views point out."""
        keys, key = list(self.list.placed()), self.list.state["chosen"]
        return keys.index(key) if key in keys else None

    def choose(self, contact: int) -> None:
        with self._editing():
            self.list.update(chosen=self._key(contact))

    def pointIndex(self, contact: int) -> int:
        """Where the contact is in `contactsNode`."""
        return self._node().GetNthControlPointIndexByID(self._key(contact))

    def putNodes(self, *, keepList: bool) -> None:
        if not self.search:
            for kind in ("contacts", "contactTable", "curves"):
                self.result.outputs.drop(f"{self.side}.{kind}")
            self.result.write(self.list.role, {})
            return
        if not keepList:
            self.list.put(self.search)
        self._putTable(self.electrodes)
        self._putChart(self.electrodes)

    def derive(self) -> None:
        """Bring the labels, the table and the curves up to date. A node that the user deleted stays deleted."""
        electrodes = self.electrodes
        if node := self.contactsNode:
            self.list.markEdits()
            with slicer.util.NodeModify(node):
                for key, contact in zip(self.list.placed(), electrodes.contacts):
                    _label(node, node.GetNthControlPointIndexByID(key), contact.label, on=not contact.disabled)
        if self.tableNode:
            self._putTable(electrodes)
        if self.chartNode:
            self._putChart(electrodes)

    def _putTable(self, electrodes: Electrodes) -> None:
        def write(node: Node) -> None:
            writeTable(node, *fullTable(electrodes))
            node.SetLocked(True)

        name = _("{ear} contact table").format(ear=earTitle(self.side))
        self.result.outputs.put(f"{self.side}.contactTable", "vtkMRMLTableNode", name, write)

    def _putChart(self, electrodes: Electrodes) -> None:
        role, name = f"{self.side}.curves", _("{ear} curves").format(ear=earTitle(self.side))
        self.result.outputs.put(
            role, "vtkMRMLPlotChartNode", name, lambda node: writeCurves(node, electrodes, self.chosen)
        )

    def _editing(self) -> AbstractContextManager[None]:
        if not self.result.isCurrent:
            raise Refusal(_("The scan has changed since the last run; press Apply."))
        return watcher(type(self.result)).writing()

    def _node(self) -> Node:
        if not self.contactsNode:
            raise Refusal(self._whyNone())
        return self.contactsNode

    def _key(self, contact: int) -> str:
        keys = list(self.list.placed())
        if not 0 <= contact < len(keys):
            text = _("There is no contact {contact}; this ear has {count}, counted from 0 at the tip.")
            raise Refusal(text.format(contact=contact, count=len(keys)))
        return keys[contact]


@lru_cache(maxsize=8)
def _measured(side: str, vertices: str, inputs: str) -> Electrodes:
    return measured(side, cochleaFrom(vertices), **json.loads(inputs))


def _label(node: Node, index: int, label: str, *, on: bool) -> None:
    if (node.GetNthControlPointLabel(index), node.GetNthControlPointSelected(index)) != (label, on):
        node.SetNthControlPointLabel(index, label)
        node.SetNthControlPointSelected(index, on)  # unselected points are grey
