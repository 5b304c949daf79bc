"""Clicking through both panels, on the phantom."""

import pytest
import slicer
from numpy.testing import assert_allclose
from PySide6 import QtCore

from CochlearCTLib.frames import flip
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import (
    COCHLEA,
    apply,
    cells,
    click_row,
    data_nodes,
    drag,
    matrix_of,
    paint,
    slice_view,
    view_centre,
    wait_until,
    world_points,
)
from Testing.Slicer.phantoms import COCHLEAE, add_scan, head
from Testing.Slicer.standins.pythonqt import unwrap

both_panels = pytest.mark.parametrize("name", ["HeadLocNet", "CochlearMAR"])


@both_panels
def test_apply_waits_for_a_scan(name, worker, open_panel):
    ui = open_panel(name).ui
    assert (ui.applyButton.enabled, ui.sampleButton.visible, ui.resultsSection.visible) == (False, True, False)
    add_scan()
    assert (ui.applyButton.enabled, ui.sampleButton.visible) == (True, False)


@both_panels
def test_a_run_locks_the_inputs_and_can_be_cancelled(name, scan, open_panel):
    ui, before = open_panel(name).ui, data_nodes()
    ui.applyButton.click()
    assert (ui.applyButton.enabled, ui.scanSelector.enabled, ui.progressBar.visible) == (False, False, True)
    ui.cancelButton.click()
    slicer.app.processEvents()
    assert (ui.applyButton.enabled, ui.scanSelector.enabled, ui.progressBar.visible) == (True, True, False)
    assert ui.statusLabel.text.startswith("Cancelled")
    assert data_nodes() == before


@both_panels
def test_the_panel_shows_only_the_selected_scans_current_result(name, scan, open_panel):
    panel = open_panel(name)
    ui = panel.ui
    apply(panel)
    assert ui.resultsSection.visible
    ui.scanSelector.setCurrentNode(add_scan())
    assert not ui.resultsSection.visible
    ui.scanSelector.setCurrentNode(scan)
    assert ui.resultsSection.visible
    paint(scan)
    assert not ui.resultsSection.visible
    assert "out of date" in ui.noResultLabel.text
    apply(panel)
    assert (ui.resultsSection.visible, ui.noResultLabel.visible) == (True, False)
    slicer.mrmlScene.Clear()
    assert (ui.resultsSection.visible, ui.applyButton.enabled) == (False, False)


@both_panels
def test_results_from_a_newer_version_are_neither_shown_nor_overwritten(name, scan, open_panel, save_and_load):
    panel = open_panel(name)
    apply(panel)
    panel.result.record.SetParameter("format", "2")
    save_and_load()
    before = data_nodes()
    apply(panel)
    assert "newer CochlearCT" in panel.ui.statusLabel.text
    assert not panel.ui.resultsSection.visible
    assert data_nodes() == before


@both_panels
def test_a_scans_name_is_never_logged_or_read_as_markup(name, worker, open_panel):
    add_scan(name="<b>Doe^Jane</b>")
    panel = open_panel(name)
    apply(panel)
    assert "Done: model phantom, on cpu." in panel.ui.logText.toPlainText()
    assert "Doe" not in panel.ui.logText.toPlainText()
    labels = [panel.ui.statusLabel, panel.ui.detailsLabel, getattr(panel.ui, "scoreLabel", panel.ui.noResultLabel)]
    assert {unwrap(label).textFormat() for label in labels} == {QtCore.Qt.PlainText}


@pytest.mark.parametrize(
    ("sides", "words", "rows"),
    [
        (("left", "right"), "Both inner ears are in the scan (confidence 97%).", 14),
        (("right",), "Only the right inner ear", 7),
        (("left",), "Only the left inner ear", 7),
        ((), "Neither inner ear", 0),
    ],
)
def test_headlocnet_says_what_the_scan_holds(worker, open_panel, sides, words, rows):
    add_scan(head(sides))
    panel = open_panel("HeadLocNet")
    apply(panel)
    assert panel.ui.headlineLabel.text.startswith(words)
    assert panel.ui.landmarkTable.rowCount == rows


def test_clicking_a_landmark_centres_the_views_on_it(scan, open_panel):
    panel = open_panel("HeadLocNet")
    panel.ui.heatMapsBox.click()
    apply(panel)
    assert cells(panel.ui.landmarkTable)[11] == ["Right", "Cochlear labyrinth", "23.0", "11.0", "23.0", ""]
    assert cells(panel.ui.landmarkTable)[13][-1] == "extrapolated"
    click_row(panel.ui.landmarkTable, 11)
    for name in ("Red", "Green", "Yellow"):
        view, layers = slice_view(name)
        assert_allclose(view_centre(view), COCHLEAE["right"], atol=0.01)
        assert min(view.GetFieldOfView()[:2]) == pytest.approx(50)
        assert layers.GetBackgroundVolumeID() == scan.GetID()
        assert layers.GetForegroundVolumeID() == panel.result.heatMapNode("right").GetID()


def test_a_dragged_landmark_shows_in_the_table_until_it_is_reset(scan, open_panel):
    panel = open_panel("HeadLocNet")
    ui = panel.ui
    apply(panel)
    found = cells(ui.landmarkTable), ui.detailsLabel.text
    assert not ui.resetButton.visible
    drag(panel.result.landmarksNode("right"), COCHLEA, [0, 0, 5])
    assert cells(ui.landmarkTable)[11][-2:] == ["28.0", "edited"]
    assert ui.detailsLabel.text != found[1]
    assert ui.resetButton.visible
    ui.resetButton.click()
    assert (cells(ui.landmarkTable), ui.detailsLabel.text) == found


def test_a_run_from_the_console_shows_in_the_panel(scan, open_panel):
    ui = open_panel("HeadLocNet").ui
    HeadLocNetLogic().process(scan)
    assert ui.landmarkTable.rowCount == 14


def test_headlocnets_settings_and_edits_survive_saving_and_loading(worker, open_panel, save_and_load):
    add_scan(name="Other")
    panel = open_panel("HeadLocNet")
    ui = panel.ui
    ui.scanSelector.setCurrentNode(add_scan())
    ui.roiBox.click()
    ui.deviceBox.setCurrentIndex(1)
    ui.modelEdit.currentPath = 'my "models"; <ö>.npz'
    apply(panel)
    drag(panel.result.landmarksNode("left"), 0, [2, 0, 0])
    table = cells(ui.landmarkTable)
    save_and_load()
    options = panel.options()
    assert options["scan"].GetName() == "CT"
    assert (options["roi"], options["crop"], options["device"]) == (True, False, "cpu")
    assert options["model"] == 'my "models"; <ö>.npz'
    assert cells(ui.landmarkTable) == table
    before, nodes = matrix_of(panel.result.transformNode("left")), data_nodes()
    drag(panel.result.landmarksNode("left"), 1, [0, 0, 7])
    assert abs(matrix_of(panel.result.transformNode("left")) - before).max() > 0.1
    apply(panel)
    assert data_nodes() == nodes


def test_closing_the_scene_resets_the_settings(scan, open_panel):
    ui = open_panel("HeadLocNet").ui
    ui.cropBox.click()
    slicer.mrmlScene.Clear()
    assert not ui.cropBox.checked


def test_a_scene_that_is_added_to_another_keeps_its_result_on_its_own_scan(scan, tmp_path):
    logic = HeadLocNetLogic()
    logic.process(scan)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    other = add_scan(head(["left"]), "Other")
    logic.process(other)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), False)
    assert logic.result(other).content == "left"
    assert_allclose(world_points(logic.result(slicer.util.getNode("CT")).landmarksNode("right"))[4], COCHLEAE["right"])


def test_cochlearmar_shows_each_restored_ear_at_a_click(worker, open_panel):
    add_scan(head(implanted=("left", "right")))
    panel = open_panel("CochlearMAR")
    apply(panel)
    view, layers = slice_view("CochlearMAR2Coronal")
    for side, button in [("left", None), ("right", panel.ui.showRightButton), ("left", panel.ui.showLeftButton)]:
        if button:
            button.click()
        assert layers.GetBackgroundVolumeID() == panel.result.syntheticNode(side).GetID()
        assert_allclose(view_centre(view), COCHLEAE[side], atol=0.01)


def test_cochlearmar_says_why_an_ear_was_not_restored(worker, open_panel):
    add_scan(head(implanted=()))
    panel = open_panel("CochlearMAR")
    apply(panel)
    assert "Right ear: no synthetic Pre-CT. It holds no implant." in panel.ui.detailsLabel.text
    assert (panel.ui.showRightButton.visible, panel.ui.cautionLabel.visible) == (False, False)


def test_cochlearmar_takes_a_placed_point_once_its_side_is_chosen(scan, open_panel):
    panel = open_panel("CochlearMAR")
    ui = panel.ui
    assert not ui.placeButton.visible
    ui.earsBox.setCurrentIndex(2)
    ui.placeButton.click()
    point, application = ui.pointSelector.currentNode(), slicer.app.applicationLogic()
    assert application.GetSelectionNode().GetActivePlaceNodeID() == point.GetID()
    assert application.GetInteractionNode().GetCurrentInteractionMode() == slicer.vtkMRMLInteractionNode.Place
    point.AddControlPoint(flip(COCHLEAE["right"]).tolist())
    apply(panel)
    assert "side is not set" in ui.statusLabel.text
    ui.sideBox.setCurrentIndex(2)
    apply(panel)
    assert (panel.result.sides, ui.statusLabel.visible) == (["right"], False)
    ui.earsBox.setCurrentIndex(0)
    apply(panel)
    assert panel.result.sides == ["left", "right"]


def test_cochlearmars_comparison_survives_saving_and_loading(scan, open_panel, save_and_load):
    panel = open_panel("CochlearMAR")
    panel.ui.preCTSelector.setCurrentNode(add_scan(head(implanted=()), "Before"))
    apply(panel)
    scores = cells(panel.ui.scoreTable)
    assert len(scores) == 2
    save_and_load()
    assert cells(panel.ui.scoreTable) == scores
    assert panel.options()["preCT"].GetName() == "Before"
    panel.ui.showRightButton.click()
    assert slice_view("CochlearMAR3Axial")[1].GetBackgroundVolumeID() == panel.result.realNode("right").GetID()


def test_an_unexpected_error_is_shown_with_its_traceback_in_the_log(scan, open_panel, monkeypatch):
    monkeypatch.setattr("cochlearct.locate", lambda *arguments, **options: 1 / 0)
    panel, before = open_panel("HeadLocNet"), data_nodes()
    panel.ui.applyButton.click()
    wait_until(lambda: panel.ui.applyButton.enabled)
    assert "division by zero" in panel.ui.statusLabel.text
    assert "Traceback" in panel.ui.logText.toPlainText()
    assert data_nodes() == before
