"""Slicer's RAS and transform trees, as the library's LPS arrays."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from vtk.util import numpy_support

from cochlearct.geometry import transform

Node = Any
"""An MRML node; Slicer has no type stubs."""

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
"""From RAS to LPS, and back."""


def flip(points: ArrayLike) -> np.ndarray:
    return transform(FLIP, points)


def frameOf(node: Node) -> Node | None:
    """The nearest transform above a node that is linear to the world; None is the world itself.

    A non-linear transform, such as a tilt correction, is part of the scan: results belong above it, not under it.
    """
    frame = node.GetParentTransformNode()
    while frame and not frame.IsTransformToWorldLinear():
        frame = frame.GetParentTransformNode()
    return frame


def frameToWorld(frame: Node | None) -> np.ndarray:
    return FLIP @ slicer.util.arrayFromTransformMatrix(frame, toWorld=True) @ FLIP if frame else np.eye(4)


def placeUnder(node: Node, frame: Node | None) -> None:
    node.SetAndObserveTransformNodeID(frame.GetID() if frame else None)


def indexToLocal(volume: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return FLIP @ slicer.util.arrayFromVTKMatrix(matrix)


def indexToWorld(volume: Node, index: np.ndarray) -> np.ndarray:
    """Where (i, j, k) positions of shape (..., 3) lie, through every transform above the volume."""
    return _between(volume.GetParentTransformNode(), None, transform(indexToLocal(volume), index))


def worldToIndex(volume: Node, points: np.ndarray) -> np.ndarray:
    return transform(np.linalg.inv(indexToLocal(volume)), _between(None, volume.GetParentTransformNode(), points))


def _between(source: Node | None, target: Node | None, points: np.ndarray) -> np.ndarray:
    mapping, before, after = vtk.vtkGeneralTransform(), vtk.vtkPoints(), vtk.vtkPoints()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, mapping)
    before.SetData(numpy_support.numpy_to_vtk(flip(points).reshape(-1, 3), deep=True))
    after.SetDataTypeToDouble()
    mapping.TransformPoints(before, after)
    return flip(numpy_support.vtk_to_numpy(after.GetData())).reshape(points.shape)


def lattice(size: ArrayLike, counts: ArrayLike) -> np.ndarray:
    """Evenly spread (i, j, k) from the first voxel to the last, shaped (k, j, i, 3); the arguments are in i, j, k."""
    axes = [np.linspace(0, n - 1, count) for n, count in zip(np.asarray(size), np.broadcast_to(counts, 3))]
    return np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], -1)


def plainLabel(markups: Node, index: int) -> str:
    """A control point's label, spelled as the library names its points."""
    return re.sub(r"[\W_]+", "_", markups.GetNthControlPointLabel(index).strip().lower())


def placedPoints(markups: Node) -> dict[int, np.ndarray]:
    """The world position of each control point that has one, by index."""
    positions = flip(slicer.util.arrayFromMarkupsControlPoints(markups, world=True).reshape(-1, 3))
    defined = slicer.vtkMRMLMarkupsNode.PositionDefined
    return {n: point for n, point in enumerate(positions) if markups.GetNthControlPointPositionStatus(n) == defined}
