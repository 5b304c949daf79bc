from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from cochlearct.resampling import positions
from cochlearct.volume import Grid, Volume
from training.independent import cases
from training.independent.cache import has_rtk
from training.independent.implant import SHAPES, Implant, Solid, build
from training.independent.protocols import KINDS, Protocol, foil_mm, random_protocol
from training.simulation.arrays import ArrayDesign
from training.simulation.insertion import Insertion, evenly

pytestmark = pytest.mark.skipif(not has_rtk(), reason="needs the rtk extra")

NOTHING = Solid(np.zeros((0, 3)), 0.0)
CT = Protocol("sharp_ct", 0.3, 0.3, 0.25, 0.3, "Hann", 1.0, 151)


@pytest.fixture
def scan():
    from training.independent.scanning import scan  # loading ITK takes too long to do at collection

    def run(protocol, contacts=(), hu=0.0, seed=0):
        shape = (round(12 / protocol.slice_mm), *[round(14 / protocol.pixel_mm)] * 2)
        grid = Grid.around((1, -2, 0.5), shape, (protocol.pixel_mm, protocol.pixel_mm, protocol.slice_mm))
        at = positions(grid).numpy()
        ear = Volume(np.full(grid.shape, hu(at) if callable(hu) else hu, np.float32), grid.affine)
        implant = Implant(list(contacts), NOTHING, NOTHING)
        return scan(np.random.default_rng(seed), ear, implant, protocol, np.array([1.0, 0, 0]))[0], at

    return run


def spaced(rng, shape, thickness_mm):
    """Three contacts, 4 mm apart on an oblique line."""
    heading = np.array([0.7, 0.5, 0.5]) + rng.normal(0, 0.1, 3)
    path = evenly(np.array([1, -2, 0.5]) + np.outer([-4.5, 6], heading / np.linalg.norm(heading)))
    insertion = Insertion(
        ArrayDesign("", 3, 8, 9, 0.5, (0.4, 0.7), contact_shape=shape), "full", False, path, path[-1], 9
    )
    return build(rng, insertion, rng.normal(0, 9, 3), thickness_mm).contacts, insertion.contacts


def centroid(hu, at, near):
    """Of what stands out from the background, in a window that starts off the mark and follows the estimate."""
    centre = near + 0.2
    for _ in range(8):
        weights = (hu - np.median(hu)) * np.exp(-((np.linalg.norm(at - centre, axis=-1) / 1.6) ** 4))
        centre = np.tensordot(weights, at, 3) / weights.sum()
    return centre


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_contact_is_reconstructed_within_0_03_mm_of_its_stated_position(scan, kind, shape):
    rng = np.random.default_rng([KINDS.index(kind), list(SHAPES).index(shape)])
    protocol = random_protocol(rng, kind)
    protocol = replace(protocol, noise_hu=0, ceiling_hu=31000, gain=1, slice_mm=min(protocol.slice_mm, 0.5))
    contacts, stated = spaced(rng, shape, foil_mm(rng, kind))
    post, at = scan(protocol, contacts)
    errors_mm = [np.linalg.norm(centroid(post.array, at, each) - each) for each in stated]
    assert max(errors_mm) < 0.03


def test_thin_platinum_adds_up_to_its_tabulated_ct_number(scan, rng):
    contacts, stated = spaced(rng, "c_sleeve", 0.002)
    post, at = scan(CT, contacts[1:2])
    near = np.linalg.norm(at - stated[1], axis=-1) < 1.5
    added = (post.array - scan(CT)[0].array)[near].sum() * 0.3**3
    assert added / (contacts[1].each_mm3 * len(contacts[1].points)) == pytest.approx(586_000, rel=0.1)


@pytest.mark.parametrize("scatter", [0.0, 0.8])
def test_water_and_bone_keep_their_ct_numbers(scan, scatter):
    post, at = scan(replace(CT, scatter=scatter), hu=lambda at: 1800 * (np.linalg.norm(at - (1, -2, 0.5), axis=-1) < 4))
    radius_mm = np.linalg.norm(at - (1, -2, 0.5), axis=-1)
    assert post.array[radius_mm < 3].mean() == pytest.approx(1800, rel=0.08)
    assert abs(post.array[radius_mm > 5].mean()) < 40


@pytest.mark.parametrize("kind", KINDS)
def test_noise_is_what_the_protocol_says(scan, rng, kind):
    protocol = replace(random_protocol(rng, kind), gain=1, air=-1000)
    noise = scan(protocol)[0].array - scan(replace(protocol, noise_hu=0))[0].array
    assert noise.std() == pytest.approx(protocol.noise_hu, rel=0.15)


def test_tissue_moves_and_blurs_as_it_would_if_it_too_were_projected(scan):
    """Faint metal goes through RTK and tissue does not; the same shape must come out alike either way."""
    protocol, centre = replace(CT, motion_mm=1.5, spot_mm=0.6), np.array([1.0, -2, 0.5])
    speck, _ = scan(protocol, [Solid(centre[None], 0.0005)])
    blob, _ = scan(protocol, hu=lambda at: 1500 * 0.5 ** ((np.linalg.norm(at - centre, axis=-1) / 0.275) ** 2))
    still, _ = scan(replace(protocol, motion_mm=0), [Solid(centre[None], 0.0005)])
    speck, blob, still = (each.crop(centre, 2).array.ravel() for each in (speck, blob, still))
    assert np.corrcoef(speck, blob)[0, 1] > 0.98 > 0.95 > np.corrcoef(still, blob)[0, 1]


def test_a_case_is_made_once_and_holds_its_contacts_with_room_to_spare(workspace, tmp_path):
    made = list(cases(workspace.data, tmp_path, 3))
    assert [case.scanner.kind for case in made] == list(KINDS[:3])
    for case in made:
        assert case.post.grid.depth_mm(np.r_[case.insertion.contacts, case.cochlea.surface]).min() >= 3
        index = case.post.grid.index(case.insertion.contacts)[:, ::-1].T
        post, pre = (ndimage.map_coordinates(each.array, index, order=1) for each in (case.post, case.pre))
        assert np.median(post) > np.median(pre) + 1200
    (tmp_path / "train" / "0001.npz").unlink()
    assert np.array_equal(list(cases(workspace.data, tmp_path, 2))[1].post.array, made[1].post.array)
