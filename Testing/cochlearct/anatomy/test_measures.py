from dataclasses import astuple

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cochlearct.anatomy.measures import measure
from cochlearct.anatomy.meshes import label_map
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.shape import ANGLES_DEG, RING, Cochlea
from cochlearct.geometry import MIRROR, affine, transform

MEAN = load_shape_model().mean


def helix(radius_mm=3.0, tube_mm=0.25, rise_mm=0.2):
    """Round tubes on a circular helix, whose measures follow from school geometry."""
    along, around = np.radians(ANGLES_DEG)[:, None], np.arange(RING) * 2 * np.pi / RING
    r, z = radius_mm + tube_mm * np.cos(around) + 0 * along, rise_mm * along + tube_mm * np.sin(around)
    lower = np.stack([r * np.cos(along), r * np.sin(along), z], -1).reshape(-1, 3)
    points = [(radius_mm + tube_mm, 0, 0), (0, 0, 0), (0, 0, 3), (4, -2, 0), (4, -3, -1)]
    return Cochlea(np.concatenate([lower, lower + np.array([0, 0, 2 * tube_mm]), MEAN.tubes[2].reshape(-1, 3), points]))


def test_a_helix_measures_as_geometry_says():
    size, sweep = measure(helix()), np.radians(900)
    assert (size.a_mm, size.b_mm, size.turns) == pytest.approx((6.5, 6.5, 2.5))
    assert size.lateral_wall_mm == pytest.approx(sweep * np.hypot(3.25, 0.2), rel=0.005)
    assert size.duct_length_mm == pytest.approx(sweep * np.hypot(2.75, 0.2), rel=0.005)
    assert size.scala_tympani_mm3 == pytest.approx(np.pi * 0.25**2 * 3 * np.radians(907.5), rel=0.025)


def test_the_mean_cochlea_has_the_size_that_the_literature_gives():
    size = measure(MEAN)
    assert (size.a_mm, size.b_mm, size.height_mm) == pytest.approx((9.2, 7.0, 3.9), abs=0.3)
    assert size.lateral_wall_mm == pytest.approx(42, abs=2)


@pytest.mark.parametrize("mirror", [np.eye(4), MIRROR])
def test_pose_and_side_change_no_measure_and_the_frame_follows(mirror):
    pose = affine(Rotation.random(random_state=3).as_matrix(), (30, -200, 90)) @ mirror
    moved = Cochlea(transform(pose, MEAN.vertices))
    assert astuple(measure(moved)) == pytest.approx(astuple(measure(MEAN)))
    assert moved.frame == pytest.approx(pose @ MEAN.frame, abs=1e-9)


@pytest.mark.parametrize("mirror", [np.eye(4), MIRROR])
def test_the_label_map_holds_the_meshes_volumes_with_the_scala_vestibuli_on_the_apical_side(mirror):
    cochlea = Cochlea(transform(mirror, MEAN.vertices))
    labels, size = label_map(cochlea), measure(cochlea)
    volumes = np.bincount(labels.array.ravel()) * 0.1**3
    assert volumes[1:3] == pytest.approx([size.scala_tympani_mm3, size.scala_vestibuli_mm3], rel=0.04)
    assert volumes[3] > 2
    heights = [np.argwhere(labels.array == value)[:, 0].mean() for value in (1, 2)]
    assert heights[0] < heights[1]
