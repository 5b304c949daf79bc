import numpy as np
import pytest
import slicer
from numpy.testing import assert_allclose
from scipy import ndimage
from scipy.spatial.transform import Rotation

from cochlearct import Refusal
from cochlearct.volume import Volume
from cochlearct.writing import write_volume
from CochlearCTLib.frames import indexToWorld
from CochlearMAR import CochlearMARLogic
from CochlearMARLib import wording
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import (
    COCHLEA,
    add_points,
    brightest_point,
    data_nodes,
    drag,
    paint,
    put_under_linear,
    set_aside,
    slice_view,
    view_centre,
    world_points,
)
from Testing.Slicer.phantoms import COCHLEAE, add_scan, head

ORIENTATIONS = ("Axial", "Coronal", "Sagittal")


@pytest.fixture
def logic(worker):
    return CochlearMARLogic()


def test_only_the_implanted_ear_gets_an_image_which_is_named_and_tagged_as_synthetic(logic, scan):
    ears = logic.process(scan)
    synthetic = ears.syntheticNode("right")
    assert synthetic.GetName().startswith("SYNTHETIC")
    assert synthetic.GetAttribute("CochlearCT.Synthetic") == "true"
    assert not ears.syntheticNode("left")
    assert ears.withheld("left") == "It holds no implant."
    expected = head().crop(COCHLEAE["right"], 19)
    assert_allclose(slicer.util.arrayFromVolume(synthetic), expected.array.clip(max=1500), atol=0.01)
    assert_allclose(indexToWorld(synthetic, np.zeros((1, 3)))[0], expected.affine[:3, 3])


def test_a_synthetic_image_is_refused_as_a_scan_even_from_a_saved_scene(logic, scan, save_and_load):
    logic.process(scan)
    save_and_load()
    with pytest.raises(Refusal, match="synthetic"):
        logic.process(slicer.util.getNode("SYNTHETIC*"))


@pytest.mark.parametrize("name", ["copy.nrrd", "copy.nii.gz", "copy.mha"])
def test_a_synthetic_image_is_refused_after_being_saved_alone_under_another_name(logic, scan, tmp_path, name):
    synthetic = logic.process(scan, anatomy=False).syntheticNode("right")
    storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(tmp_path / name))
    assert storage.WriteData(synthetic)
    with pytest.raises(Refusal, match="synthetic"):
        logic.process(slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / name), "CT", 0))


def test_a_synthetic_file_from_the_command_line_is_refused_as_a_scan(logic, tmp_path):
    write_volume(Volume(head().array, head().affine, synthetic=True), tmp_path / "right.nrrd")
    with pytest.raises(Refusal, match="synthetic"):
        logic.process(slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / "right.nrrd"), "right", 0))


def test_headlocnets_landmarks_are_used_as_the_user_corrected_them(logic, scan):
    drag(HeadLocNetLogic().process(scan).landmarksNode("right"), COCHLEA, [0, 3, 0])
    ears = logic.process(scan, ears="landmarks")
    assert_allclose(ears.data["ears"]["right"]["centre"], np.add(COCHLEAE["right"], [0, 3, 0]), atol=0.01)


def test_an_unplaced_cochlea_landmark_is_refused(logic, scan):
    HeadLocNetLogic().process(scan).landmarksNode("right").UnsetNthControlPointPosition(COCHLEA)
    with pytest.raises(Refusal, match="Right ear: its cochlear labyrinth landmark is missing"):
        logic.process(scan, ears="landmarks")


def test_one_point_is_read_in_the_world_and_restores_only_its_ear(logic, scan):
    point = add_points([COCHLEAE["right"] - 10])
    put_under_linear(point, offset=10)
    ears = logic.process(scan, ears="point", point=point, side="right")
    assert ears.sides == ["right"]
    assert_allclose(ears.data["ears"]["right"]["centre"], COCHLEAE["right"])


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (1, {"ears": "point", "side": "left"}, "patient's right ear, not the left"),
        (1, {"ears": "point"}, "side is not set"),
        (2, {"ears": "point", "side": "right"}, "holds 2 points"),
        (0, {"ears": "point", "side": "right"}, "holds 0 points"),
        (1, {"side": "right"}, "add ears='point'"),
        (1, {"ears": "both"}, "ears is 'both'"),
    ],
)
def test_a_doubtful_point_or_side_is_refused(logic, scan, points, options, message):
    with pytest.raises(Refusal, match=message):
        logic.process(scan, point=add_points([COCHLEAE["right"]] * points), **options)
    assert not logic.result(scan)


def test_a_real_pre_ct_is_registered_and_scored_but_not_moved(logic, scan):
    pre_ct = add_scan(head(implanted=(), shift=np.array([-40.0, 15, -60])), "Before")
    parent = put_under_linear(pre_ct, Rotation.from_euler("z", 8, degrees=True).as_matrix())
    ears = logic.process(scan, preCT=pre_ct)
    assert_allclose(brightest_point(ears.realNode("right")), COCHLEAE["right"], atol=0.2)
    assert pre_ct.GetParentTransformNode() is parent
    assert [row[:2] for row in wording.scoreRows(ears)] == [["Right ear", "Post-CT"], ["Right ear", "Synthetic Pre-CT"]]
    assert ears.comparison("right")["post"]["box"] > 0.8
    assert ears.measures("right")["source"] == "pre_ct"
    assert_allclose(world_points(ears.pointsNode("right"))[1:].mean(0), COCHLEAE["right"], atol=0.3)
    assert "Before" in wording.scoreTitle(ears)
    ears = logic.process(scan)
    assert not ears.realNode("right")
    assert not wording.scoreRows(ears)


def another_patient():
    volume = head(implanted=())
    bone = ndimage.shift(volume.array.clip(max=1500), (25, 0, 0), order=0, mode="grid-wrap")
    return Volume(np.where(volume.array > 1500, volume.array, bone), volume.affine)


@pytest.mark.parametrize(
    ("pre_ct", "why"),
    [
        (another_patient, "does not register"),
        (lambda: head(sides=[]), "shows no inner ear"),
        (lambda: Volume(head().array, head().affine, synthetic=True), "Pre-CT: This is a synthetic"),
    ],
)
def test_a_pre_ct_that_is_not_this_patients_ct_is_refused_and_gives_nothing(logic, scan, pre_ct, why):
    pre_ct, before = add_scan(pre_ct()), data_nodes()
    with pytest.raises(Refusal, match=why):
        logic.process(scan, preCT=pre_ct)
    assert data_nodes() == before


@pytest.mark.parametrize(
    ("pre_ct", "why"),
    [
        (lambda: Volume(head(implanted=()).array[::2], head().affine @ np.diag([1, 1, 2, 1])), "too coarse"),
        (head, "already holds an implant"),
        (lambda: head(sides=["left"]), "not in that scan"),
    ],
)
def test_an_unsuitable_ear_of_the_pre_ct_gives_no_score_no_view_and_no_anatomy(logic, scan, pre_ct, why):
    ears = logic.process(scan, preCT=add_scan(pre_ct()))
    assert why in wording.details(ears).partition("The Pre-CT's right ear was not used")[2]
    assert ears.measures("right")["source"] == "synthetic_pre_ct"
    assert not ears.realNode("right")
    assert not wording.scoreRows(ears)


def test_the_scan_is_refused_as_its_own_pre_ct(logic, scan):
    with pytest.raises(Refusal, match="scan itself"):
        logic.process(scan, preCT=scan)


def test_a_second_run_reuses_the_synthetic_node_unless_it_was_edited(logic, scan):
    synthetic, before = logic.process(scan).syntheticNode("right"), data_nodes()
    logic.process(scan)
    assert data_nodes() == before
    paint(synthetic)
    assert logic.process(scan).syntheticNode("right") is not synthetic
    assert set_aside() == [synthetic]


def test_a_synthetic_image_that_was_moved_off_its_scan_is_not_offered(logic, scan):
    ears = logic.process(scan)
    put_under_linear(ears.syntheticNode("right"), offset=2)
    assert not ears.canShow("right")


def test_the_views_show_before_and_after_on_the_cochlea_in_one_bone_window(logic):
    volume = head()
    scan = add_scan(Volume(volume.array * 2.0 + 2000, volume.affine))  # cone-beam values: air is 0
    ears = logic.process(scan, ears="point", point=add_points([COCHLEAE["right"]]), side="right")
    ears.show("right")
    for row, shown in enumerate([scan, ears.syntheticNode("right")], 1):
        display = shown.GetDisplayNode()
        assert_allclose([display.GetWindowLevelMin(), display.GetWindowLevelMax()], [0, 8000], atol=400)
        for orientation in ORIENTATIONS:
            view, layers = slice_view(f"CochlearMAR{row}{orientation}")
            assert (layers.GetBackgroundVolumeID(), view.GetOrientation()) == (shown.GetID(), orientation)
            assert_allclose(view_centre(view), COCHLEAE["right"], atol=0.01)
            assert min(view.GetFieldOfView()[:2]) == pytest.approx(30)


def test_scrolling_one_row_scrolls_the_other(logic, scan):
    logic.process(scan).show("right")
    upper, lower = (slice_view(f"CochlearMAR{row}Axial")[0] for row in (1, 2))
    scrolling = slicer.app.applicationLogic().GetSliceLogic(upper)
    scrolling.StartSliceOffsetInteraction()
    scrolling.SetSliceOffset(25)
    scrolling.EndSliceOffsetInteraction()
    assert lower.GetSliceOffset() == pytest.approx(25)
