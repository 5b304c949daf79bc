"""Segmentation nodes from the library's label maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from cochlearct.volume import Volume
from CochlearCTLib.frames import FLIP, Node

_LABELMAP = "Binary labelmap"
_EDITING_MARGIN = 20  # voxels: the Segment Editor cannot paint outside the reference geometry


def writeSegmentation(node: Node, labels: Volume, segments: Mapping[str, tuple[str, Sequence[float]]]) -> None:
    """Fill a node with labels in the coordinates of its parent. `segments` gives name and colour by ID, from label 1.

    The label map is handed over directly. Slicer's import functions go through the world, and can apply a parent
    transform twice.
    """
    matrix, image = slicer.util.vtkMatrixFromArray(FLIP @ labels.affine), slicer.vtkOrientedImageData()
    image.SetDimensions(labels.array.shape[::-1])
    image.SetImageToWorldMatrix(matrix)
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(labels.array.ravel(), deep=True))
    if not node.GetDisplayNode():
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetOpacity2DFill(0.15)  # the image must show through, for the fit to be judged
        node.GetDisplayNode().SetPreferredDisplayRepresentationName2D("Closed surface")  # smooth on oblique slices
    segmentation, converter = node.GetSegmentation(), slicer.vtkSegmentationConverter
    with slicer.util.NodeModify(node):
        segmentation.RemoveAllSegments()
        segmentation.SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(), converter.SerializeImageGeometry(_widened(image))
        )
        for value, (key, (name, colour)) in enumerate(segments.items(), 1):
            segment = slicer.vtkSegment()
            segment.SetName(name)
            segment.SetColor(*colour)
            segment.SetLabelValue(value)
            segment.AddRepresentation(_LABELMAP, image)
            segmentation.AddSegment(segment, key)
        node.CreateClosedSurfaceRepresentation()


def _widened(image: Node) -> Node:
    geometry = slicer.vtkOrientedImageData()
    geometry.SetGeometryFromImageToWorldMatrix(_indexToParent(image))
    geometry.SetExtent(np.add(image.GetExtent(), [-_EDITING_MARGIN, _EDITING_MARGIN] * 3).tolist())
    return geometry


def _indexToParent(image: Node) -> Node:
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return matrix


def segmentMoments(node: Node) -> list[float]:
    """Each segment's voxel count and summed position, which survive the cropping and relabelling of a saved file."""
    segmentation, moments = node.GetSegmentation(), []
    for segment in map(segmentation.GetNthSegment, range(segmentation.GetNumberOfSegments())):
        image = segment.GetRepresentation(_LABELMAP)
        if not image or not image.GetNumberOfPoints():
            moments.append(0.0)
            continue
        inside = np.flatnonzero(
            numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()) == segment.GetLabelValue()
        )
        index = np.sum(np.unravel_index(inside, image.GetDimensions(), order="F"), axis=1)
        total = [*(index + len(inside) * np.array(image.GetExtent()[::2])), len(inside)]
        moments += (slicer.util.arrayFromVTKMatrix(_indexToParent(image)) @ total).tolist()
    return moments
