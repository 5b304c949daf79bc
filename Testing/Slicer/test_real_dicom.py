"""A real tilted, unevenly spaced series, under the grid transform that Slicer's DICOM module would give it."""

import json

import numpy as np
import pydicom
import vtk

from cochlearct.geometry import affine, transform
from cochlearct.landmarks import SIDES
from cochlearct.volume import Volume
from CochlearCTLib.worker.points import pairs
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import put_under_field
from Testing.Slicer.phantoms import add_scan


def load_as_slicer_does(folder):
    """Slices are stacked square and even; a 2 x 2 grid at each one moves it to where it was scanned."""
    images = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda image: float(image.ImagePositionPatient[2]))
    origins = np.array([image.ImagePositionPatient for image in images], float)
    across, down = np.reshape(images[0].ImageOrientationPatient, (2, 3)).astype(float)
    axes = np.column_stack([across, down, np.cross(across, down)])
    spacing = np.array([*images[0].PixelSpacing, (origins[-1] - origins[0]) @ axes[:, 2] / (len(images) - 1)], float)
    matrix = affine(axes * spacing, origins[0])
    voxels = np.array(
        [image.pixel_array * float(image.RescaleSlope) + float(image.RescaleIntercept) for image in images]
    )
    scan = add_scan(Volume(voxels.astype(np.int16), matrix))

    shifts = origins - transform(matrix, [[0, 0, k] for k in range(len(images))])
    directions = vtk.vtkMatrix4x4()
    scan.GetIJKToRASDirectionMatrix(directions)
    cell = spacing * [images[0].Columns, images[0].Rows, 1]
    put_under_field(scan, np.tile(shifts[:, None, None], (1, 2, 2, 1)), scan.GetOrigin(), cell, directions)
    return scan


def test_landmarks_of_a_tilted_uneven_series_are_in_the_right_place(shared_data):
    ears = HeadLocNetLogic().process(load_as_slicer_does(shared_data / "dicom" / "tilt-uneven"))
    truth = json.loads((shared_data / "train" / "dcmqa-ge.json").read_text())
    assert ears.content == "both"
    for side in SIDES:
        found, labelled = pairs(ears.worldPositions(side), truth[side])
        assert np.linalg.norm(found - labelled, axis=1).mean() < 3
