"""Each equation and rule of the two papers, against values worked out by hand or by another library."""

from math import exp, log

import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity

from cochlearct.geometry import affine
from cochlearct.intensity import GreyScale
from cochlearct.locating.paper_method import pair_distance, read_maps, read_slices, window
from cochlearct.locating.paper_networks import PaperHeadLocNet, SliceClassifier
from cochlearct.restoring.paper_generator import PaperGenerator
from cochlearct.similarity import ssim_map
from cochlearct.volume import Grid, Volume
from training import loop
from training.evaluation import statistics
from training.papers import heat_maps
from training.papers.cgan import BestEpoch, patch_gan
from training.papers.headlocnet import fit_pair_model
from training.papers.patches import turn
from training.papers.schedule import in_steps
from training.papers.volumes import deformation
from training.recipe import RECIPES, read_recipe
from training.restorer import losses

GRID = Grid((32, 32, 32), affine(2.25 * np.eye(3)))
NARROW = 0.5  # a Gaussian this narrow keeps 7 voxels: exp(-2) beside its peak, and exp(-4) is below 0.05


def size(network):
    return sum(weights.numel() for weights in network.parameters())


def test_a_target_is_a_cut_off_gaussian_and_its_negative_on_the_other_ear():
    left, right = heat_maps.targets(2.25 * np.array([[[24, 16, 10]], [[8, 16, 10]]]), GRID, 3)[:, 0]
    assert left[10, 16, 24:].tolist() == pytest.approx([exp(-(n**2) / 18) for n in range(8)])
    assert left[10, 16 + 8, 24] == 0  # exp(-64 / 18) is 0.029
    assert (left[10, 16, 8], left[13, 16, 8]) == pytest.approx((-1, -exp(-0.5)))
    assert torch.equal(right, -left)


def test_an_absent_ears_map_holds_only_the_other_ears_negative():
    left, right = heat_maps.targets(np.array([[[np.nan] * 3], [[18.0, 36, 36]]]), GRID, 3)[:, 0]
    assert (left.max(), left.min(), right.max(), right.min()) == (0, -1, 1, 0)


@pytest.mark.parametrize(("delta", "false_alarm_weight"), [(None, 1), (0.2, 118 / 7)])
def test_equations_1_and_4_weigh_the_peak_and_only_4_a_false_alarm(delta, false_alarm_weight):
    truth = heat_maps.gaussians(np.array([[2.0, 2, 2]]), 5, NARROW)
    predicted = truth.clone()
    predicted[0, 2, 2, 2], predicted[0, 0, 0, 0], predicted[0, 4, 4, 4] = 0.9, 0.3, 0.1
    wanted = (118 / 7 * 0.1**2 + false_alarm_weight * 0.3**2 + 0.1**2) / 125
    assert float(heat_maps.regression_loss(truth, predicted, torch.ones(1), NARROW, delta)) == pytest.approx(wanted)


def test_an_empty_map_takes_a_whole_gaussians_weight_and_an_unknown_one_is_left_out():
    predicted = torch.zeros(3, 5, 5, 5)
    predicted[:, 0, 0, 0] = torch.tensor([0.5, 0.0, 9.0])
    loss = heat_maps.regression_loss(torch.zeros(3, 5, 5, 5), predicted, torch.tensor([1, 1, 0]), NARROW, 0.2)
    assert float(loss) == pytest.approx(118 / 7 * 0.25 / 125 / 2)


def maps(left, right):
    heat = torch.zeros(2, len(left), *GRID.shape)
    heat[0, :, 3, 4, 30], heat[1, :, 3, 4, 2] = torch.tensor(left), torch.tensor(right)
    return heat


def test_four_of_seven_landmarks_above_a_half_make_an_ear():
    network = PaperHeadLocNet(width=1, classifies=False)
    answer = read_maps(network, maps([0.51] * 4 + [0.1] * 3, [0.99] * 3 + [0.5] * 4), None, GRID)
    assert (list(answer.ears), answer.probabilities) == (["left"], None)
    assert answer.ears["left"].landmarks["mastoid"].tolist() == [67.5, 9, 6.75]
    assert answer.ears["left"].unseen == network.landmarks[4:]


def test_the_classification_branch_overrules_the_maps():
    answer = read_maps(PaperHeadLocNet(width=1), maps([0.9] * 7, [0.2] * 7), torch.tensor([1.0, 1, 6, 2]).log(), GRID)
    assert answer.probabilities == pytest.approx({"neither": 0.1, "left": 0.1, "right": 0.6, "both": 0.2})
    assert {side: ear.confidence for side, ear in answer.ears.items()} == pytest.approx({"right": 0.8})


@pytest.mark.parametrize(("usual_mm", "kept"), [(63, ["left", "right"]), (70, ["right"])])
def test_the_shape_constraint_drops_the_weaker_of_an_implausible_pair(usual_mm, kept):
    model = fit_pair_model(np.array([usual_mm, 0, 0]) + np.r_[np.diag([5.0, 2, 1]), -np.diag([5.0, 2, 1])])
    assert model["limit"] == pytest.approx(2.5**0.5)  # each variance is 2 a^2 / 5
    assert pair_distance(model, np.array([usual_mm, 4, 0]), np.zeros(3)) == pytest.approx(10**0.5)
    network = PaperHeadLocNet(width=1, landmarks=["ossicles"], classifies=False, pair_model=model)
    assert list(read_maps(network, maps([0.6], [0.8]), None, GRID).ears) == kept


def test_one_sure_slice_is_no_ear_and_three_likely_ones_are():
    probabilities = torch.tensor([[1.0, 0, 0, 0]]).repeat(12, 1)
    probabilities[2], probabilities[6:9] = torch.tensor([0.0, 1, 0, 0]), torch.tensor([0.4, 0, 0.4, 0.2])
    ears = read_slices(probabilities.log()).ears
    assert {side: ear.confidence for side, ear in ears.items()} == pytest.approx({"right": 0.6})


def test_a_head_is_padded_cut_off_at_its_top_thousandth_and_stretched():
    values = np.arange(1000.0).reshape(10, 10, 10)
    values[-1, -1, -1] = 2998  # the 99.9th percentile is then 1000
    image, grid = window(Volume(values, affine(2.25 * np.eye(3))), GreyScale(), 2.25, 16)
    assert image[3:13, 3:13, 3:13].numpy() == pytest.approx(np.minimum(values, 1000) / 500 - 1, abs=1e-3)
    assert (image[:3] == -1).all()
    assert grid.centre == pytest.approx([10.125] * 3)


def test_the_augmentations_stay_within_the_papers_ranges(rng):
    turns, shapes = np.linalg.qr([deformation(rng) for _ in range(300)])
    scales = np.diagonal(shapes, axis1=1, axis2=2)
    skews = (shapes / scales[:, None] * np.sign(scales[:, :, None] * scales[:, None]))[:, 0, 1]
    assert (np.abs(scales).min(), np.abs(scales).max()) == pytest.approx((0.95, 1.05), abs=0.002)
    assert (np.abs(skews).min(), np.abs(skews).max()) == pytest.approx((0, 0.05), abs=0.002)
    assert np.degrees(np.arcsin(np.abs(turns[:, 2, 0]).max())) == pytest.approx(5, abs=0.1)
    patches = np.array([turn(rng) for _ in range(300)])
    assert np.degrees(np.arccos((np.trace(patches, axis1=1, axis2=2).min() - 1) / 2)) == pytest.approx(10, abs=0.2)
    assert np.diagonal(patches, axis1=1, axis2=2).max(1) == pytest.approx(1)  # about one axis


def test_the_networks_have_the_size_of_the_work_that_the_papers_cite():
    with torch.device("meta"):
        assert size(PaperHeadLocNet()) == pytest.approx(19_069_955 + 1920 * 500, rel=0.001)
        assert size(PaperGenerator()) == pytest.approx(23.5e6, rel=0.002)
        assert size(patch_gan()) == pytest.approx(11.1e6, rel=0.005)
        assert size(patch_gan(dimensions=2)) == 2_764_609  # pix2pix's 2,768,705 less four input channels


def test_the_patch_gan_judges_70_voxel_patches_and_the_2d_networks_one_slice():
    image = torch.randn(1, 2, 3, 160, 160, requires_grad=True)
    patch_gan(width=2, dimensions=2).eval()(image)[0, 0, 1, 9, 9].backward()
    assert np.ptp(image.grad[0, 0].nonzero().numpy(), axis=0).tolist() == [0, 69, 69]
    image = torch.randn(1, 1, 7, 16, 16, requires_grad=True)
    SliceClassifier(width=4).eval()(image)[0, 3].sum().backward()
    assert image.grad[0, 0].nonzero()[:, 0].unique().tolist() == [2, 3, 4]


def test_the_generator_drops_out_in_training_only():
    generator, image = PaperGenerator(width=2, kernel=3), torch.randn(2, 1, 8, 8, 8)
    assert not torch.equal(generator(image), generator(image))
    assert torch.equal(generator.eval()(image), generator(image))


def test_the_adversarial_losses_are_equation_1():
    on_real, on_fake = torch.tensor([0.9, 0.6]).logit(), torch.tensor([0.2, 0.5]).logit()
    wanted = -(log(0.9) + log(0.6)) / 2 - (log(0.8) + log(0.5)) / 2
    assert float(losses.critic_loss(on_real, on_fake)) == pytest.approx(wanted / 2)
    assert float(losses.adversarial(on_fake, real=True)) == pytest.approx(-(log(0.2) + log(0.5)) / 2)


def test_the_weighted_l1_is_equation_3():
    weights = losses.box_weights(torch.tensor([True, False]), 56**3, 96**3)
    loss = losses.weighted_l1(torch.zeros(2), torch.tensor([0.5, -0.25]), weights, unit=1)
    assert float(loss) == pytest.approx((884736 / 175616 * 0.5 + 0.25) / 2)


def test_the_local_ssim_is_equation_6(rng):
    truth = rng.random((16, 16, 16))
    candidate = truth + rng.normal(0, 0.3, truth.shape)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
    ours = ssim_map(torch.from_numpy(truth), torch.from_numpy(candidate), 1)[5:-5, 5:-5, 5:-5].mean()
    assert float(ours) == pytest.approx(structural_similarity(truth, candidate, **options), abs=1e-3)


def test_the_cgans_rate_holds_for_100_epochs_and_falls_to_zero_in_100_more():
    settings = in_steps(read_recipe(RECIPES / "cgan-3d-wl1.toml")["generator"])
    factors = [loop.rate_factor(5490 * epoch, settings["steps"], settings["decay"], 0) for epoch in (0, 100, 150, 200)]
    assert settings["rate"] * np.array(factors) == pytest.approx([2e-4, 2e-4, 1e-4, 0])


def test_the_best_epoch_is_kept_whatever_comes_after():
    network, best = torch.nn.Linear(1, 1), BestEpoch()
    for epoch, score in ((5, 0.7), (10, 0.9), (15, 0.8)):
        torch.nn.init.constant_(network.weight, epoch)
        best.offer(network, epoch, score)
    assert (best.state["epoch"], float(best.state["weights"]["weight"])) == (10, 10)


def test_a_confusion_matrix_has_the_truth_in_rows_in_the_papers_order():
    counts = statistics.confusion(np.array([3, 3, 1, 0]), np.array([3, 2, 0, 0]))
    assert counts.tolist() == [[1, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, 1]]


def test_the_five_point_to_point_statistics():
    found = statistics.five_statistics(np.array([[3.0, 4, 0], [0, 0, 1], [0, 0, 0]]), np.zeros((3, 3)))
    assert found == pytest.approx([5, 1, 2, (14 / 3) ** 0.5, 0])


def test_a_paired_t_test_leaves_out_what_either_lacks():
    # Differences 1, 2 and 3 give t = sqrt(12), and with two degrees of freedom p = 1 - t / sqrt(2 + t^2).
    p = statistics.paired_t(np.array([2, 4, 6, np.nan, 1]), np.array([1, 2, 3, 9, np.nan]))
    assert p == pytest.approx(1 - (12 / 14) ** 0.5)


def test_wilcoxon_tests_are_exact_and_corrected_by_holm():
    # Of the 64 ways to sign six ranks, 1 is as extreme as the first sample, and 2 are as extreme as the second.
    two, one, positive = statistics.wilcoxon_holm([np.arange(1.0, 7), np.array([1.0, -2, -3, -4, -5, -6]), np.zeros(6)])
    assert one == pytest.approx([3 / 64, 2 * 2 / 64, 1])
    assert two == pytest.approx([6 / 64, 8 / 64, 1])
    assert positive.tolist() == [True, False, False]
