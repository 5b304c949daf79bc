"""Ties a panel's controls to its parameter node, so that they are saved with the scene."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import slicer
import vtk

from CochlearCTLib.frames import Node
from CochlearCTLib.results import FORMAT
from CochlearCTLib.watching import LAST


@dataclass(frozen=True)
class _Binding:
    value: Callable[[], Any]
    save: Callable[[Node], None]
    load: Callable[[Node], None]


class Settings(slicer.util.VTKObservationMixin):
    """Each setting has the name of the Logic's argument that it fills."""

    def __init__(self, parameterNode: Callable[[], Node], onChange: Callable[[], None]) -> None:
        super().__init__()
        self._parameterNode, self._onChange = parameterNode, onChange
        self._bindings: dict[str, _Binding] = {}
        self._paused = True

    def values(self) -> dict[str, Any]:
        return {name: binding.value() for name, binding in self._bindings.items()}

    def bindNode(self, name: str, selector: Any) -> None:
        def save(node: Node) -> None:
            node.SetNodeReferenceID(name, selector.currentNodeID or None)

        def load(node: Node) -> None:
            if node.GetNodeReference(name) or selector.noneEnabled:
                selector.setCurrentNode(node.GetNodeReference(name))
            else:
                save(node)  # the selector has picked a volume by itself

        selector.setMRMLScene(slicer.mrmlScene)
        self._bind(name, selector, "currentNodeChanged(vtkMRMLNode*)", _Binding(selector.currentNode, save, load))

    def bindFlag(self, name: str, box: Any, default: bool = False) -> None:
        def show(text: str) -> None:
            box.setChecked(text == "True" if text else default)

        self._bindText(name, box, "toggled(bool)", box.isChecked, show)

    def bindPath(self, name: str, edit: Any) -> None:
        """The edit must have no name filter: with one, it does not report being emptied."""
        self._bindText(name, edit, "currentPathChanged(QString)", lambda: edit.currentPath, edit.setCurrentPath)

    def bindChoice(self, name: str, box: Any, labels: dict[str, str]) -> None:
        """The first choice is the default."""
        choices = list(labels)
        box.addItems(list(labels.values()))

        def show(text: str) -> None:
            box.setCurrentIndex(choices.index(text) if text in choices else 0)

        self._bindText(name, box, "currentIndexChanged(int)", lambda: choices[box.currentIndex], show)

    def _bindText(self, name: str, widget: Any, signal: str, value: Callable, show: Callable[[str], None]) -> None:
        def save(node: Node) -> None:
            node.SetParameter(name, str(value()))

        self._bind(name, widget, signal, _Binding(value, save, lambda node: show(node.GetParameter(name))))

    def _bind(self, name: str, widget: Any, signal: str, binding: _Binding) -> None:
        def onEdit() -> None:
            if not self._paused:
                self._quietly([binding.save])

        self._bindings[name] = binding
        widget.connect(signal, onEdit)

    def follow(self, *event: Any) -> None:
        """Show the scene's settings, now and whenever they change. Closing a scene may replace the node."""
        self.removeObservers()
        scene = slicer.mrmlScene
        # While a scene loads or closes, selectors change by themselves; that must not overwrite what is being loaded.
        self.addObserver(scene, scene.StartBatchProcessEvent, self._pause)
        self.addObserver(scene, scene.EndBatchProcessEvent, self.follow, priority=LAST)
        self.addObserver(self._parameterNode(), vtk.vtkCommand.ModifiedEvent, self._load)
        self._paused = False
        self._load()

    def _pause(self, *event: Any) -> None:
        self._paused = True

    def _load(self, *event: Any) -> None:
        if not self._paused:
            self._quietly([binding.load for binding in self._bindings.values()])

    def _quietly(self, steps: list[Callable[[Node], None]]) -> None:
        node = self._parameterNode()
        self._paused = True
        try:
            node.SetParameter("format", node.GetParameter("format") or FORMAT)
            for step in steps:
                step(node)
        finally:
            self._paused = False
        self._onChange()
