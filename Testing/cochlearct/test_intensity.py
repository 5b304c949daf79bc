import numpy as np
import pytest

import cochlearct
from cochlearct.intensity import grey_scale


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1, 1024), (0.45, 300), (7.3, -40)])
def test_any_gain_and_offset_is_undone(sample, gain, offset):
    head = np.pad(sample.array, ((0, 0), (0, 0), (30, 30)), constant_values=-1000)
    stored = (head + np.random.default_rng(0).normal(0, 30, head.shape)) * gain + offset
    hu = grey_scale(stored).to_hu(np.array([-1000, 30, 1500]) * gain + offset)
    assert hu == pytest.approx([-1000, 30, 1500], abs=70)


def test_padding_is_not_taken_for_air(sample):
    padded = np.pad(sample.array, 25, constant_values=-3024)
    assert grey_scale(padded).air == pytest.approx(-1000, abs=40)


def test_a_tight_noisy_field_around_one_ear_still_shows_air_and_tissue(sample, atlas):
    ear = sample.crop(atlas.landmarks["right"][3], 25).array
    scale = grey_scale(ear + np.random.default_rng(0).normal(0, 120, ear.shape))
    assert (scale.air, scale.tissue) == pytest.approx((-1000, 30), abs=150)


@pytest.mark.parametrize(("array", "cause"), [(np.zeros((20,) * 3), "blank"), (np.indices((20,) * 3)[0] // 10, "mask")])
def test_an_image_that_is_no_scan_is_refused(array, cause):
    with pytest.raises(cochlearct.Refusal, match=cause):
        grey_scale(array)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.6, 500)])
def test_a_small_specimen_in_a_wide_empty_field_keeps_its_scale(sample, gain, offset):
    field = np.pad(sample.array[::3, ::3, ::3], 45, constant_values=-1000)
    scale = grey_scale((field + np.random.default_rng(0).normal(0, 15, field.shape)) * gain + offset)
    assert scale.to_hu(np.array([-1000, 1500]) * gain + offset) == pytest.approx([-1000, 1500], abs=50)


@pytest.mark.parametrize("name", ["f01", "f09", "f11"])
def test_a_dried_bone_in_hu_is_read_as_hu(shared_data, name):
    dry = cochlearct.read(next(shared_data.glob(f"*/labyrinths/{name}.nrrd"))).array
    assert grey_scale(dry).to_hu(np.array([-1000, 1500])) == pytest.approx([-1000, 1500], abs=50)


def test_metal_on_an_extended_scale_does_not_stretch_a_tight_fields_scale(sample, atlas):
    ear = sample.crop(atlas.landmarks["left"][3], 25).array.copy()
    ear[:20, :20, :20] = np.linspace(4000, 30000, 20)
    assert grey_scale(ear * 1.4 + 700).to_hu(np.array([30, 1500]) * 1.4 + 700) == pytest.approx([30, 1500], abs=200)


def test_the_scale_follows_an_array_that_is_edited_in_place(sample):
    array = sample.array.copy()
    before = grey_scale(array)
    array += 1024
    assert grey_scale(array).tissue == pytest.approx(before.tissue + 1024)
