"""A cochlea's structures as VTK surfaces and as a label map."""

from __future__ import annotations

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkImagingStencil import vtkImageStencilToImage, vtkPolyDataToImageStencil

from cochlearct.anatomy.shape import Cochlea, faces
from cochlearct.volume import Grid, Volume

_LABEL_SPACING_MM = 0.1


def surface(rings: np.ndarray) -> Any:
    """One of `Cochlea.tubes` as a closed `vtkPolyData` whose normals point outward."""
    vertices, triangles = rings.reshape(-1, 3), faces(len(rings))
    if np.linalg.det((vertices - vertices.mean(0))[triangles]).sum() < 0:
        triangles = triangles[:, ::-1]
    points, cells, mesh = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(vertices, deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(triangles.astype(np.int64).ravel(), deep=True))
    mesh.SetPoints(points)
    mesh.SetPolys(cells)
    return mesh


def label_map(cochlea: Cochlea, grid: Grid | None = None) -> Volume:
    """1 scala tympani, 2 scala vestibuli, 3 modiolus; by default on a 0.1 mm grid that just holds them."""
    if grid is None:
        low, high = cochlea.surface.min(0), cochlea.surface.max(0)
        shape = np.ceil((high - low) / _LABEL_SPACING_MM).astype(int) + 4
        grid = Grid.around((low + high) / 2, tuple(shape[::-1].tolist()), _LABEL_SPACING_MM)
    labels = np.zeros(grid.shape, np.uint8)
    for value, rings in reversed(list(enumerate(cochlea.tubes, 1))):
        stencil, image = vtkPolyDataToImageStencil(), vtkImageStencilToImage()
        stencil.SetInputData(surface(grid.index(rings)))
        stencil.SetOutputWholeExtent(0, grid.shape[2] - 1, 0, grid.shape[1] - 1, 0, grid.shape[0] - 1)
        image.SetInputConnection(stencil.GetOutputPort())
        image.SetInsideValue(1)
        image.SetOutsideValue(0)
        image.Update()
        labels[vtk_to_numpy(image.GetOutput().GetPointData().GetScalars()).reshape(grid.shape) > 0] = value
    return Volume(labels, grid.affine)
