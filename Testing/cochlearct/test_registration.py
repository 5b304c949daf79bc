import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct import Refusal, Volume
from cochlearct.atlas import atlas_landmarks, load_atlas
from cochlearct.geometry import affine, fit_rigid, transform
from cochlearct.landmarks import COCHLEA, LANDMARKS
from cochlearct.registration import register_pre_ct, register_to_atlas

POSE = affine(Rotation.from_euler("xyz", [20, -15, 30], degrees=True).as_matrix(), [40, -25, 300])


@pytest.fixture(scope="module")
def ear():
    return atlas_landmarks()["right"]


@pytest.fixture(scope="module")
def post_ct():
    return cochlearct.read(cochlearct.SAMPLE_SCAN)


def rough_fit(source, target):
    """A start as poor as that of landmarks which are 3 mm off."""
    return fit_rigid(source + np.random.default_rng(0).normal(0, 1.8, source.shape), target)[0]


def error_mm(matrix, source, target):
    return np.linalg.norm(transform(matrix, source) - target, axis=1).mean()


def real_ear(folder, name):
    labels = json.loads((folder / "train" / f"{name}.json").read_text())["right"]
    return cochlearct.read(folder / "train" / f"{name}.nrrd"), np.array([labels[each] for each in LANDMARKS])


def test_a_pre_ct_in_another_pose_and_other_grey_values_registers_despite_the_implant(post_ct, ear):
    atlas, target = load_atlas().volume, transform(POSE, ear)
    pre_ct = Volume(atlas.array[::2] * 0.5 + 800, POSE @ atlas.affine @ np.diag([1, 1, 2, 1]))
    start = rough_fit(ear, target)
    assert error_mm(start, ear, target) > 1
    assert error_mm(register_pre_ct(post_ct, pre_ct, ear[COCHLEA], start).matrix, ear, target) < 0.2


@pytest.mark.parametrize("register", [register_pre_ct, register_to_atlas])
@pytest.mark.parametrize("offset_mm", [[0, 15, 10], [0, 0, 500]])
def test_a_start_that_is_far_off_is_refused_not_answered(post_ct, ear, register, offset_mm):
    with pytest.raises(Refusal, match="does not register"):
        register(post_ct, load_atlas().volume, ear[COCHLEA], affine(offset=offset_mm))


def test_a_second_real_scan_of_the_patient_registers_and_another_patient_is_refused(shared_data):
    scan, points = real_ear(shared_data, "pcir-a-bone")
    same, same_points = real_ear(shared_data, "pcir-a-soft")
    found = register_pre_ct(scan, same, points[COCHLEA], rough_fit(points, same_points))
    assert error_mm(found.matrix, points, same_points) < 0.3
    other, other_points = real_ear(shared_data, "vh-male")
    with pytest.raises(Refusal, match="same patient"):
        register_pre_ct(scan, other, points[COCHLEA], rough_fit(points, other_points))


def test_refining_a_real_ear_brings_its_cochlea_to_the_atlass(shared_data, ear):
    scan, points = real_ear(shared_data, "pcir-a-bone")
    start = affine(offset=[2, -2, 1]) @ fit_rigid(points, ear)[0]
    found = register_to_atlas(scan, load_atlas().volume, points[COCHLEA], start)
    assert np.linalg.norm(transform(found.matrix, points[COCHLEA]) - ear[COCHLEA]) < 1
