"""The contact view: the original scan in two planes, the contacts inside the scalae, and the curves."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer

from cochlearct.anatomy.result import POINT_NAMES
from cochlearct.anatomy.shape import frame_through
from CochlearCTLib.frames import Node, flip, worldToIndex
from CochlearCTLib.views import displaysOf, setBoneWindow
from CochlearMARLib import layouts
from CochlearMARLib.implant import Implant
from CochlearMARLib.showing import aimCamera, showPlane

_FIELD_MM = 16.0
_PROJECTION, _LINKED = "CochlearCT.Projection", "cochlearCTLinked"


def showContacts(implant: Implant) -> None:
    """Both slices pass through the chosen contact: one across the cochlea's axis, seen from the apex, one along it."""
    result = implant.result
    if not layouts.setLayout(layouts.CONTACT_LAYOUT):
        return
    result.showOverlays()
    points = result.toWorld(implant.electrodes.positions)
    setBoneWindow(result.scan, upTo=_brightness(result.scan, points))
    centre, (_x, y, z) = _frame(implant, points)
    aimCamera(centre, z, y, _FIELD_MM)
    _project(implant, _aimSlices(implant, _FIELD_MM))
    plot = _plotView()
    plot.SetDoPropagatePlotChartSelection(False)
    plot.SetPlotChartNodeID(implant.chartNode.GetID() if implant.chartNode else None)
    plot.SetInteractionMode(plot.InteractionModeSelectPoints)
    linkPlot()


def showChosen(implant: Implant) -> None:
    """As `showContacts`; but if the view is on this ear already, the user's zoom, window and camera stay."""
    node = implant.contactsNode
    isShown = layouts.isLayout(layouts.CONTACT_LAYOUT) and node and node.GetDisplayVisibility()
    if isShown and implant.chartNode and _plotView().GetPlotChartNode() is implant.chartNode:
        _aimSlices(implant, None)
    else:
        showContacts(implant)


def _plotView() -> Node:
    return slicer.mrmlScene.GetSingletonNode(layouts.CURVES, "vtkMRMLPlotViewNode")


def _brightness(scan: Node, points: np.ndarray) -> float | None:
    """Of a typical contact. In a bone window, neighbours would merge."""
    if not len(points):
        return None
    array = slicer.util.arrayFromVolume(scan)
    index = np.rint(worldToIndex(scan, flip(points))[:, ::-1]).astype(int).clip(0, np.array(array.shape) - 1)
    return float(np.median(array[tuple(index.T)]))


def _aimSlices(implant: Implant, fieldMm: float | None) -> Node:
    """Returns the view across the axis."""
    scan, chosen, points = implant.result.scan, implant.chosen, implant.result.toWorld(implant.electrodes.positions)
    centre, (x, y, z) = _frame(implant, points)
    offset = np.zeros(3) if chosen is None else points[chosen] - centre
    height = np.median((points - centre) @ z) if chosen is None and len(points) else offset @ z
    outward = offset - (offset @ z) * z
    outward = outward / np.linalg.norm(outward) if np.linalg.norm(outward) > 0.01 else x
    showPlane(layouts.CONTACTS_ALONG, scan, outward, z, centre, fieldMm)
    if chosen is not None and (node := implant.contactsNode):
        node.GetDisplayNode().SetActiveControlPoint(implant.pointIndex(chosen))
    return showPlane(layouts.CONTACTS_ACROSS, scan, x, y, centre + height * z, fieldMm)


def _frame(implant: Implant, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the axes, in RAS. Without anatomy they are those of the contacts' best plane, or else axial."""
    result, ear = implant.result, implant.result.data["ears"][implant.side]
    if fitted := ear["anatomy"].get("points"):
        frame = frame_through(*(result.toWorld(fitted[name]) for name in POINT_NAMES), mirrored=False)
        return frame[:3, 3], frame[:3, :3].T
    if len(points) < 4:
        return result.toWorld(ear["centre"]), np.diag([-1.0, 1.0, -1.0])
    x, _y, z = np.linalg.svd(points - points.mean(0))[2]
    z = z if (points[0] - points.mean(0)) @ z > 0 else -z  # the tip has climbed towards the apex
    return points.mean(0), np.array([x, np.cross(z, x), z])


def _project(implant: Implant, view: Node) -> None:
    """Draw all of this ear's contacts in one view. In any other, a projected contact would be read as lying there."""
    for display in slicer.util.getNodesByClass("vtkMRMLMarkupsDisplayNode"):
        if display.GetAttribute(_PROJECTION):
            display.SetVisibility2D(False)
    if not (node := implant.contactsNode):
        return
    display = next((each for each in displaysOf(node) if each.GetAttribute(_PROJECTION)), None)
    if not display:
        display = slicer.mrmlScene.AddNewNodeByClass(node.GetDisplayNode().GetClassName())
        display.CopyContent(node.GetDisplayNode())
        display.SetAttribute(_PROJECTION, "true")
        display.SetVisibility3D(False)
        display.SetPointLabelsVisibility(False)
        display.SetSliceProjection(True)
        display.SetSliceProjectionUseFiducialColor(True)
        node.AddAndObserveDisplayNodeID(display.GetID())
    display.SetDisplayableOnlyInView(view.GetID())
    display.SetVisibility2D(True)


def linkPlot() -> None:
    """Have a selection in the plot choose its contact. Slicer makes the plot's widget when the layout is first used."""
    view, manager = _plotView(), slicer.app.layoutManager()
    widget = manager.viewWidget(view) if view and manager else None
    if widget and not widget.property(_LINKED):
        widget.setProperty(_LINKED, True)
        widget.plotView().connect("dataSelected(vtkStringArray*,vtkCollection*)", _onCurvesSelected)


def _onCurvesSelected(seriesIds: Any, selections: Any) -> None:
    """Of several curves, the one with the most points in the selection."""
    from CochlearMARLib.result import RestoredEars  # not at the top: it imports this file

    counts = {
        seriesIds.GetValue(n): selections.GetItemAsObject(n).GetNumberOfValues()
        for n in range(seriesIds.GetNumberOfValues())
    }
    series = max(counts, key=counts.__getitem__, default="")
    for implant in (each for result in RestoredEars.all() if result.isCurrent for each in result.implants):
        if implant.chartNode and (contact := implant.chartNode.GetPlotSeriesNodeIndexFromID(series)) >= 0:
            implant.choose(contact)
            showChosen(implant)
