"""The before-and-after views, and the cochlear view."""

from __future__ import annotations

import numpy as np
import slicer

from cochlearct.anatomy.shape import centre_between, frame_through
from cochlearct.geometry import affine
from CochlearCTLib.frames import Node
from CochlearCTLib.views import aim
from CochlearMARLib import layouts

_COMPARISON_GROUP, _COCHLEAR_GROUP = 73, 74
_EAR_MM, _COCHLEA_MM = 30.0, 20.0


def showComparison(volumes: list[Node], centreRas: np.ndarray) -> None:
    """One row of three linked slice views for each volume."""
    if not layouts.setLayout(layouts.COCHLEAR_LAYOUT + len(volumes)):
        return
    for row, volume in enumerate(volumes):
        for orientation in layouts.ORIENTATIONS:
            view = layouts.fillView(layouts.comparisonView(row, orientation), volume, _COMPARISON_GROUP, linked=True)
            view.SetOrientation(orientation)
            aim(view, centreRas, _EAR_MM)


def showCochlea(volume: Node, window: np.ndarray, base: np.ndarray, apex: np.ndarray) -> None:
    """The basal turn and the surfaces from the apex, and two sections along the axis. The points are RAS.

    No view is mirrored, so a right cochlea winds anticlockwise from its round window, and a left one clockwise.
    """
    if not layouts.setLayout(layouts.COCHLEAR_LAYOUT):
        return
    x, y, z = frame_through(window, base, apex, mirrored=False)[:3, :3].T
    centre = centre_between(base, apex)
    for tag, (right, up, middle) in zip(layouts.COCHLEAR_SLICES, [(x, y, base), (x, z, centre), (y, z, centre)]):
        showPlane(tag, volume, right, up, middle, _COCHLEA_MM)
    aimCamera(centre, z, y, _COCHLEA_MM)


def showPlane(
    tag: str, volume: Node, right: np.ndarray, up: np.ndarray, middle: np.ndarray, fieldMm: float | None
) -> Node:
    view = layouts.fillView(tag, volume, _COCHLEAR_GROUP, linked=False)
    view.GetSliceToRAS().DeepCopy(slicer.util.vtkMatrixFromArray(affine(np.c_[right, up, np.cross(right, up)])))
    view.UpdateMatrices()
    aim(view, middle, fieldMm)
    return view


def aimCamera(centre: np.ndarray, towards: np.ndarray, up: np.ndarray, fieldMm: float) -> None:
    view = slicer.mrmlScene.GetSingletonNode(layouts.COCHLEAR_3D, "vtkMRMLViewNode")
    view.SetViewGroup(_COCHLEAR_GROUP)
    view.SetBoxVisible(False)
    view.SetAxisLabelsVisible(False)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        if camera.GetLayoutName() == view.GetLayoutName():
            distanceMm = fieldMm / 2 / np.tan(np.radians(camera.GetViewAngle()) / 2)
            camera.SetFocalPoint(centre.tolist())
            camera.SetPosition((centre + distanceMm * towards).tolist())
            camera.SetViewUp(up.tolist())
            camera.SetParallelScale(fieldMm / 2)
            camera.ResetClippingRange()
