import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct import Refusal, Volume
from cochlearct.geometry import affine
from cochlearct.itk import from_sitk
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.restoring.patch import patch_grid
from cochlearct.similarity import mssim
from cochlearct.volume import Grid


@pytest.fixture(scope="module")
def restored(sample):
    return cochlearct.restore(sample)


@pytest.fixture(scope="module")
def right(atlas):
    return atlas.landmarks["right"][4]


def on(grid, volume):
    return regrid(tensor(volume.array), volume.grid, grid).numpy()


def test_only_the_implanted_ear_gets_an_image(restored):
    left, right = restored.ears["left"], restored.ears["right"]
    assert (left.implanted, left.pre_ct, right.implanted, right.withheld) == (False, None, True, None)
    assert "no cochlear implant" in left.withheld
    assert right.pre_ct.synthetic
    assert right.pre_ct.grid.spacing_mm * right.pre_ct.array.shape == pytest.approx([38.4] * 3)


def test_the_metal_is_gone_and_the_gap_to_the_truth_is_more_than_halved(restored, sample, atlas, right):
    pre_ct = restored.ears["right"].pre_ct
    before, after = (mssim(atlas.volume, image, right) for image in (sample, pre_ct))
    assert pre_ct.array.max() < 3000 < sample.array.max()
    assert 1 - after.box < (1 - before.box) / 2
    assert 1 - after.cochlea < (1 - before.cochlea) / 2


def test_the_image_lies_exactly_on_an_oblique_scan(sample, right):
    pose = affine(Rotation.from_rotvec((12, -20, 25), degrees=True).as_matrix(), (40, 7, -300))
    scan = Volume(sample.array, pose @ sample.affine)
    pre_ct = cochlearct.restore(scan).ears["right"].pre_ct
    shifts = np.r_[np.zeros((1, 3)), 0.1 * np.eye(3), -0.1 * np.eye(3)]
    misfits = [
        np.abs(on(pre_ct.grid.moved(affine(offset=shift)), scan) - pre_ct.array).clip(max=150).mean()
        for shift in shifts
    ]
    assert np.argmin(misfits) == 0
    assert misfits[0] < 25


def test_the_image_is_in_the_scans_own_grey_values_and_the_same_on_every_run(sample, right):
    first, second, scaled = (
        cochlearct.restore(Volume(array, sample.affine), cochleae={"right": right}).ears["right"].pre_ct.array
        for array in (sample.array, sample.array, sample.array * 0.5 + 700)
    )
    assert np.array_equal(first, second)
    assert np.abs(scaled - (first * 0.5 + 700)).mean() < 2


def test_a_patch_shares_the_voxels_of_a_flipped_cone_beam_scan():
    scan = Grid((200, 200, 200), affine([[0, -0.4, 0], [0, 0, 0.4], [-0.4, 0, 0]], (3.3, 1.1, 7.7)))
    patch = patch_grid(scan, scan.centre + 0.13)
    index = scan.index(patch.corners)
    assert index == pytest.approx(np.rint(index))
    assert patch.affine[:3, :3] == pytest.approx(0.4 * np.eye(3))


def test_nothing_is_painted_beyond_the_scan(sample, right):
    slab = sample.crop([right - (25, 25, 8), right + 25])
    pre_ct = cochlearct.restore(slab, cochleae={"right": right}).ears["right"].pre_ct
    assert slab.grid.depth_mm(positions(pre_ct.grid).numpy()).min() >= 0
    assert pre_ct.array.shape[0] < 75


def test_thick_slices_and_a_cut_cochlea_are_withheld(sample, right):
    thick = Volume(
        sample.array.reshape(-1, 8, *sample.array.shape[1:]).mean(1),
        sample.affine @ affine(np.diag([1, 1, 8]), (0, 0, 3.5)),
    )
    for scan, cause in (
        (thick, "4.0 mm apart"),
        (sample.crop([right - (25, 25, 0.2), right + 25]), "cuts this cochlea"),
    ):
        ear = cochlearct.restore(scan, cochleae={"right": right}).ears["right"]
        assert ear.pre_ct is None
        assert ear.implanted is not False
        assert cause in ear.withheld


def test_a_stapes_piston_is_no_cochlear_implant(atlas):
    scan = atlas.volume.crop(atlas.landmarks["left"][4], 22)
    window, outward = atlas.landmarks["left"][4] + (4.2, 3.4, -0.3), np.array([0.9, -0.2, -0.35])
    gap_mm = np.min(
        [
            np.linalg.norm(positions(scan.grid).numpy() - window - mm * outward, axis=-1)
            for mm in np.arange(0, 4.5, 0.25)
        ],
        axis=0,
    )
    piston = Volume(scan.array + 12000 * np.exp(-((gap_mm / 0.45) ** 2)), scan.affine)
    assert cochlearct.restore(piston, cochleae={"left": atlas.landmarks["left"][4]}).ears["left"].implanted is False


@pytest.mark.parametrize(
    ("cochleae", "cause"),
    [
        ({"port": (0, 0, 0)}, "'port'"),
        ({"left": (0, 0, 900)}, "not in the scan"),
        ({"left": (0, np.nan, 0)}, "not in the scan"),
        ({"left": (1, 2)}, "not in the scan"),
    ],
)
def test_a_bad_point_is_refused(sample, cochleae, cause):
    with pytest.raises(Refusal, match=cause):
        cochlearct.restore(sample, cochleae=cochleae)


def test_an_ear_that_the_detector_is_unsure_of_gets_an_image_only_if_an_array_is_traced(sample, right, monkeypatch):
    monkeypatch.setattr("cochlearct.restoring.pipeline.implant_logit", lambda cells: 0.5)
    ears = cochlearct.restore(sample, cochleae={"right": right, "left": right * np.array([-1, 1, 1])}).ears
    assert ears["right"].implanted
    assert (ears["left"].implanted, ears["left"].pre_ct) == (None, None)
    assert "unclear" in ears["left"].withheld


def test_a_synthetic_image_is_refused_as_input(restored):
    with pytest.raises(Refusal, match="synthetic"):
        cochlearct.restore(restored.ears["right"].pre_ct)


def test_the_command_writes_what_python_returns(restored, tmp_path):
    subprocess.run([sys.executable, "-m", "cochlearct", "restore", cochlearct.SAMPLE_SCAN, "-o", tmp_path], check=True)
    ears = json.loads((tmp_path / "result.json").read_text())["ears"]
    written, returned = (
        from_sitk(sitk.ReadImage(str(tmp_path / ears["right"]["pre_ct"]))),
        restored.ears["right"].pre_ct,
    )
    assert (ears["left"]["implanted"], ears["left"]["pre_ct"], written.synthetic) == (False, None, True)
    assert written.affine == pytest.approx(returned.affine)
    assert written.array == pytest.approx(returned.array, abs=1)


@pytest.mark.parametrize("name", ["check/invesalius", "check/nasalseg-029", "train/pcir-c", "train/nasalseg-126"])
def test_real_ears_with_dense_bone_or_dental_metal_hold_no_implant(shared_data, name):
    ears = cochlearct.restore(shared_data / f"{name}.nrrd").ears
    assert ears
    assert not any(ear.implanted or ear.pre_ct for ear in ears.values())
