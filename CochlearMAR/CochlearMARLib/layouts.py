"""The module's layouts. Their views are its own, so Slicer's usual ones keep their orientation."""

from __future__ import annotations

import qt
import slicer

from CochlearCTLib.frames import Node

ORIENTATIONS = ("Axial", "Coronal", "Sagittal")
COCHLEAR_LAYOUT = 7310
"""The before-and-after layout of n rows is this plus n."""
COCHLEAR_SLICES = {"CochlearMARBasal": "B", "CochlearMARModiolar0": "M0", "CochlearMARModiolar90": "M90"}
COCHLEAR_3D = "CochlearMAR3D"
CONTACT_LAYOUT = COCHLEAR_LAYOUT + 4
CONTACTS_ACROSS, CONTACTS_ALONG, CURVES = "CochlearMARAcross", "CochlearMARAlong", "CochlearMARCurves"

_ROW_COLOURS = ("#b0b0b0", "#f0a030", "#6eb04b")
_COCHLEAR_COLOUR = "#b48ad6"


def comparisonView(row: int, orientation: str) -> str:
    return f"CochlearMAR{row + 1}{orientation}"


def _view(kind: str, tag: str, **settings: str) -> str:
    properties = "".join(f'<property name="{k}" action="default">{v}</property>' for k, v in settings.items())
    return f'<item><view class="{kind}" singletontag="{tag}">{properties}</view></item>'


def _slice(tag: str, label: str, colour: str, orientation: str = "Axial") -> str:
    # No label names the image, because Slicer may put another in the view; its corner text does.
    return _view("vtkMRMLSliceNode", tag, orientation=orientation, viewlabel=label, viewcolor=colour)


def _grid(rows: list[list[str]]) -> str:
    items = "".join(f'<item><layout type="horizontal">{"".join(row)}</layout></item>' for row in rows)
    return f'<layout type="vertical">{items}</layout>'


def _descriptions() -> list[str]:
    basal, *sections = (_slice(tag, label, _COCHLEAR_COLOUR) for tag, label in COCHLEAR_SLICES.items())
    rows = [
        [_slice(comparisonView(row, each), f"{each[0]}{row + 1}", colour, each) for each in ORIENTATIONS]
        for row, colour in enumerate(_ROW_COLOURS)
    ]
    surfaces = _view("vtkMRMLViewNode", COCHLEAR_3D, viewlabel="3D")
    contacts = [
        [_slice(CONTACTS_ACROSS, "B", _COCHLEAR_COLOUR), surfaces],
        [_slice(CONTACTS_ALONG, "M", _COCHLEAR_COLOUR), _view("vtkMRMLPlotViewNode", CURVES, viewlabel="P")],
    ]
    comparisons = (_grid(rows[: count + 1]) for count in range(len(rows)))
    return [_grid([[basal, surfaces], sections]), *comparisons, _grid(contacts)]


def registerLayouts() -> None:
    """Also called at start-up, since a saved scene holds only its layout's number."""
    if not slicer.app.layoutManager():
        return
    node = slicer.app.layoutManager().layoutLogic().GetLayoutNode()
    for number, description in enumerate(_descriptions(), COCHLEAR_LAYOUT):
        if not node.IsLayoutDescription(number):
            node.AddLayoutDescription(number, description)


def setLayout(number: int) -> bool:
    """False if Slicer is running without a window."""
    if not slicer.app.layoutManager():
        return False
    registerLayouts()
    slicer.app.layoutManager().setLayout(number)
    # New views get their size, which the field of view depends on.
    slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
    return True


def isLayout(number: int) -> bool:
    manager = slicer.app.layoutManager()
    return bool(manager) and manager.layoutLogic().GetLayoutNode().GetViewArrangement() == number


def fillView(tag: str, volume: Node, group: int, *, linked: bool) -> Node:
    """Show the volume alone in a slice view, and return that view. Links and jumps reach no view outside `group`."""
    layers = slicer.mrmlScene.GetSingletonNode(tag, "vtkMRMLSliceCompositeNode")
    layers.SetBackgroundVolumeID(volume.GetID())
    layers.SetForegroundVolumeID(None)
    layers.SetLabelVolumeID(None)
    layers.SetLinkedControl(linked)
    layers.SetHotLinkedControl(linked)
    view = slicer.mrmlScene.GetSingletonNode(tag, "vtkMRMLSliceNode")
    view.SetViewGroup(group)
    return view
