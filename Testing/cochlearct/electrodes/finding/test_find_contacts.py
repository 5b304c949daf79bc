"""The shipped networks on arrays that are painted here, unlike any that they were trained on."""

import numpy as np
import pytest
from scipy import ndimage

import cochlearct
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.segmenting import starting_pose
from cochlearct.atlas import atlas_landmarks
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.finding import curves
from cochlearct.electrodes.finding.pipeline import find_contacts
from cochlearct.geometry import transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.volume import Grid, Volume

CATALOGUE = load_catalogue()
KNOWN = [array.offsets_mm for array in CATALOGUE.arrays]
POSE = starting_pose("left", atlas_landmarks()["left"][COCHLEA])


def course():
    """From 10 mm outside the round window, along the middle of the mean scala tympani."""
    duct = load_shape_model().mean.tubes[0].mean(1)[3:]
    return curves.smoothed(transform(POSE, np.r_[np.linspace((15, -4.5, 0), (6, 0, -0.2), 20), duct]), 1)


def implanted(
    sample, name, *, count=None, outside_mm=0.0, marker_mm=None, ceiling_hu=30000, spacing_mm=(0.35, 0.35, 0.4)
):
    offsets_mm, line = CATALOGUE.find(name).offsets_mm[:count], course()
    last_mm = 11.5 - outside_mm
    contacts = curves.along(line, last_mm + offsets_mm[-1] - offsets_mm)
    metal = np.r_[contacts, curves.along(line, np.array([last_mm - marker_mm]))] if marker_mm else contacts
    grid = Grid.around(transform(POSE, (3, -1, 0)), tuple(round(26 / each) for each in spacing_mm[::-1]), spacing_mm)
    at = positions(grid).numpy()
    hu = regrid(tensor(sample.array), sample.grid, grid).numpy()
    for points, peak_hu in ((metal, 9000), (curves.along(line, np.arange(0, last_mm, 0.4)), 600)):
        hu += sum(peak_hu * np.exp(-((at - point) ** 2).sum(-1) / (2 * 0.3**2)) for point in points.astype("f"))
    hu += ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 150, hu.shape), 0.6)
    return Volume(hu.clip(-1024, ceiling_hu), grid.affine), contacts


def find(scan, **options):
    return find_contacts(scan, GreyScale(), POSE, known=KNOWN, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FLEX24", {"ceiling_hu": 3071}),
        ("Slim Modiolar", {}),
        ("Mid-Scala", {"marker_mm": 3.0}),
        ("EVO", {"outside_mm": 6.0}),
        ("EVO", {"count": 18}),  # in no catalogue, and not to be made up to 20 by a fold
        ("FLEX28", {"count": 10}),
    ],
)
def test_every_contact_is_found_in_order_without_lead_or_marker(sample, name, options):
    scan, truth = implanted(sample, name, **options)
    found = find(scan)
    assert found.withheld is None
    assert found.count_sure
    assert found.positions.shape == truth.shape
    assert np.median(np.linalg.norm(found.positions - truth, axis=1)) < 0.15


def test_a_named_array_that_the_image_contradicts_is_flagged_and_not_forced_on_it(sample):
    scan, truth = implanted(sample, "FLEX24")
    right, wrong = (find(scan, named=CATALOGUE.find(name).offsets_mm) for name in ("FLEX24", "Slim Straight"))
    assert (right.contradicts_named, wrong.contradicts_named) == (False, True)
    assert wrong.positions.shape == truth.shape


@pytest.mark.parametrize("kept", [14, 18])
def test_an_array_that_leaves_the_scan_is_withheld(sample, kept):
    scan, truth = implanted(sample, "EVO", outside_mm=6.0)
    found = find(scan.crop(truth[:kept], 1.0))
    assert not len(found.positions)
    assert "edge of the scan" in found.withheld


def test_thick_slices_are_withheld(sample):
    assert "too coarse" in find(implanted(sample, "FLEX24", spacing_mm=(0.5, 0.5, 2.0))[0]).withheld


def test_real_bone_made_dense_enough_to_saturate_yields_no_contact(shared_data, labels):
    scan = cochlearct.read(shared_data / "train/pcir-a-bone.nrrd")
    centre = labels("train/pcir-a-bone")["right"]["cochlear_labyrinth"]
    ear = scan.crop(centre, 30)
    dense = Volume(np.where(ear.array > 0, 1.6 * ear.array, ear.array).clip(max=3071), ear.affine)
    found = find_contacts(dense, GreyScale(), starting_pose("right", centre), known=KNOWN)
    assert not len(found.positions)
    assert found.withheld
