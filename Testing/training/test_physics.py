from dataclasses import replace

import numpy as np
import pytest
import torch

from cochlearct.resampling import positions
from cochlearct.volume import Grid
from training.simulation.metal import Metal
from training.simulation.physics import artifact
from training.simulation.scanners import Scanner

GRID = Grid.around((5, -3, 40), (24, 60, 60), 0.3)
QUIET = Scanner("sharp_ct", 0.3, 0.3, 0.6, 0.5, 120, 0.0, 120, 30000, 0, 0, 0)
WATER = torch.zeros(GRID.shape)


def speck(rng, at, volume_mm3):
    return Metal(at + rng.uniform(-0.2, 0.2, (4000, 3)), np.full(4000, volume_mm3 / 4000))


def test_thin_platinum_reconstructs_where_it_is_with_its_known_attenuation(rng):
    at = GRID.centre + np.array([2.13, -1.4, 0.52])
    hu = artifact(rng, WATER, GRID, [speck(rng, at, 2e-4)], QUIET).numpy()
    place = positions(GRID).numpy()
    near = np.linalg.norm(place - at, axis=-1) < 1.2
    assert np.average(place[near], 0, hu[near]) == pytest.approx(at, abs=0.03)
    assert hu[near].sum() * 0.3**3 / 2e-4 == pytest.approx(586_000, rel=0.2)  # by spekpy and xraydb, at 120 kVp


def test_thick_metal_hardens_the_beam_and_casts_a_dark_streak_to_its_neighbour(rng):
    pair = GRID.centre + np.tile([[-3, 0, 0], [3, 0, 0]], (2000, 1))
    thin, thick = (
        artifact(rng, WATER, GRID, [speck(rng, pair, 2 * mm3)], replace(QUIET, scatter=0.05)) for mm3 in (2e-4, 4e-2)
    )
    assert thick.max() < 0.7 * 200 * thin.max()
    assert thick[11:13, 29:31, 26:34].mean() < -30


@pytest.mark.parametrize("scatter", [0.0, 0.6])
def test_the_noise_is_what_the_scanner_asks_for(rng, scatter):
    hu = artifact(rng, WATER, GRID, [], replace(QUIET, noise_hu=80, scatter=scatter))
    assert (float(hu.mean()), float(hu.std())) == pytest.approx((0, 80), abs=16)


def test_motion_smears_the_metal(rng):
    metal = [speck(rng, GRID.centre, 2e-3)]
    still, moving = (
        artifact(np.random.default_rng(1), WATER, GRID, metal, replace(QUIET, motion_mm=mm)) for mm in (0, 0.5)
    )
    assert moving.max() < 0.85 * still.max()
