"""The before-and-after layout: one row of three linked slice views for each volume."""

from __future__ import annotations

import numpy as np
import qt
import slicer

from CochlearCTLib.frames import Node
from CochlearCTLib.views import aim

_FIRST_LAYOUT_ID = 7310
_VIEW_GROUP = 73
_FIELD_MM = 30.0
_ROW_COLOURS = ("#b0b0b0", "#f0a030", "#6eb04b")
_ORIENTATIONS = ("Axial", "Coronal", "Sagittal")


def _view(row: int, orientation: str) -> str:
    return f"CochlearMAR{row + 1}{orientation}"


def _layout(rows: int) -> str:
    def item(row: int, orientation: str) -> str:
        # The label does not name the image, because Slicer may put another in the view; its corner text does.
        label = f"{orientation[0]}{row + 1}"
        settings = {"orientation": orientation, "viewlabel": label, "viewcolor": _ROW_COLOURS[row]}
        properties = "".join(f'<property name="{k}" action="default">{v}</property>' for k, v in settings.items())
        return (
            f'<item><view class="vtkMRMLSliceNode" singletontag="{_view(row, orientation)}">{properties}</view></item>'
        )

    lines = ("".join(item(row, orientation) for orientation in _ORIENTATIONS) for row in range(rows))
    items = "".join(f'<item><layout type="horizontal">{line}</layout></item>' for line in lines)
    return f'<layout type="vertical">{items}</layout>'


def registerLayouts() -> None:
    """Also called at start-up, since a saved scene holds only its layout's number."""
    if not slicer.app.layoutManager():
        return
    node = slicer.app.layoutManager().layoutLogic().GetLayoutNode()
    for rows in range(1, len(_ROW_COLOURS) + 1):
        if not node.IsLayoutDescription(_FIRST_LAYOUT_ID + rows):
            node.AddLayoutDescription(_FIRST_LAYOUT_ID + rows, _layout(rows))


def showComparison(volumes: list[Node], centreRas: np.ndarray) -> None:
    if not slicer.app.layoutManager():  # Slicer is running without a window
        return
    registerLayouts()
    slicer.app.layoutManager().setLayout(_FIRST_LAYOUT_ID + len(volumes))
    # New views get their size, which the field of view depends on.
    slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
    for row, volume in enumerate(volumes):
        for orientation in _ORIENTATIONS:
            layers = slicer.mrmlScene.GetSingletonNode(_view(row, orientation), "vtkMRMLSliceCompositeNode")
            layers.SetBackgroundVolumeID(volume.GetID())
            layers.SetForegroundVolumeID(None)
            layers.SetLabelVolumeID(None)
            layers.SetLinkedControl(True)
            layers.SetHotLinkedControl(True)
            view = slicer.mrmlScene.GetSingletonNode(_view(row, orientation), "vtkMRMLSliceNode")
            view.SetViewGroup(_VIEW_GROUP)  # links reach no view outside the group
            view.SetOrientation(orientation)
            aim(view, centreRas, _FIELD_MM)
