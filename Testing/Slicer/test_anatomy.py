"""CochlearMAR's anatomy in the scene and the panel, on the phantom."""

import numpy as np
import pytest
import slicer
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from cochlearct import Refusal
from cochlearct.anatomy.result import COLOURS, INFERRED
from cochlearct.anatomy.shape import centre_between
from CochlearCTLib.frames import flip
from CochlearMAR import CochlearMARLogic
from CochlearMARLib import layouts, wording
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import (
    add_points,
    apply,
    cells,
    data_nodes,
    drag,
    erase_a_voxel,
    paint,
    put_under_linear,
    segment_centre,
    set_aside,
    slice_view,
    view_centre,
    wait_until,
    world_points,
)
from Testing.Slicer.phantoms import COCHLEAE, add_scan, assert_segments_lie_at_their_points, head

TURN = Rotation.from_euler("xyz", [15, -10, 20], degrees=True).as_matrix()
THREE_POINTS = COCHLEAE["right"] + np.array([[0, 5.5, -1.5], [0, 0, -1.5], [0, 0, 1.5]])


@pytest.fixture
def logic(worker):
    return CochlearMARLogic()


@pytest.fixture
def panel(scan, open_panel):
    panel = open_panel("CochlearMAR")
    apply(panel)
    return panel


def shift_points(ears, side, by):
    for index in range(3):
        drag(ears.pointsNode(side), index, by)
    return world_points(ears.pointsNode(side))


def press(panel, button):
    assert button.enabled
    button.click()
    wait_until(lambda: not panel.job)


def test_every_ear_gets_three_visible_segments_in_the_papers_colours(logic, scan):
    ears = logic.process(scan)
    for side, source in (("left", "scan"), ("right", "synthetic_pre_ct")):
        node, measures = ears.segmentationNode(side), ears.measures(side)
        segments, display = node.GetSegmentation(), node.GetDisplayNode()
        assert {key: segments.GetSegment(key).GetColor() for key in segments.GetSegmentIDs()} == COLOURS
        assert all([display.GetVisibility(), display.GetVisibility2D(), display.GetVisibility3D()])
        surface = node.GetClosedSurfaceInternalRepresentation("scala_tympani")
        assert_allclose(flip(surface.GetCenter()), COCHLEAE[side], atol=2.5)
        assert_segments_lie_at_their_points(ears, side)
        assert (node.GetDescription(), measures["source"]) == (INFERRED, source)
        assert ears.tableNode(side).GetCellText(0, 1) == f"{measures['a_mm']:.1f}"


def test_the_panel_lists_the_measures_and_says_that_the_boundary_is_inferred(panel, save_and_load):
    table = cells(panel.ui.measureTable)
    assert [panel.ui.measureTable.horizontalHeaderItem(n).text() for n in (1, 2)] == ["Right ear", "Left ear"]
    assert (len(table), table[-1]) == (10, ["Fitted to", "Synthetic Pre-CT", "The scan"])
    save_and_load()
    assert cells(panel.ui.measureTable) == table
    assert (panel.ui.inferredLabel.text, panel.ui.inferredLabel.visible) == (INFERRED, True)
    assert not panel.ui.anatomyLabel.visible
    assert panel.result.segmentationNode("left").GetClosedSurfaceInternalRepresentation("modiolus").GetNumberOfCells()


def test_turning_anatomy_off_removes_that_of_the_last_run(panel, save_and_load):
    panel.ui.anatomyBox.click()
    apply(panel)
    assert panel.result.outputs.roles == ["right.synthetic"]
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    ui = panel.ui
    assert not any(each.visible for each in (ui.measureTable, ui.inferredLabel, ui.refitButton, ui.cochleaLeftButton))
    save_and_load()
    assert not ui.anatomyBox.checked


def test_a_pre_ct_is_still_compared_without_anatomy(logic, worker):
    ears = logic.process(add_scan(head(["right"])), preCT=add_scan(head(["right"], implanted=())), anatomy=False)
    assert ears.comparison("right")["post"]["box"] > 0.8
    assert not ears.segmentationNode("right")
    with pytest.raises(Refusal, match="no current anatomy"):
        logic.refit(ears.scan)


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_cochlear_view_looks_from_the_apex_wherever_the_scan_has_moved(panel, scan, side):
    put_under_linear(scan, TURN, [10, 20, 30])
    {"left": panel.ui.cochleaLeftButton, "right": panel.ui.cochleaRightButton}[side].click()
    window, base, apex = world_points(panel.result.pointsNode(side))
    axis = (apex - base) / np.linalg.norm(apex - base)
    (basal, layers), *sections = map(slice_view, layouts.COCHLEAR_SLICES)
    assert layers.GetBackgroundVolumeID() == (panel.result.syntheticNode(side) or scan).GetID()
    assert_allclose(view_centre(basal), base, atol=0.01)
    (right, up), first, second = (
        flip(slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, :2].T) for view in (basal, *dict(sections))
    )
    assert_allclose([np.cross(right, up), first[1], second[1]], [axis] * 3, atol=1e-3)
    assert_allclose([first[0], second[0]], [right, up], atol=1e-3)
    assert ((window - base) @ right > 3, (window - base) @ up) == (True, pytest.approx(0, abs=0.01))
    camera = slicer.vtkMRMLViewLogic.GetCameraNode(slicer.mrmlScene, layouts.COCHLEAR_3D).GetCamera()
    assert_allclose(flip(camera.GetFocalPoint()), centre_between(base, apex), atol=0.01)
    assert_allclose(flip(camera.GetDirectionOfProjection()), -axis, atol=1e-3)


def test_one_scans_anatomy_is_not_drawn_on_another(logic, scan):
    first, other = logic.process(scan), add_scan(head(["left"]))
    HeadLocNetLogic().process(other).show("left")
    assert not first.segmentationNode("left").GetDisplayVisibility()
    first.showCochlea("left")
    assert first.segmentationNode("left").GetDisplayVisibility()


def test_moved_points_hold_the_fit_through_refit_saving_and_apply_until_they_are_reset(panel, save_and_load):
    ui, nodes = panel.ui, data_nodes()
    found = world_points(panel.result.pointsNode("right"))
    assert (ui.refitButton.enabled, ui.resetButton.enabled) == (False, False)
    moved = shift_points(panel.result, "right", [0, 1, 0])
    assert "press Refit" in ui.anatomyLabel.text
    for step in (lambda: press(panel, ui.refitButton), save_and_load, lambda: apply(panel)):
        step()
        assert_allclose(world_points(panel.result.pointsNode("right")), moved, atol=1e-3)
        assert_segments_lie_at_their_points(panel.result, "right")
        assert (ui.anatomyLabel.text, ui.refitButton.enabled) == ("Right ear: the fit is held by your points.", False)
    press(panel, ui.resetButton)
    assert_allclose(world_points(panel.result.pointsNode("right")), found, atol=1e-3)
    assert_segments_lie_at_their_points(panel.result, "right")
    assert (ui.anatomyLabel.visible, ui.resetButton.enabled, data_nodes()) == (False, False, nodes)


def test_a_correction_follows_a_scan_that_is_moved_and_hardened(logic, scan):
    ears = logic.process(scan)
    shift_points(ears, "left", [0, 1, 0])
    put_under_linear(scan, TURN, [10, 20, 30])
    scan.HardenTransform()
    moved = world_points(ears.pointsNode("left"))
    logic.refit(scan)
    assert_allclose(world_points(ears.pointsNode("left")), moved, atol=1e-3)
    assert_segments_lie_at_their_points(ears, "left")
    assert not ears.needsRefit("left")


def test_a_withheld_refit_leaves_the_reason_and_the_points_but_no_old_anatomy(panel):
    ears = panel.result
    shift_points(ears, "right", [0, 6, 0])
    press(panel, panel.ui.refitButton)
    assert panel.ui.anatomyLabel.text == "Right ear: no anatomy. The image shows no cochlea there."
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == [ears.segmentationNode("left")]
    assert (ears.tableNode("right"), panel.ui.measureTable.columnCount) == (None, 2)
    with pytest.raises(Refusal, match="no current anatomy"):
        ears.showCochlea("right")
    press(panel, panel.ui.resetButton)
    assert_segments_lie_at_their_points(ears, "right")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda points: points.UnsetNthControlPointPosition(2), "is not placed"),
        (lambda points: drag(points, 0, [30, 0, 0]), "check the three points"),
    ],
)
def test_points_that_no_cochlea_has_are_refused_and_can_be_reset(logic, scan, spoil, message):
    ears = logic.process(scan)
    spoil(ears.pointsNode("left"))
    with pytest.raises(Refusal, match=message):
        logic.refit(scan)
    assert_segments_lie_at_their_points(logic.refit(scan, reset=True), "left")


def test_points_moved_during_a_run_are_kept_for_the_next_refit(logic, scan):
    ears = logic.process(scan)
    job = logic.start(scan)
    moved = shift_points(ears, "left", [0, 1, 0])
    assert job.wait().needsRefit("left")
    assert_allclose(world_points(ears.pointsNode("left")), moved)


def test_points_moved_on_a_scan_that_has_since_changed_are_set_aside_and_hold_nothing(logic, scan):
    ears = logic.process(scan)
    points = ears.pointsNode("left")
    drag(points, 0, [0, 1, 0])
    paint(scan)
    assert not logic.process(scan).isHeld("left")
    assert set_aside() == [points]


def test_a_hand_edited_segmentation_is_reported_and_never_overwritten(panel):
    ears = panel.result
    edited = ears.segmentationNode("left")
    erase_a_voxel(edited)
    assert "Left ear: you have edited its segmentation" in panel.ui.anatomyLabel.text
    centre = segment_centre(edited, "scala_tympani")
    shift_points(ears, "right", [0, 1, 0])
    press(panel, panel.ui.refitButton)
    assert ears.segmentationNode("left") is edited
    apply(panel)
    assert (set_aside(), edited.GetDisplayVisibility()) == ([edited], False)
    assert (segment_centre(edited, "scala_tympani") == centre).all()
    assert "kept from an earlier run" in wording.details(ears)


def test_a_refit_needs_the_pre_ct_that_the_anatomy_came_from(logic, worker):
    scan, pre_ct = add_scan(head(["right"])), add_scan(head(["right"], implanted=(), shift=np.array([3.0, 15, -60])))
    ears = logic.process(scan, preCT=pre_ct)
    shift_points(ears, "right", [0, 1, 0])
    assert logic.refit(scan).measures("right")["source"] == "pre_ct"
    assert_segments_lie_at_their_points(ears, "right")
    slicer.mrmlScene.RemoveNode(pre_ct)
    with pytest.raises(Refusal, match="has been removed"):
        logic.refit(scan)


def test_three_points_are_read_by_label_or_else_by_order(logic, scan):
    for points in (add_points(THREE_POINTS), add_points(THREE_POINTS[::-1], ["Apex", "R: base", "Round window"])):
        ears = logic.process(scan, ears="threePoints", point=points, side="right")
        assert (ears.sides, ears.isHeld("right")) == (["right"], False)
        assert_allclose(world_points(ears.pointsNode("right")), THREE_POINTS, atol=0.8)


@pytest.mark.parametrize(
    ("points", "side", "message"),
    [
        (THREE_POINTS[:2], "right", "holds 2 points"),
        (THREE_POINTS[[0, 1, 1]], "right", "check the three points"),
        (THREE_POINTS, "left", "patient's right ear"),
    ],
)
def test_three_doubtful_points_are_refused(logic, scan, points, side, message):
    with pytest.raises(Refusal, match=message):
        logic.process(scan, ears="threePoints", point=add_points(points), side=side)


def test_the_panel_offers_three_labelled_points_to_place(scan, open_panel):
    panel = open_panel("CochlearMAR")
    panel.ui.earsBox.setCurrentIndex(3)
    panel.ui.sideBox.setCurrentIndex(2)
    panel.ui.placeButton.click()
    points = panel.ui.pointSelector.currentNode()
    assert [points.GetNthControlPointLabel(n) for n in range(3)] == ["round window", "base", "apex"]
    apply(panel)
    assert "holds 0 points" in panel.ui.statusLabel.text
    for index, point in enumerate(THREE_POINTS):
        points.SetNthControlPointPositionWorld(index, *flip(point))
    apply(panel)
    assert_segments_lie_at_their_points(panel.result, "right")
