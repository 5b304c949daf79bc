"""Slice views."""

from __future__ import annotations

import numpy as np
import slicer

from cochlearct.intensity import grey_scale
from CochlearCTLib.frames import Node

_BONE_WINDOW_HU = (-1000.0, 3000.0)


def setBoneWindow(node: Node, like: Node | None = None, upTo: float | None = None) -> None:
    """A temporal bone window in any scanner's grey values; `like` is the whole scan that `node` is a part of.

    It is widened to reach the value `upTo`.
    """
    low, high = grey_scale(slicer.util.arrayFromVolume(like or node)).from_hu(np.array(_BONE_WINDOW_HU))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevelMinMax(low, high if upTo is None else max(high, upTo))


def displaysOf(node: Node) -> list[Node]:
    return [node.GetNthDisplayNode(n) for n in range(node.GetNumberOfDisplayNodes())]


def showScan(scan: Node, overlay: Node | None = None) -> None:
    """Put a scan in the slice views. They are fitted to it only if it is new to them."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    isNew = all(view.GetBackgroundVolumeID() != scan.GetID() for view in views)
    slicer.util.setSliceViewerLayers(background=scan, foreground=overlay, foregroundOpacity=0.6, fit=isNew)


def startPlacing(points: Node, *, several: bool) -> None:
    """The next click in a view places a point of this list; with `several`, every click until a right click."""
    selection = slicer.app.applicationLogic().GetSelectionNode()
    selection.SetReferenceActivePlaceNodeClassName(points.GetClassName())
    selection.SetActivePlaceNodeID(points.GetID())
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    interaction.SetPlaceModePersistence(several)
    interaction.SetCurrentInteractionMode(interaction.Place)


def aim(view: Node, ras: np.ndarray, fieldMm: float | None = None) -> None:
    """Centre a slice view on a point; with `fieldMm`, zoom so that its shorter side spans that."""
    if fieldMm:
        width, height = view.GetDimensions()[:2]
        mmPerPixel = fieldMm / max(1, min(width, height))
        view.SetFieldOfView(width * mmPerPixel, height * mmPerPixel, view.GetFieldOfView()[2])
    view.SetXYZOrigin(0, 0, 0)
    view.JumpSliceByCentering(*ras)
