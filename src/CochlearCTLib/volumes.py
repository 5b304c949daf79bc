"""Volume nodes to and from the library's volumes."""

from __future__ import annotations

import zlib
from pathlib import Path

import numpy as np
import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.geometry import affine, transform
from cochlearct.volume import Grid, Volume
from cochlearct.watermark import is_watermarked, watermarked
from CochlearCTLib.dicom import isSyntheticSeries
from CochlearCTLib.frames import FLIP, Node, frameOf, frameToWorld, indexToLocal, indexToWorld, lattice, worldToIndex
from CochlearCTLib.worker.warping import WarpedVolume

SYNTHETIC_ATTRIBUTE = "CochlearCT.Synthetic"

_LINEAR_MM = 0.02
_LATTICE = 17
_MAX_OVERSAMPLING = 4.0
_checksums: dict[int, int] = {}


def readVolume(node: Node) -> Volume | WarpedVolume:
    """The volume as it lies in the world. Its voxels are a view of the node's, not a copy."""
    if not node or node.GetClassName() != "vtkMRMLScalarVolumeNode" or not hasVoxels(node):
        raise Refusal(_("The volume is missing, empty or not a grey image; select a CT."))
    array = slicer.util.arrayFromVolume(node)
    if frameOf(node) is node.GetParentTransformNode():
        return Volume(array, frameToWorld(frameOf(node)) @ indexToLocal(node), isSynthetic(node))
    size = np.array(array.shape[::-1])
    index = lattice(size, [_LATTICE, _LATTICE, size[2]])
    world = indexToWorld(node, index)
    rows = np.c_[index.reshape(-1, 3), np.ones(index.size // 3)]
    fitted = np.linalg.lstsq(rows, world.reshape(-1, 3), rcond=None)[0].T
    matrix = affine(fitted[:, :3], fitted[:, 3])
    # A tilt correction is a grid transform, but with even slices it is only a shear, and needs no resampling.
    if np.abs(transform(matrix, index) - world).max() < _LINEAR_MM or size.min() < 2:
        return Volume(array, matrix, isSynthetic(node))
    return _warped(node, array, matrix, world)


def _warped(node: Node, array: np.ndarray, matrix: np.ndarray, world: np.ndarray) -> WarpedVolume:
    fitted = Grid(array.shape, matrix)
    index = fitted.index(world)
    levels = np.sort(index[:, _LATTICE // 2, _LATTICE // 2, 2])  # where each stored slice lies along k
    gaps = np.diff(levels)
    step = np.array([1, 1, np.clip(gaps.min(), 1 / _MAX_OVERSAMPLING, 1)])  # keep the detail of the thinnest slices
    low, high = index.min((0, 1, 2)), index.max((0, 1, 2))
    size = np.round((high - low) / step).astype(int) + 1
    target = matrix @ affine(np.diag(step), low)
    nearest = np.searchsorted(levels, low[2] + step[2] * np.arange(size[2])).clip(1, len(gaps)) - 1
    samples = lattice(size, [_LATTICE, _LATTICE, size[2]])
    offsets = worldToIndex(node, transform(target, samples)) - samples
    return WarpedVolume(array, size, target, gaps[nearest] * fitted.spacing_mm[2], offsets, isSynthetic(node))


def hasVoxels(node: Node) -> bool:
    return bool(node.GetImageData() and node.GetImageData().GetPointData().GetScalars())


def isSynthetic(node: Node) -> bool:
    """By our tag, by the mark in its voxels, or by its file's header, which Slicer does not keep."""
    from cochlearct.writing.volumes import is_marked_synthetic  # not at the top: this file runs at every start-up

    if node.GetAttribute(SYNTHETIC_ATTRIBUTE) or is_watermarked(slicer.util.arrayFromVolume(node)):
        return True
    path = Path((node.GetStorageNode() and node.GetStorageNode().GetFileName()) or "")
    return (path.suffix.lower() == ".nrrd" and is_marked_synthetic(path)) or isSyntheticSeries(node)


def writeVolume(node: Node, volume: Volume) -> None:
    """Fill a node with a volume that is given in the coordinates of the node's parent."""
    array, matrix = watermarked(volume.array) if volume.synthetic else volume.array, volume.affine
    if np.linalg.det(matrix) < 0:  # Slicer wants right-handed axes
        array, matrix = array[::-1], matrix @ affine(np.diag([1, 1, -1]), [0, 0, len(array) - 1])
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(FLIP @ matrix))
    slicer.util.updateVolumeFromArray(node, array)
    node.GetImageData().Modified()
    node.CreateDefaultDisplayNodes()
    if volume.synthetic:
        node.SetAttribute(SYNTHETIC_ATTRIBUTE, "true")
        node.SetDescription(_("Synthetic image, painted by a neural network. It is not a measurement."))


def checksum(node: Node) -> int:
    """Of the voxels. VTK's modification times are unique in a process, so each state is read once."""
    time = node.GetImageData().GetMTime()
    if time not in _checksums:
        _checksums[time] = zlib.crc32(slicer.util.arrayFromVolume(node))
    return _checksums[time]
