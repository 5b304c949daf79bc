from dataclasses import replace

import numpy as np
import pytest
import slicer
from numpy.testing import assert_allclose

import cochlearct
from cochlearct import Refusal
from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import fit_rigid, transform
from cochlearct.landmarks import LANDMARKS
from CochlearCTLib.frames import flip, placeUnder
from HeadLocNet import HeadLocNetLogic
from HeadLocNetLib import wording
from Testing.Slicer.helpers import (
    COCHLEA,
    add_points,
    brightest_point,
    data_nodes,
    drag,
    matrix_of,
    paint,
    set_aside,
    world_points,
)
from Testing.Slicer.phantoms import COCHLEAE, SHIFT, add_scan, head

EVERYTHING = {"roi": True, "crop": True, "heatMaps": True}


@pytest.fixture
def logic(worker):
    return HeadLocNetLogic()


def test_each_ear_gets_a_named_coloured_list_and_a_transform_to_the_atlas(logic, scan):
    ears = logic.process(scan)
    assert ears.content == "both"
    for side, cochlea in COCHLEAE.items():
        points = ears.landmarksNode(side)
        assert points.GetName() == f"{side.title()} ear landmarks - CT"
        assert points.GetNthControlPointLabel(COCHLEA) == f"{side[0].upper()}: cochlear labyrinth"
        assert_allclose(world_points(points)[COCHLEA], cochlea, atol=0.01)
        aligned = transform(matrix_of(ears.transformNode(side)), world_points(points))
        assert_allclose(aligned, atlas_landmarks()[side], atol=0.01)
    red, _, blue = ears.landmarksNode("right").GetDisplayNode().GetSelectedColor()
    assert red > blue
    assert len(data_nodes()) == 5


def test_the_roi_crop_and_heat_map_lie_on_their_ear(logic, scan):
    ears = logic.process(scan, **EVERYTHING)
    assert_allclose(flip(tuple(ears.roiNode("left").GetCenterWorld())), COCHLEAE["left"], atol=0.01)
    for volume in (ears.cropNode("left"), ears.heatMapNode("left")):
        assert_allclose(brightest_point(volume), COCHLEAE["left"], atol=0.01)
    assert ears.cropNode("left").GetImageData().GetNumberOfPoints() < scan.GetImageData().GetNumberOfPoints() / 2


def test_outputs_share_a_folder_in_the_scans_study(logic, scan):
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.GetSceneItemID(), "Study")
    hierarchy.CreateItem(study, scan)
    logic.process(scan)
    logic.process(scan, **EVERYTHING)
    folder = hierarchy.GetItemChildWithName(study, "HeadLocNet - CT")
    assert (hierarchy.GetNumberOfItemChildren(study), hierarchy.GetNumberOfItemChildren(folder)) == (2, 10)


def test_a_scan_with_no_ear_gets_no_nodes(logic):
    scan = add_scan(head(sides=()))
    assert logic.process(scan, **EVERYTHING).content == "neither"
    assert list(data_nodes()) == [scan.GetID()]


def test_a_second_run_updates_its_own_nodes_and_removes_those_no_longer_wanted(logic, scan):
    logic.process(scan).landmarksNode("left").SetName("My name")
    plain = data_nodes()
    logic.process(scan, **EVERYTHING)
    everything = data_nodes()
    logic.process(scan, **EVERYTHING)
    assert data_nodes() == everything
    logic.process(scan)
    assert data_nodes() == plain


def test_two_scans_keep_their_own_results(logic, scan):
    other = add_scan(head(sides=["left"]))
    logic.process(scan)
    logic.process(other)
    assert (logic.result(scan).content, logic.result(other).content) == ("both", "left")
    logic.result(other).show("left")
    assert not logic.result(scan).landmarksNode("left").GetDisplayVisibility()


def test_the_transform_and_the_roi_follow_a_dragged_landmark(logic, scan):
    ears = logic.process(scan, roi=True)
    points, other_ear = ears.landmarksNode("right"), matrix_of(ears.transformNode("left"))
    drag(points, COCHLEA, [0, 4, 0])
    expected, residual_mm = fit_rigid(world_points(points), atlas_landmarks()["right"])
    assert_allclose(matrix_of(ears.transformNode("right")), expected, atol=1e-6)
    assert ears.residualMm("right") == pytest.approx(residual_mm)
    assert_allclose(flip(tuple(ears.roiNode("right").GetCenterWorld())), world_points(points)[COCHLEA])
    assert_allclose(matrix_of(ears.transformNode("left")), other_ear)


def test_renaming_and_reordering_points_changes_nothing(logic, scan):
    ears = logic.process(scan)
    ears.landmarksNode("left").SetNthControlPointLabel(0, "mine")
    ears.landmarksNode("left").SwapControlPoints(0, 3)
    assert not ears.edits("left")
    assert ears.residualMm("left") < 1e-6


def test_there_is_no_transform_while_fewer_than_three_landmarks_are_placed(logic, scan):
    ears = logic.process(scan)
    for index in range(4):
        ears.landmarksNode("left").UnsetNthControlPointPosition(index)
    assert_allclose(matrix_of(ears.transformNode("left"))[:3, 3], -SHIFT, atol=0.01)
    ears.landmarksNode("left").UnsetNthControlPointPosition(4)
    assert not ears.transformNode("left")
    assert "fewer than three" in wording.details(ears)
    ears.resetLandmarks()
    assert_allclose(matrix_of(ears.transformNode("left"))[:3, 3], -SHIFT, atol=0.01)


def test_a_second_run_keeps_moved_and_added_points_until_they_are_reset(logic, scan):
    points = logic.process(scan).landmarksNode("right")
    found = world_points(points)
    drag(points, 0, [3, 0, 0])
    points.SetFixedNumberOfControlPoints(False)
    points.AddControlPoint([1, 2, 3], "mine")
    edited = world_points(points)
    for _ in range(2):
        ears = logic.process(scan)
        assert_allclose(world_points(ears.landmarksNode("right")), edited)
    assert list(ears.edits("right")) == ["mastoid"]
    ears.resetLandmarks()
    assert_allclose(world_points(points), [*found, edited[-1]])


@pytest.mark.parametrize(
    ("role", "edit"),
    [
        ("left.roi", lambda node: node.SetSize([20, 20, 20])),
        ("left.crop", paint),
        ("left.transform", lambda node: slicer.util.updateTransformMatrixFromArray(node, np.eye(4))),
    ],
)
@pytest.mark.parametrize("options", [EVERYTHING, {}])
def test_a_second_run_sets_an_edited_output_aside_and_says_so(logic, scan, role, edit, options):
    edited = logic.process(scan, **EVERYTHING).outputs[role]
    edit(edited)
    ears = logic.process(scan, **options)
    assert set_aside() == [edited]
    assert ears.outputs[role] is not edited
    assert "not overwritten" in wording.details(ears)


def test_deleted_outputs_stay_deleted_until_the_next_run(logic, scan):
    ears = logic.process(scan)
    slicer.mrmlScene.RemoveNode(ears.transformNode("left"))
    slicer.mrmlScene.RemoveNode(ears.landmarksNode("right"))
    assert len(data_nodes()) == 3
    assert wording.details(ears).count("was deleted") == 2
    logic.process(scan)
    assert len(data_nodes()) == 5
    assert_allclose(world_points(ears.landmarksNode("right"))[COCHLEA], COCHLEAE["right"], atol=0.01)


def test_landmarks_that_are_put_under_their_transform_alone_do_not_change_it(logic, scan):
    ears = logic.process(scan)
    placeUnder(ears.landmarksNode("left"), ears.transformNode("left"))
    assert_allclose(world_points(ears.landmarksNode("left")), atlas_landmarks()["left"], atol=0.01)
    assert "another transform" in wording.details(ears)


def test_refining_corrects_a_poor_landmark_until_the_next_drag(logic):
    scan = add_scan(head(sides=["right"]))
    points = logic.process(scan).landmarksNode("right")
    drag(points, 0, [0, 0, 7])
    ears = logic.process(scan, refine=True)
    truth = atlas_landmarks()["right"]
    assert_allclose(transform(matrix_of(ears.transformNode("right")), truth + SHIFT), truth, atol=0.2)
    assert "mutual information" in wording.details(ears)
    drag(points, 1, [1, 0, 0])
    assert_allclose(matrix_of(ears.transformNode("right")), fit_rigid(world_points(points), truth)[0], atol=1e-6)
    assert "mutual information" not in wording.details(ears)


def test_an_own_atlas_with_one_ear_aligns_only_that_ear(logic, scan):
    atlas = add_scan(head(sides=["left"], shift=np.array([-50.0, 4, 4])), "My atlas")
    own = logic.process(atlas).landmarksNode("left")
    ears = logic.process(scan, atlas=atlas, atlasLeft=own, refine=True)
    aligned = transform(matrix_of(ears.transformNode("left")), world_points(ears.landmarksNode("left")))
    assert_allclose(aligned, world_points(own), atol=0.2)
    assert ears.landmarksNode("right")
    assert not ears.transformNode("right")
    assert "registered to your atlas" in wording.details(ears)


def test_an_atlas_that_does_not_register_leaves_the_landmark_fit_and_says_why(logic):
    scan, own = add_scan(head(sides=["left"])), add_points(atlas_landmarks()["left"] + 500, LANDMARKS)
    ears = logic.process(scan, atlas=add_scan(), atlasLeft=own, refine=True)
    assert "Not refined. The ear does not register" in wording.details(ears)
    assert ears.residualMm("left") < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda left: {"atlasRight": add_points(left, LANDMARKS)}, "shape of the other ear"),
        (lambda left: {"atlasLeft": add_points(left[1:], LANDMARKS[1:])}, "add points labelled mastoid"),
        (lambda left: {"atlasLeft": add_points([*left, *left], LANDMARKS * 2)}, "two points are labelled"),
        (lambda left: {"atlasLeft": add_points([])}, "add points labelled"),
        (lambda left: {"atlas": add_scan()}, "no landmarks"),
        (lambda left: {"atlasLeft": add_points(left, LANDMARKS), "refine": True}, "needs the atlas's image"),
    ],
)
def test_an_unusable_atlas_is_refused(logic, scan, options, message):
    with pytest.raises(Refusal, match=message):
        logic.process(scan, **options(atlas_landmarks()["left"]))


@pytest.mark.parametrize("kind", [None, "vtkMRMLScalarVolumeNode", "vtkMRMLLabelMapVolumeNode", "vtkMRMLModelNode"])
def test_anything_but_a_grey_volume_is_refused(logic, kind):
    with pytest.raises(Refusal, match="select a CT"):
        logic.process(kind and slicer.mrmlScene.AddNewNodeByClass(kind))


@pytest.mark.parametrize(
    ("names", "words"),
    [((), "gives no landmarks"), (("ossicles",), "this model gave 1"), (LANDMARKS[:4], "landmarks fitted")],
)
def test_a_model_with_fewer_landmarks_gives_what_it_can_and_leaves_none_of_the_last_run(
    scan, open_panel, monkeypatch, names, words
):
    panel, locate = open_panel("HeadLocNet"), cochlearct.locate

    def locate_less(*arguments, **options):
        location = locate(*arguments, **options)
        ears = {
            side: replace(ear, landmarks={name: ear.landmarks[name] for name in names}, to_atlas=None, residual_mm=None)
            for side, ear in location.ears.items()
        }
        return replace(location, ears=ears, probabilities=None, heat_maps={})

    drag(panel.logic.process(scan, **EVERYTHING).landmarksNode("left"), COCHLEA, [0, 2, 0])
    monkeypatch.setitem(vars(cochlearct), "locate", locate_less)
    ears = panel.logic.process(scan, **EVERYTHING)
    panel.present(ears)
    assert panel.ui.headlineLabel.text == "Both inner ears are in the scan."
    assert words in panel.ui.detailsLabel.text
    assert (panel.ui.landmarkTable.rowCount, len(set_aside())) == (2 * len(names), 1)
    for side in ears.sides:
        assert list(ears.positions(side)) == list(names)
        nodes = [ears.landmarksNode(side), ears.cropNode(side), ears.transformNode(side), ears.roiNode(side)]
        assert list(map(bool, nodes)) == [bool(names), bool(names), len(names) > 2, False]
