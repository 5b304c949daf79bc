import numpy as np
import pytest

from cochlearct import Refusal, Volume
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.similarity import mssim
from cochlearct.volume import Grid


def test_mssim_agrees_with_scikit_image(sample, atlas):
    metrics = pytest.importorskip("skimage.metrics")
    centre = atlas.landmarks["right"][4]
    box = Grid.around(centre, (56, 56, 56), 0.4)
    truth, post = (regrid(tensor(v.array), v.grid, box).numpy().astype(float) for v in (atlas.volume, sample))
    mapped = np.polyval(np.polyfit(post.ravel(), truth.ravel(), 1), post)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": np.ptp(truth), "full": True}
    whole, local = metrics.structural_similarity(truth - truth.min(), mapped - truth.min(), **options)
    near = np.linalg.norm(positions(box).numpy() - centre, axis=-1) <= 5
    found = mssim(atlas.volume, sample, centre)
    assert (found.box, found.cochlea) == pytest.approx((whole, local[near].mean()), abs=2e-3)


def test_grey_values_that_are_not_hu_score_the_same(atlas):
    scaled = Volume(atlas.volume.array * 0.4 + 900, atlas.volume.affine)
    assert mssim(atlas.volume, scaled, atlas.landmarks["left"][4]).box == pytest.approx(1)


def test_a_solid_cochlea_fails_at_the_cochlea_though_the_box_stays_high(atlas):
    centre = atlas.landmarks["left"][4]
    truth = atlas.volume.crop(centre, 14)
    inside = np.linalg.norm(positions(truth.grid).numpy() - centre, axis=-1) < 4.5
    found = mssim(truth, Volume(np.where(inside, 1900, truth.array), truth.affine), centre)
    assert found.cochlea < 0.4 < 0.8 < found.box


def test_a_point_that_a_scan_does_not_hold_is_refused(atlas):
    with pytest.raises(Refusal, match="do not both show"):
        mssim(atlas.volume, atlas.volume, (0, 0, 500))
