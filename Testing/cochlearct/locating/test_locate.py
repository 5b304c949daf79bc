import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct import Refusal, Volume
from cochlearct.atlas import Atlas
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.itk import to_sitk


def points(ear):
    return np.array(list(ear.landmarks.values()))


def distances_mm(first, second):
    return np.linalg.norm(first - second, axis=-1)


@pytest.fixture(scope="module")
def located(sample):
    return cochlearct.locate(sample, heat_maps=True)


def test_both_ears_of_the_sample_lie_on_the_atlas(located, atlas):
    assert located.content == max(located.probabilities, key=located.probabilities.get) == "both"
    assert sum(located.probabilities.values()) == pytest.approx(1)
    for side, ear in located.ears.items():
        assert distances_mm(points(ear), atlas.landmarks[side]).max() < 2
        left_mm = distances_mm(transform(ear.to_atlas, points(ear)), atlas.landmarks[side])
        assert ear.residual_mm == pytest.approx(np.sqrt(np.mean(left_mm**2)))
        assert ear.extrapolated == ()


def test_the_heat_maps_are_hot_at_the_landmarks(located):
    for side, heat in located.heat_maps.items():
        i, j, k = np.rint(heat.grid.index(points(located.ears[side]))).astype(int).T
        assert heat.array[k, j, i].min() > 0.3 > heat.array.mean()
    assert located.heat_maps.keys() == {"left", "right"}


def test_other_axes_and_grey_values_give_the_same_landmarks(sample, located):
    reordered = affine([[0, 0, -1], [1, 0, 0], [0, 1, 0]], (sample.array.shape[2] - 1, 0, 0))
    array = (sample.array[..., ::-1].transpose(2, 0, 1) * 0.6 + 1024).astype(np.uint16)
    again = cochlearct.locate(to_sitk(Volume(array, sample.affine @ reordered)))
    for side, ear in located.ears.items():
        assert distances_mm(points(again.ears[side]), points(ear)).max() < 0.5


@pytest.mark.parametrize("turn_deg", [(45, 0, 0), (0, -45, 0), (0, 0, 45), (-26, 26, -26)])
def test_the_landmarks_and_the_transform_follow_a_turned_head(sample, atlas, turn_deg):
    pose = affine(Rotation.from_rotvec(turn_deg, degrees=True).as_matrix(), (200, -90, 1400))
    ears = cochlearct.locate(Volume(sample.array, pose @ sample.affine)).ears
    for side, reference in atlas.landmarks.items():
        assert distances_mm(points(ears[side]), transform(pose, reference)).mean() < 1.5
        assert distances_mm(transform(ears[side].to_atlas @ pose, reference), reference).max() < 2


@pytest.mark.parametrize(("matrix", "content"), [(np.eye(4), "right"), (MIRROR, "left")])
def test_a_50_mm_field_gives_the_side_from_the_anatomy_alone(sample, atlas, matrix, content):
    ear = sample.crop(atlas.landmarks["right"][3], 24.5)
    assert cochlearct.locate(Volume(ear.array, affine(offset=(70, 0, 0)) @ matrix @ ear.affine)).content == content


def test_landmarks_beyond_the_field_are_extrapolated_and_marked(sample, atlas):
    ear = cochlearct.locate(sample.crop([(-52, -25, -11), (0, 25, 20)])).ears["right"]
    assert set(ear.extrapolated) == {"mastoid", "spine_of_henle", "stylomastoid_foramen"}
    assert distances_mm(points(ear), atlas.landmarks["right"]).max() < 4


def test_the_skull_base_between_the_ears_holds_neither(sample):
    location = cochlearct.locate(sample.crop([(-26, -30, -30), (26, 40, 30)]))
    assert (location.content, location.ears) == ("neither", {})


def test_a_users_atlas_sets_the_transform_and_must_have_the_side(sample, atlas, located):
    moved = {side: each + np.array([0, 0, 50]) for side, each in atlas.landmarks.items()}
    ear = cochlearct.locate(sample, atlas=Atlas(atlas.volume, moved)).ears["left"]
    assert ear.to_atlas == pytest.approx(affine(offset=(0, 0, 50)) @ located.ears["left"].to_atlas, abs=1e-6)
    with pytest.raises(Refusal, match="right ear"):
        cochlearct.locate(sample, atlas=Atlas(atlas.volume, {"left": moved["left"]}))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA card")
def test_cuda_agrees_with_the_cpu(sample):
    on_card, on_cpu = (cochlearct.restore(sample, device=device) for device in ("cuda", "cpu"))
    assert distances_mm(*(points(each.location.ears["right"]) for each in (on_card, on_cpu))).max() < 0.1
    assert np.abs(on_card.ears["right"].pre_ct.array - on_cpu.ears["right"].pre_ct.array).mean() < 5
