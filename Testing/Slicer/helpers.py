"""What a user does to a scene, and what a test reads off it."""

import time

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtTest
from vtk.util import numpy_support

from cochlearct.geometry import affine
from CochlearCTLib.frames import FLIP, flip, indexToWorld, placeUnder
from Testing.Slicer.standins.pythonqt import unwrap

COCHLEA = 4


def wait_until(condition):
    deadline = time.monotonic() + 300  # only so that a hang ends
    while not condition():
        assert time.monotonic() < deadline
        slicer.app.processEvents()
        time.sleep(0.005)


def apply(panel):
    assert panel.ui.applyButton.enabled
    panel.ui.applyButton.click()
    wait_until(lambda: not panel.job)


def click_row(table, row):
    table = unwrap(table)
    slicer.app.processEvents()
    place = table.visualItemRect(table.item(row, 1)).center()
    QtTest.QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, pos=place)


def cells(table):
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def world_points(markups):
    return flip(slicer.util.arrayFromMarkupsControlPoints(markups, world=True))


def drag(markups, index, by):
    markups.SetNthControlPointPositionWorld(index, *flip(world_points(markups)[index] + by))


def add_points(points, labels=None):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    for index, point in enumerate(points):
        node.AddControlPoint(flip(point).tolist(), labels[index] if labels else "")
    return node


def matrix_of(node):
    return FLIP @ slicer.util.arrayFromTransformMatrix(node) @ FLIP


def put_under_linear(node, linear=None, offset=0.0):
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(parent, FLIP @ affine(linear, offset) @ FLIP)
    placeUnder(node, parent)
    return parent


def put_under_grid(node, displacement):
    """As a tilted or unevenly spaced DICOM series loads. `displacement` takes and gives LPS vectors."""
    ras = np.indices((41, 41, 41)).T * 5.0 - 100
    return put_under_field(node, displacement(flip(ras)), [-100] * 3, [5] * 3, vtk.vtkMatrix4x4())


def put_under_field(node, vectors, origin_ras, spacing, directions):
    image = vtk.vtkImageData()
    image.SetDimensions(vectors.shape[2::-1])
    image.SetSpacing(spacing)
    image.SetOrigin(origin_ras)
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(flip(vectors).reshape(-1, 3), deep=True))
    grid = slicer.vtkOrientedGridTransform()
    grid.SetGridDirectionMatrix(directions)
    grid.SetDisplacementGridData(image)
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    parent.SetAndObserveTransformToParent(grid)
    placeUnder(node, parent)
    return parent


def brightest_point(volume):
    """The centre, in the world, of the voxels that are nearly as bright as any."""
    array = slicer.util.arrayFromVolume(volume)
    return indexToWorld(volume, np.argwhere(array > 0.6 * array.max())[:, ::-1].mean(0)[None])[0]


def paint(volume):
    slicer.util.arrayFromVolume(volume)[3, 4, 5] += 100
    slicer.util.arrayFromVolumeModified(volume)


def segment_centre(segmentation, segment="modiolus"):
    """The mean of its voxels, in the world."""
    image, matrix = segmentation.GetBinaryLabelmapInternalRepresentation(segment), vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    labels = slicer.util.arrayFromSegmentInternalBinaryLabelmap(segmentation, segment)
    index = np.argwhere(labels == segmentation.GetSegmentation().GetSegment(segment).GetLabelValue()).mean(0)[::-1]
    local = matrix.MultiplyPoint([*(index + image.GetExtent()[::2]), 1])[:3]
    world = [0.0] * 3
    segmentation.TransformPointToWorld(local, world)
    return flip(world)


def erase_a_voxel(segmentation):
    labels = slicer.util.arrayFromSegmentInternalBinaryLabelmap(segmentation, "scala_tympani")
    labels[tuple(np.argwhere(labels == 1)[0])] = 0
    segmentation.GetBinaryLabelmapInternalRepresentation("scala_tympani").Modified()


def data_nodes():
    nodes = slicer.util.getNodesByClass("vtkMRMLDisplayableNode")
    return {node.GetID(): node.GetName() for node in nodes if not node.GetHideFromEditors()}


def set_aside():
    return [node for node in slicer.mrmlScene.GetNodes() if "kept from an earlier run" in (node.GetName() or "")]


def view_centre(view):
    return flip(slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3])


def slice_view(name):
    return [slicer.mrmlScene.GetSingletonNode(name, kind) for kind in ("vtkMRMLSliceNode", "vtkMRMLSliceCompositeNode")]
