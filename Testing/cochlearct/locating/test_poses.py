import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct import Volume
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA
from cochlearct.locating import overview, sighting

# Turned so, a right ear shows the survey something very like a left one.
LOOKALIKE_DEG = (-76, 122, -60)


def turn(rotation_deg):
    return affine(Rotation.from_rotvec(rotation_deg, degrees=True).as_matrix())


def locate_moved(scan, matrix):
    return cochlearct.locate(Volume(scan.array, matrix @ scan.affine))


def assert_on_the_atlas(location, atlas, matrix, sides=("left", "right")):
    assert tuple(location.ears) == sides
    for side, ear in location.ears.items():
        found = np.array(list(ear.landmarks.values()))
        assert np.linalg.norm(found - transform(matrix, atlas.landmarks[side]), axis=1).mean() < 1.5


@pytest.mark.parametrize("rotation_deg", [(0, 0, 180), (0, 180, 0), (0, 0, 90), (100, -70, 40)])
def test_a_head_far_from_its_headers_pose_is_found_with_its_own_sides_and_a_note(sample, atlas, rotation_deg):
    location = locate_moved(sample, turn(rotation_deg))
    assert_on_the_atlas(location, atlas, turn(rotation_deg))
    assert ["turned" in note for note in location.notes] == [True]


def test_a_prone_head_with_a_true_header_needs_neither_a_note_nor_a_second_search(sample, atlas, monkeypatch):
    monkeypatch.setattr(sighting, "survey_turned", pytest.fail)
    _, rows, columns = sample.array.shape
    half_turn = affine(np.diag([-1, -1, 1]), (columns - 1, rows - 1, 0))
    location = cochlearct.locate(Volume(sample.array[:, ::-1, ::-1], sample.affine @ half_turn))
    assert_on_the_atlas(location, atlas, np.eye(4))
    assert location.notes == ()


@pytest.mark.parametrize(
    ("matrix", "side"), [(np.eye(4), "right"), (turn(LOOKALIKE_DEG), "right"), (turn((0, 170, 40)) @ MIRROR, "left")]
)
def test_a_40_mm_field_gives_its_own_side_in_any_pose(sample, atlas, matrix, side):
    cochlea = atlas.landmarks["right"][COCHLEA]
    ears = locate_moved(sample.crop(cochlea + np.array([-5, 3, -2]), 19.5), matrix).ears
    assert list(ears) == [side]
    assert np.linalg.norm(ears[side].landmarks["cochlear_labyrinth"] - transform(matrix, cochlea)) < 1


@pytest.mark.parametrize("size", [0.65, 0.8, 1.25])
def test_a_small_or_a_large_head_gives_both_ears(sample, atlas, size):
    assert_on_the_atlas(locate_moved(sample, affine(size * np.eye(3))), atlas, affine(size * np.eye(3)))


def test_a_field_surveyed_in_pieces_gives_the_same_ears(sample, atlas, monkeypatch):
    monkeypatch.setattr(overview, "_PIECE_VOXELS", 20_000)
    sizes = [piece.array.size for piece in overview.pieces(sample, GreyScale(), 3.0)]
    assert len(sizes) > 1
    assert max(sizes) <= 20_000
    assert_on_the_atlas(cochlearct.locate(sample), atlas, np.eye(4))


def test_every_turn_is_a_rotation_that_keeps_a_voxel_in_its_place():
    piece = Volume(np.zeros((25, 30, 11), np.float32), affine(3 * np.eye(3), (5, -7, 40)))
    piece.array[3, 20, 7] = 1
    assert len({each.astype(int).tobytes() for each in overview.TURNS}) == 23
    for each in overview.TURNS:
        hu, centre = overview.turned(piece, each, 8)
        seen_mm = 3 * (np.argwhere(hu.numpy() == 1)[0] - (np.array(hu.shape) - 1) / 2)[::-1]
        assert np.linalg.det(each) == pytest.approx(1)
        assert seen_mm @ each + centre == pytest.approx(transform(piece.affine, (7, 20, 3)))
