"""Results lie on their scan, whatever transforms it has or gets; where they cannot, they do not look current."""

import numpy as np
import pytest
import slicer
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from cochlearct import Refusal
from cochlearct.anatomy.shape import centre_between
from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import transform
from cochlearct.volume import Volume
from CochlearCTLib.frames import indexToWorld, placeUnder
from CochlearCTLib.volumes import readVolume, writeVolume
from CochlearCTLib.worker.warping import straighten
from CochlearMAR import CochlearMARLogic
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import (
    COCHLEA,
    brightest_point,
    data_nodes,
    drag,
    matrix_of,
    paint,
    put_under_grid,
    put_under_linear,
    set_aside,
    slice_view,
    world_points,
)
from Testing.Slicer.phantoms import COCHLEAE, add_scan, assert_segments_lie_at_their_points, head

TURN = Rotation.from_euler("xyz", [15, -10, 20], degrees=True).as_matrix()


def tilt(points):
    return points[..., 1:2] * [0, 0, 0.3]


def uneven(points):
    return tilt(points) + np.maximum(points[..., 2:] - 30, 0) * [0, 0, 1.5]


PARENTS = {
    "none": lambda scan: None,
    "rigid": lambda scan: put_under_linear(scan, TURN, [10, 20, 30]),
    "sheared": lambda scan: put_under_linear(scan, [[1, 0, 0], [0, 1, 0], [0, 0.3, 1.1]]),
    "nested": lambda scan: put_under_linear(put_under_linear(scan, TURN), offset=[5, 6, 7]),
    "tilted": lambda scan: put_under_grid(scan, tilt),
    "uneven": lambda scan: put_under_grid(scan, uneven),
    "uneven, then rigid": lambda scan: put_under_linear(put_under_grid(scan, uneven), TURN, [10, 20, 30]),
}


def assert_on_the_bead(ears, scan):
    bead = brightest_point(scan)
    assert_allclose(world_points(ears.landmarksNode("right"))[COCHLEA], bead, atol=0.15)
    assert_allclose(brightest_point(ears.cropNode("right")), bead, atol=0.3)


@pytest.mark.parametrize("parent", PARENTS)
def test_results_lie_on_the_scan_under_any_transform_and_after_saving(scan, parent, save_and_load):
    PARENTS[parent](scan)
    HeadLocNetLogic().process(scan, crop=True, roi=True)
    CochlearMARLogic().process(scan)
    save_and_load()
    scan = slicer.util.getNode("CT")
    ears, synthetic = HeadLocNetLogic().result(scan), CochlearMARLogic().result(scan).syntheticNode("right")
    assert_on_the_bead(ears, scan)
    middle = (np.array([synthetic.GetImageData().GetDimensions()]) - 1) / 2
    assert_allclose(indexToWorld(synthetic, middle)[0], brightest_point(scan), atol=1.2)
    restored = CochlearMARLogic().result(scan)
    base, apex = world_points(restored.pointsNode("right"))[1:]
    assert_allclose(centre_between(base, apex), brightest_point(scan), atol=0.15)
    assert_segments_lie_at_their_points(restored, "right")
    contacts = restored.implant("right").electrodes.contacts
    assert (len(contacts), {contact.scala for contact in contacts}) == (12, {"tympani"})
    for result in (ears, restored):
        assert not any(map(result.outputs.isEdited, result.outputs.roles))


def test_a_mirrored_scan_has_its_sides_read_as_it_is_shown(scan):
    put_under_linear(scan, np.diag([-1, 1, 1]))
    ears = HeadLocNetLogic().process(scan, crop=True)
    assert_allclose(world_points(ears.landmarksNode("left"))[COCHLEA], brightest_point(scan), atol=0.01)
    assert_allclose(brightest_point(ears.cropNode("left")), brightest_point(scan), atol=0.01)
    restored = CochlearMARLogic().process(scan)
    assert restored.measures("left")["source"] == "synthetic_pre_ct"
    assert_segments_lie_at_their_points(restored, "left")


def test_a_tilt_correction_with_even_slices_is_not_resampled(scan):
    put_under_grid(scan, tilt)
    assert np.shares_memory(readVolume(scan).array, slicer.util.arrayFromVolume(scan))


def test_resampling_uneven_slices_does_not_hide_how_thick_they_were(scan):
    put_under_grid(scan, uneven)
    volume = straighten(readVolume(scan))
    assert volume.resolution_mm([0, 0, 10]) < 1.1
    assert volume.resolution_mm([0, 0, 60]) > 2.3


def test_left_handed_axes_are_stored_right_handed_in_the_same_place(worker):
    volume = head()
    flipped = Volume(volume.array[:, ::-1], volume.affine @ [[1, 0, 0, 0], [0, -1, 0, 63], [0, 0, 1, 0], [0, 0, 0, 1]])
    scan = add_scan(flipped)
    assert np.linalg.det(readVolume(scan).affine) > 0
    assert_allclose(brightest_point(scan), COCHLEAE["right"], atol=0.01)


@pytest.mark.parametrize("parent", ["none", "rigid", "sheared"])
def test_putting_the_scan_under_the_transform_aligns_it_and_its_results_with_the_atlas(scan, parent):
    PARENTS[parent](scan)
    logic = HeadLocNetLogic()
    ears = logic.process(scan, crop=True)
    placeUnder(scan, ears.transformNode("right"))
    assert_allclose(brightest_point(scan), atlas_landmarks()["right"][COCHLEA], atol=0.01)
    assert_on_the_bead(logic.result(scan), scan)
    assert_on_the_bead(logic.process(scan, crop=True), scan)
    assert_allclose(brightest_point(scan), atlas_landmarks()["right"][COCHLEA], atol=0.01)
    assert not set_aside()


def test_results_stay_on_a_scan_whose_transform_is_hardened_or_deleted(scan):
    logic = HeadLocNetLogic()
    parent = put_under_linear(scan, TURN, [10, 20, 30])
    logic.process(scan, crop=True)
    slicer.mrmlScene.RemoveNode(parent)
    assert_on_the_bead(logic.result(scan), scan)
    placeUnder(scan, logic.result(scan).transformNode("right"))
    scan.HardenTransform()
    points = logic.result(scan).landmarksNode("right")
    drag(points, 0, [3, 0, 0])
    assert_on_the_bead(logic.result(scan), scan)
    before = world_points(points)
    ears = logic.process(scan, crop=True)
    assert_on_the_bead(ears, scan)
    assert_allclose(world_points(points), before, atol=0.01)
    assert_allclose(transform(matrix_of(ears.transformNode("right")), before[4]), before[4], atol=1)


CHANGES = {
    "voxels": paint,
    "origin": lambda scan: scan.SetOrigin(0, 0, 0),
    "spacing": lambda scan: scan.SetSpacing(1, 1, 1.1),
    "mirror": lambda scan: put_under_linear(scan, np.diag([-1, 1, 1])),
    "warp": PARENTS["uneven"],
}


@pytest.mark.parametrize("change", CHANGES)
def test_results_of_a_changed_scan_are_withdrawn_until_the_next_run(scan, change):
    locator, restorer = HeadLocNetLogic(), CochlearMARLogic()
    points = locator.process(scan).landmarksNode("right")
    restorer.process(scan).show("right")
    synthetic = restorer.result(scan).syntheticNode("right")
    anatomy = restorer.result(scan).segmentationNode("right"), restorer.result(scan).tableNode("right")
    CHANGES[change](scan)
    assert all(node.GetName().startswith("OUT OF DATE") for node in anatomy)
    assert not anatomy[0].GetDisplayVisibility()
    assert not locator.result(scan)
    assert not restorer.result(scan)
    assert points.GetName().startswith("OUT OF DATE")
    assert synthetic.GetName().startswith("OUT OF DATE")
    assert not points.GetDisplayVisibility()
    assert not slice_view("CochlearMAR2Axial")[1].GetBackgroundVolumeID()
    with pytest.raises(Refusal, match="no current landmarks"):
        restorer.process(scan, ears="landmarks")
    assert locator.process(scan).landmarksNode("right") is points
    assert points.GetName() == "Right ear landmarks - CT"
    assert points.GetDisplayVisibility()


def test_results_come_back_when_the_change_is_undone(scan):
    logic = HeadLocNetLogic()
    logic.process(scan, crop=True)
    before, origin = data_nodes(), scan.GetOrigin()
    scan.SetOrigin(0, 0, 0)
    scan.SetOrigin(origin)
    assert_on_the_bead(logic.result(scan), scan)
    assert data_nodes() == before


def test_edits_are_set_aside_not_reused_when_the_node_holds_another_scan(scan):
    logic = HeadLocNetLogic()
    edited = logic.process(scan).landmarksNode("right")
    drag(edited, COCHLEA, [2, 0, 0])
    writeVolume(scan, head(sides=["right"], shift=np.zeros(3)))
    ears = logic.process(scan, crop=True)
    assert_on_the_bead(ears, scan)
    assert set_aside() == [edited]
    assert not ears.landmarksNode("left")


@pytest.mark.parametrize("change", [paint, slicer.mrmlScene.RemoveNode])
def test_a_scan_that_changes_during_the_run_gets_no_result(scan, change):
    job = HeadLocNetLogic().start(scan)
    change(scan)
    with pytest.raises(Refusal, match="during the run"):
        job.wait()
    assert len(data_nodes()) <= 1


def test_a_scan_that_is_moved_during_the_run_gets_its_result_where_it_now_is(scan):
    job = HeadLocNetLogic().start(scan, crop=True)
    PARENTS["rigid"](scan)
    assert_on_the_bead(job.wait(), scan)
