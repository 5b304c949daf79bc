import numpy as np
import pytest

import cochlearct
from cochlearct.atlas import atlas_landmarks
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.resampling import sample, tensor
from training.evaluation.poses import Labelled, as_child


def test_a_childs_head_keeps_adult_cochleae_and_both_are_found():
    adult = Labelled(cochlearct.read(cochlearct.SAMPLE_SCAN), np.array([atlas_landmarks()[side] for side in SIDES]))
    child = as_child(adult, 0.68)
    offsets_mm = np.random.default_rng(0).uniform(-3, 3, (300, 3))
    around = [sample(tensor(c.scan.array), c.scan.grid, tensor(c.cochleae[0] + offsets_mm)) for c in (adult, child)]
    assert np.corrcoef(*around)[0, 1] > 0.95
    assert child.landmarks[:, COCHLEA] == pytest.approx(0.68 * adult.landmarks[:, COCHLEA])
    ears = cochlearct.locate(child.scan).ears
    for side, expected in zip(SIDES, child.landmarks):
        assert np.linalg.norm(list(ears[side].landmarks.values()) - expected, axis=1).mean() < 1.5
