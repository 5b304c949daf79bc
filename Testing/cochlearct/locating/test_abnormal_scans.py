from dataclasses import replace

import numpy as np
import pytest

import cochlearct
from cochlearct import Refusal, Volume
from cochlearct.geometry import affine
from cochlearct.landmarks import COCHLEA
from cochlearct.locating import sighting
from cochlearct.locating.plausibility import ear_flaw, pair_flaw


def respaced(scan, factor):
    return Volume(scan.array, scan.affine @ affine(np.eye(3) * factor))


@pytest.fixture(scope="module")
def sinus_scan(shared_data):
    return cochlearct.read(shared_data / "train" / "nasalseg-076.nrrd")


@pytest.mark.parametrize(
    ("factor", "cause"),
    [
        (2, "too large for"),
        ((1 / 0.586, 1 / 0.586, 1 / 1.5), "1 x 1 x 1 mm, is too large"),
        ((0.5, 0.5, 1), "too small within"),
        ((1, 1, 2), "too large between"),
        ((1, 1, 0.5), "too small between"),
        (10, "not plausible"),
        (0.001, "not plausible"),
    ],
)
def test_a_wrong_voxel_size_is_refused_with_its_cause(sinus_scan, factor, cause):
    with pytest.raises(Refusal, match=f"voxel size.*{cause}"):
        cochlearct.locate(respaced(sinus_scan, factor))


def test_a_halved_voxel_size_is_not_taken_for_a_childs_head(shared_data):
    head = cochlearct.read(shared_data / "train" / "pcir-a-soft.nrrd")
    with pytest.raises(Refusal, match="too small for"):
        cochlearct.locate(respaced(head, 0.5))


def test_centimetres_taken_for_millimetres_give_neither(sinus_scan):
    assert cochlearct.locate(respaced(sinus_scan, 0.1)).content == "neither"


def test_noise_and_a_head_with_an_mris_contrast_give_neither(sample):
    noise = np.random.default_rng(0).normal(0, 500, (80, 80, 80))
    signal = np.interp(sample.array, (-300, -100, 0, 70, 600), (0, 600, 1000, 250, 0))
    for scan in (Volume(noise, np.eye(4)), Volume(signal, sample.affine)):
        assert cochlearct.locate(scan).content == "neither"


def test_a_blank_volume_is_refused():
    with pytest.raises(Refusal, match="blank"):
        cochlearct.locate(Volume(np.full((30, 30, 30), -1000), np.eye(4)))


def test_a_few_slices_through_the_cochleae_give_no_ears(sample):
    assert cochlearct.locate(sample.crop([(-70, -30, -3.5), (70, 30, 3.5)])).content == "neither"


def test_an_ear_whose_landmarks_disagree_with_the_anatomy_is_withheld_with_the_reason(sample, monkeypatch):
    examine = sighting._Search.examine

    def with_a_stray_mastoid(search, side, candidate):
        seen = examine(search, side, candidate)
        return replace(seen, landmarks=seen.landmarks + np.eye(7)[:, :1] * (0, 0, 14) * (side == "left"))

    monkeypatch.setattr(sighting._Search, "examine", with_a_stray_mastoid)
    location = cochlearct.locate(sample)
    assert location.content == max(location.probabilities, key=location.probabilities.get) == "right"
    (note,) = location.notes
    assert "left ear was withheld, because its landmarks lie" in note


def test_of_two_ears_that_make_no_head_one_is_withheld(sample):
    half = sample.array.shape[2] // 2
    wrong_way_round = Volume(np.roll(sample.array, half, axis=2), sample.affine)
    location = cochlearct.locate(wrong_way_round)
    assert len(location.ears) == 1
    assert "in one head" in location.notes[0]


def test_sizes_that_no_head_has_are_flaws(sample, atlas):
    right = atlas.landmarks["right"]
    assert ear_flaw("right", right, sample.grid) == pair_flaw(atlas.landmarks) == ""
    assert "1.60 times" in ear_flaw("right", 1.6 * right, sample.grid)
    assert "mm thick" in ear_flaw("right", right, sample.crop(right[COCHLEA], 4).grid)
    assert "142 mm apart" in pair_flaw({side: 2 * each for side, each in atlas.landmarks.items()})
