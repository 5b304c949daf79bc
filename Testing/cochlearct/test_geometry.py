import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cochlearct.geometry import MIRROR, affine, fit_rigid, transform
from cochlearct.resampling import positions, resample_hu
from cochlearct.volume import Grid, Volume

seeds = st.integers(0, 10_000)


def random_pose(seed):
    return affine(Rotation.random(random_state=seed).as_matrix(), np.random.default_rng(seed).normal(0, 80, 3))


@given(seeds)
def test_a_rigid_fit_recovers_any_pose(seed):
    points, pose = np.random.default_rng(seed).normal(0, 15, (7, 3)), random_pose(seed)
    matrix, residual_mm = fit_rigid(points, transform(pose, points))
    assert matrix == pytest.approx(pose, abs=1e-8)
    assert residual_mm < 1e-8


def test_a_rigid_fit_never_mirrors():
    points = np.random.default_rng(0).normal(0, 15, (7, 3))
    matrix, residual_mm = fit_rigid(points, transform(MIRROR, points))
    assert np.linalg.det(matrix) == pytest.approx(1)
    assert residual_mm > 5


def test_depth_is_measured_square_to_the_faces_of_a_sheared_grid():
    grid = Grid((11, 201, 201), affine([[1, 0, 0], [0, 1, 1], [0, 0, 1]]))
    assert grid.depth_mm(grid.centre) == pytest.approx(5.5)
    assert grid.depth_mm(grid.centre + np.array([0, 0, 7.5])) == pytest.approx(-2)


@given(seeds, st.sampled_from([0.4, 1.25, 3.0]))
def test_resampling_shifts_nothing_whatever_the_voxels_and_axes(seed, spacing_mm):
    rng = np.random.default_rng(seed)
    linear = random_pose(seed)[:3, :3] @ (np.diag(rng.uniform(0.35, 1.2, 3)) + np.eye(3, k=1) * rng.uniform(0, 0.1))
    source = Grid((90, 90, 90), affine(linear * rng.choice([-1, 1], 3), rng.normal(0, 100, 3)))
    slope = rng.normal(0, 8, 3)
    ramp = Volume((positions(source).numpy() - source.centre) @ slope + 500, source.affine)
    target = Grid.around(source.centre + rng.normal(0, 0.5, 3), (3, 3, 3), spacing_mm)
    expected = (positions(target).numpy() - source.centre) @ slope + 500
    assert resample_hu(ramp, target).numpy() == pytest.approx(expected, abs=0.05)


def test_beyond_the_scan_is_air():
    hu = resample_hu(Volume(np.full((9, 9, 9), 700), np.eye(4)), Grid.around((4, 4, 4), (1, 1, 3), 6.0))
    assert hu.flatten().tolist() == pytest.approx([-1000, 700, -1000])
