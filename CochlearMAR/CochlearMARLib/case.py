"""What the user says about a scan's patient. It belongs to that scan alone, and outlasts every run on it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.electrodes.catalogue import Catalogue, read_catalogue_text
from cochlearct.landmarks import SIDES
from CochlearCTLib.frames import Node
from CochlearCTLib.watching import catchUp
from CochlearCTLib.worker.contacts import catalogue_of

_ROLE = "CochlearCT.CaseOf"


class Case:
    """Files are kept by their content, so a saved scene needs none of them, and holds none of their names."""

    def __init__(self, scan: Node) -> None:
        self.scan = scan

    @property
    def label(self) -> str:
        return self._values.get("label", "")

    def setLabel(self, label: str) -> None:
        """The only identifier in the report."""
        self._set("label", label)

    @property
    def catalogueText(self) -> str | None:
        return self._values.get("catalogue")

    @property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.catalogueText)

    def loadCatalogue(self, path: str | Path | None) -> None:
        """Add a file's arrays to the shipped ones, in place of any earlier file's. None leaves only the shipped."""
        text = read_catalogue_text(path) if path else None
        names = [array.name for array in catalogue_of(text).arrays]
        for name in filter(None, map(self.array, SIDES)):
            if name not in names:
                raise Refusal(_("That would remove the array {name}; choose another array first.").format(name=name))
        self._set("catalogue", text)

    def array(self, side: str) -> str | None:
        return self._values.get(_key(side, "array"))

    def setArray(self, side: str, name: str | None) -> None:
        """By the name of the array or of the implant. With None, it is inferred."""
        self._set(_key(side, "array"), self.catalogue.find(name).name if name else None)

    def disabled(self, side: str) -> list[int]:
        return self._values.get(_key(side, "disabled"), [])

    def setDisabled(self, side: str, numbers: str) -> None:
        """The E-numbers that are off in the patient's map, as in `E1, 3-5`."""
        from cochlearct.reading.frequency_table import parse_numbers  # not at the top: this file runs at every start-up

        self._set(_key(side, "disabled"), sorted(parse_numbers(numbers)))

    def table(self, side: str) -> dict[str, list[float]] | None:
        return self._values.get(_key(side, "table"))

    def loadTable(self, side: str, path: str | Path | None) -> None:
        """The patient's current frequency table, from a CSV file. None goes back to the maker's default."""
        from cochlearct.reading.frequency_table import read_table

        self._set(_key(side, "table"), read_table(path) if path else None)

    @property
    def _node(self) -> Node | None:
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return next((node for node in nodes if self.scan and node.GetNodeReference(_ROLE) is self.scan), None)

    @property
    def _values(self) -> dict[str, Any]:
        node = self._node
        return json.loads(node.GetParameter("case")) if node else {}

    def _set(self, key: str, value: Any) -> None:
        text, node = json.dumps({**self._values, key: value}), self._node
        node = node or slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "CochlearMAR case")
        node.SetParameter("case", text)
        node.SetNodeReferenceID(_ROLE, self.scan.GetID())
        catchUp()


def _key(side: str, what: str) -> str:
    if side not in SIDES:
        raise Refusal(_("There is no side {side!r}; give 'left' or 'right'.").format(side=side))
    return f"{side}.{what}"
