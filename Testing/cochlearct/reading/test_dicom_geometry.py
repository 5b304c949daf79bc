import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from cochlearct import read
from cochlearct.geometry import affine, transform
from cochlearct.reading import read_with_notes
from Testing.cochlearct.reading.exports import STRAIGHT, TILTED, assert_in_place, export, ramp, refusal, series


def at_level(k):
    return transform(STRAIGHT, [5, 5, k])


@given(
    angles=st.tuples(*[st.integers(-180, 180)] * 3),
    base=st.sampled_from([STRAIGHT, TILTED]),
    gaps=st.lists(st.sampled_from([0.5, 1, 1, 1, 2.3]), min_size=4, max_size=10),
    direction=st.sampled_from([-1, 1]),
    shuffler=st.randoms(use_true_random=False),
)
def test_slices_in_any_pose_order_and_spacing_stay_in_place(tmp_path_factory, angles, base, gaps, direction, shuffler):
    matrix = affine(Rotation.from_euler("xyz", angles, degrees=True).as_matrix()) @ base
    images = series(matrix, direction * np.cumsum([*gaps, *[1] * 10]))  # long enough not to be refused
    shuffler.shuffle(images)
    volume = read(export(images, tmp_path_factory.mktemp("scan")))
    # A level may take a slice 0.1 mm away as it is, and the outermost may lie half a step beyond the last slice.
    np.testing.assert_allclose(volume.array[1:-1], ramp(volume.affine, volume.array.shape).array[1:-1], atol=4.5)
    assert volume.grid.depth_mm([image.ImagePositionPatient for image in images]).min() > -1e-3


def test_a_gantry_tilt_becomes_a_shear_and_no_value_changes(tmp_path):
    volume, notes = read_with_notes(export(series(TILTED), tmp_path))
    assert_in_place(volume, TILTED)
    np.testing.assert_array_equal(volume.array, ramp(TILTED).array)
    assert volume.array.dtype == np.int16
    assert notes == ()


def test_positions_rounded_to_a_tenth_of_a_millimetre_count_as_even(tmp_path):
    volume, notes = read_with_notes(export(series(levels=np.round(np.arange(17) * 0.625, 1)), tmp_path))
    assert volume.grid.spacing_mm[2] == pytest.approx(0.625)
    assert notes == ()


def test_missing_slices_are_filled_noted_and_coarse_only_there(tmp_path):
    volume, notes = read_with_notes(export(series(levels=[*range(8), *range(11, 20)]), tmp_path))
    assert_in_place(volume, STRAIGHT)
    assert "missing" in notes[0]
    assert [volume.resolution_mm(at_level(k)) for k in (3, 7.5, 9, 15)] == pytest.approx([1, 4, 4, 1])
    assert volume.resolution_mm(at_level(4), radius_mm=5) == pytest.approx(4)


def test_a_thin_block_among_thick_slices_is_kept_as_it_is(tmp_path):
    levels = [*np.arange(-40.3, 0, 5), *np.arange(0.8, 4.5, 0.8), *np.arange(9, 40, 5)]
    volume = read(export(series(levels=levels), tmp_path))
    assert volume.grid.spacing_mm[2] == pytest.approx(0.8)
    assert volume.grid.index(at_level(1.6))[2] == pytest.approx(round(volume.grid.index(at_level(1.6))[2]))
    assert [volume.resolution_mm(at_level(k)) for k in (-20, 2.5, 20)] == pytest.approx([5, 0.8, 5])
    assert volume.crop([at_level(2.5), at_level(30)]).resolution_mm(at_level(2.5)) == pytest.approx(0.8)


def test_overlapping_slices_resolve_no_more_than_their_thickness(tmp_path):
    assert read(export(series(SliceThickness=3), tmp_path)).resolution_mm(at_level(5)) == 3


def test_a_volume_file_resolves_its_coarsest_axis():
    assert ramp(affine(np.diag([2, 0.5, 0.5]))).resolution_mm([0, 0, 0]) == 2


def test_repeated_slices_are_left_out(tmp_path):
    volume, notes = read_with_notes(export(series(levels=[*range(12), 3, 4]), tmp_path))
    assert_in_place(volume, STRAIGHT)
    assert notes == ("Repeated slices were left out (2).",)


def test_acquisitions_in_a_row_are_joined_but_two_passes_are_not_interleaved(tmp_path):
    def two(levels):
        first = series(AcquisitionNumber=1, SeriesInstanceUID="1.2.4")
        return first + series(levels=levels, AcquisitionNumber=2, SeriesInstanceUID="1.2.4")

    assert len(read(export(two(range(12, 24)), tmp_path / "in a row")).array) == 24
    folder = export(two(np.arange(12) + 0.4), tmp_path / "passes")
    assert_in_place(read(folder), STRAIGHT)
    assert_in_place(read(folder, series="2.2"), STRAIGHT @ affine(offset=[0, 0, 0.4]))


def test_slices_that_step_sideways_are_refused(tmp_path):
    images = series()
    for image in images[6:]:
        image.ImagePositionPatient[0] += 5
    assert "not stacked in a line" in refusal(export(images, tmp_path))


def test_slices_without_a_position_are_refused(tmp_path):
    assert "left and right" in refusal(export(series(ImageOrientationPatient=None), tmp_path / "none"))
    assert "same position" in refusal(export(series(ImagePositionPatient=[0, 0, 0]), tmp_path / "same"))


def test_a_wild_position_is_refused_from_the_headers(tmp_path):
    images = series()
    images[-1].ImagePositionPatient[2] = 1e12
    assert "position" in refusal(export(images, tmp_path))


def test_too_many_voxels_are_refused_from_the_headers(tmp_path):
    assert "too large" in refusal(export(series(Rows=20000, Columns=20000, PixelSpacing=[0.02, 0.02]), tmp_path))


@pytest.mark.parametrize(("folder", "twin"), [("tilt-uneven", "dcmqa-ge"), ("tilt-two-series", "pcir-b")])
def test_a_real_tilted_series_matches_its_resampled_twin_at_both_ears(shared_data, folder, twin):
    dicom, straightened = read(shared_data / "dicom" / folder), read(shared_data / "train" / f"{twin}.nrrd")
    labels = json.loads((shared_data / "train" / f"{twin}.json").read_text())

    def values(volume, points):
        return map_coordinates(volume.array, volume.grid.index(points).T[::-1], float, order=1, mode="nearest")

    for side in ("left", "right"):
        points = np.array(list(product(range(-12, 13, 2), repeat=3))) + labels[side]["cochlear_labyrinth"]
        shifts_mm = [np.zeros(3), *np.eye(3) / 2, *-np.eye(3) / 2]
        errors = [np.abs(values(dicom, points + shift) - values(straightened, points)).mean() for shift in shifts_mm]
        assert np.argmin(errors) == 0
        assert errors[0] < 50
