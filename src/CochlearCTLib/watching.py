"""Keeps results in step with the scene, whether or not a panel is open."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import slicer
import vtk

from CochlearCTLib.results import Result

LAST = -10.0
"""An observer priority: after Slicer's own widgets have caught up with the scene."""


class Watcher(slicer.util.VTKObservationMixin):
    def __init__(self, kind: type[Result]) -> None:
        super().__init__()
        self.listeners: list[Callable[[], None]] = []
        self._kind = kind
        self._paused = False
        self._watch()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Ignore the events of our own changes, and catch up afterwards."""
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before
        self.catchUp()

    def _watch(self) -> None:
        self.removeObservers()
        scene, markups, segments = slicer.vtkMRMLScene, slicer.vtkMRMLMarkupsNode, slicer.vtkSegmentation
        moved = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
        watched = {slicer.mrmlScene: [scene.EndBatchProcessEvent, scene.NodeRemovedEvent]}
        for result in self._kind.all():
            watched[result.scan] = [
                vtk.vtkCommand.ModifiedEvent,
                slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
                moved,
            ]
            for node in result.outputs.nodes:
                if node.IsA("vtkMRMLMarkupsFiducialNode"):
                    placed = [markups.PointPositionDefinedEvent, markups.PointPositionUndefinedEvent]
                    watched[node] = [markups.PointModifiedEvent, markups.PointRemovedEvent, *placed, moved]
                elif node.IsA("vtkMRMLSegmentationNode"):
                    watched[node] = [segments.SourceRepresentationModified, segments.SegmentRemoved, moved]
                else:
                    watched[node] = [moved]
        for subject, events in watched.items():
            for event in events:
                self.addObserver(subject, event, self.catchUp, priority=LAST)

    def catchUp(self, caller: Any = None, event: Any = None) -> None:
        if self._paused or slicer.mrmlScene.IsBatchProcessing():
            return
        self._paused = True
        try:
            for result in self._kind.all():
                result.refresh()
        finally:
            self._paused = False
        self._watch()
        for listener in self.listeners:
            listener()


_watchers: dict[type[Result], Watcher] = {}


def watcher(kind: type[Result]) -> Watcher:
    """The one watcher of a kind of result, however many Logic objects there are."""
    if kind not in _watchers:
        _watchers[kind] = Watcher(kind)
    return _watchers[kind]


def catchUp() -> None:
    """After a change to something that results depend on, but that no watcher observes."""
    for each in _watchers.values():
        each.catchUp()
