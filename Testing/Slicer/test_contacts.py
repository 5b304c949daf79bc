"""Contacts, findings and their edits, in the scene and the panel, on the phantom."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import slicer
import vtk
from numpy.testing import assert_allclose
from PySide6 import QtCore, QtTest
from scipy.spatial.transform import Rotation

from cochlearct import Refusal
from cochlearct.electrodes.finding import pipeline as finding
from cochlearct.electrodes.tables import contact_rows
from CochlearCTLib.frames import flip
from CochlearCTLib.outputs import partsOf
from CochlearCTLib.worker.contacts import in_order
from CochlearMARLib import layouts
from Testing.Slicer.helpers import (
    apply,
    cells,
    click_row,
    drag,
    paint,
    put_under_linear,
    set_aside,
    slice_view,
    wait_until,
    world_points,
)
from Testing.Slicer.phantoms import add_scan, head
from Testing.Slicer.standins.pythonqt import unwrap
from Testing.Slicer.standins.widgets import Desktop

TURN = Rotation.from_euler("xyz", [15, -10, 20], degrees=True).as_matrix()
OWN_ARRAY = {"name": "Own 12", "maker": "Cochlear", "contacts": 12, "active_mm": 20.9, "insert_mm": 24}


@pytest.fixture
def panel(worker, open_panel):
    """On the right ear alone, which is quicker."""
    add_scan(head(["right"]))
    panel = open_panel("CochlearMAR")
    apply(panel)
    return panel


def statuses(panel):
    return [row[1:] for row in cells(panel.ui.findingsTable)]


def column(panel, index):
    return [row[index] for row in cells(panel.ui.contactTable)]


def labels(node):
    return [node.GetNthControlPointLabel(n) for n in range(node.GetNumberOfControlPoints())]


def curve(implant, contact):
    series = implant.chartNode.GetNthPlotSeriesNode(contact)
    return slicer.util.arrayFromTableColumn(series.GetTableNode(), series.GetYColumnName()).copy()


def type_in(edit, text):
    unwrap(edit).clear()
    QtTest.QTest.keyClicks(unwrap(edit), text)
    QtTest.QTest.keyClick(unwrap(edit), QtCore.Qt.Key_Return)


def answer(panel, button, path):
    Desktop.answers[:] = [path]
    button.click()
    wait_until(lambda: not panel.job)


def choose_array(box, title):
    box.setCurrentIndex(box.findText(title))


def distance_from_slice(name, point):
    plane = slicer.util.arrayFromVTKMatrix(slice_view(name)[0].GetSliceToRAS())
    return abs((flip(point) - plane[:3, 3]) @ plane[:3, 2])


def test_each_edit_updates_the_labels_the_tables_and_the_curves_at_once(panel, worker, monkeypatch):
    monkeypatch.setattr(worker, "submit", None)
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda text: True)
    ui, implant = panel.ui, panel.result.implant("right")
    node, found = implant.contactsNode, cells(ui.contactTable)
    assert statuses(panel) == [["absent"]] * 5
    assert labels(node) == column(panel, 0) == [f"E{n}" for n in range(1, 13)]
    assert panel.result.segmentationNode("right").GetDisplayNode().GetOpacity3D() < 0.5

    before, points = curve(implant, 0), world_points(node)
    drag(node, 0, 0.2 * (points[1] - points[0]))
    assert float(column(panel, 1)[0]) < float(found[0][1]) - 3
    assert (column(panel, -1)[0], implant.tableNode.GetCellText(0, 1)) == ("edited", column(panel, 1)[0])
    assert np.nanmax(abs(curve(implant, 0) - before)) > 0.1

    click_row(ui.contactTable, 5)
    ui.deleteContactButton.click()
    assert (column(panel, 0)[0], implant.chartNode.GetNumberOfPlotSeriesNodes()) == ("#1", 11)
    ui.addContactButton.click()
    assert slicer.app.applicationLogic().GetSelectionNode().GetActivePlaceNodeID() == node.GetID()
    node.AddControlPointWorld(flip(points[5]).tolist())
    assert (labels(node)[-1], cells(ui.contactTable)[5][:2]) == ("E6", found[5][:2])

    unwrap(ui.contactTable).item(2, 0).setCheckState(QtCore.Qt.Unchecked)
    assert (implant.electrodes.contacts[2].place_band, node.GetNthControlPointSelected(2)) == (None, False)
    assert implant.electrodes.edits[:3] == tuple(
        f"{verb} by the user: E{n}." for verb, n in [("Moved", 1), ("Added", 6), ("Switched off", 3)]
    )

    ui.reverseButton.click()
    assert (statuses(panel), column(panel, 1)[0]) == ([["NOT ASSESSED"]] * 5, found[-1][1])
    ui.resetContactsButton.click()
    assert (cells(ui.contactTable), ui.resetContactsButton.enabled, set_aside()) == (found, False, [])

    drag(node, 11, 2.5 * (points[11] - points[10]))
    assert cells(ui.findingsTable)[1] == ["Contacts outside the cochlea", "PRESENT"]
    assert "Right ear: Contacts outside the cochlea." in ui.findingsLabel.text
    ui.resetContactsButton.click()
    ui.entryButton.click()
    node.SetNthControlPointPositionWorld(12, *flip((points[10] + points[11]) / 2))
    assert (len(column(panel, 0)), float(column(panel, 3)[10])) == (12, pytest.approx(0.95, abs=0.2))


def test_the_table_the_plot_and_the_points_choose_the_same_contact(panel):
    ui, implant = panel.ui, panel.result.implant("right")
    chart, display = implant.chartNode, implant.contactsNode.GetDisplayNode()

    def assert_chosen(contact):
        widths = [chart.GetNthPlotSeriesNode(n).GetLineWidth() for n in range(12)]
        rows = [index.row() for index in unwrap(ui.contactTable).selectionModel().selectedRows()]
        assert (np.argmax(widths), rows, display.GetActiveControlPoint()) == (contact, [contact], contact)

    put_under_linear(panel.result.scan, TURN, [10, 20, 30])
    ui.cochleaRightButton.click()
    assert not display.GetVisibility2D()
    click_row(ui.contactTable, 3)
    assert display.GetVisibility2D()
    assert_chosen(3)
    for name in (layouts.CONTACTS_ACROSS, layouts.CONTACTS_ALONG):
        assert slice_view(name)[1].GetBackgroundVolumeID() == panel.result.scan.GetID()
        assert distance_from_slice(name, world_points(implant.contactsNode)[3]) < 0.01

    plot = slicer.mrmlScene.GetSingletonNode(layouts.CURVES, "vtkMRMLPlotViewNode")
    series, selections, points = vtk.vtkStringArray(), vtk.vtkCollection(), vtk.vtkIdTypeArray()
    series.InsertNextValue(chart.GetNthPlotSeriesNodeID(7))
    points.InsertNextValue(4)
    selections.AddItem(points)
    unwrap(slicer.app.layoutManager().viewWidget(plot).plotView()).dataSelected.emit(series, selections)
    assert_chosen(7)

    display.SetActiveControlPoint(9)
    implant.contactsNode.InvokeEvent(implant.contactsNode.PointStartInteractionEvent)
    assert_chosen(9)

    assert plot.GetPlotChartNode() is chart
    implant.switch(0, on=False)
    edited = implant.contactsNode
    paint(panel.result.scan)
    assert (plot.GetPlotChartNode(), display.GetVisibility()) == (None, False)
    with pytest.raises(Refusal, match="has changed"):
        implant.reverse()
    apply(panel)
    assert (implant.list.isEdited, set_aside()) == (False, [edited])


def test_edits_and_the_patients_map_survive_saving_refitting_and_apply(panel, save_and_load, tmp_path):
    ui, implant = panel.ui, panel.result.implant("right")
    (tmp_path / "own.json").write_text(json.dumps({"arrays": [OWN_ARRAY]}))
    (tmp_path / "map.csv").write_text("".join(f"E{n};{6500 - 500 * n};{7000 - 500 * n}\n" for n in range(1, 13)))
    answer(panel, ui.loadCatalogueButton, tmp_path / "own.json")
    choose_array(ui.rightArrayBox, "Cochlear Own 12")
    assert column(panel, 0)[0] == "E12"
    answer(panel, ui.loadTableButton, tmp_path / "own.json")
    assert (ui.contactErrorLabel.visible, ui.defaultTableButton.enabled) == (True, False)
    answer(panel, ui.loadTableButton, tmp_path / "map.csv")
    type_in(ui.disabledEdit, "first")
    assert ("is not a contact" in ui.contactErrorLabel.text, ui.disabledEdit.text) == (True, "")
    type_in(ui.disabledEdit, "e1 - 2")
    ui.forgetCatalogueButton.click()
    assert "choose another array first" in ui.statusLabel.text
    drag(implant.contactsNode, 4, [0, 0.1, 0])
    implant.switch(0, on=False)
    implant.switch(10, on=True)
    rows = contact_rows(implant.electrodes)
    assert ([row["label"] for row in rows if row["disabled"]], rows[1]["current_low_hz"]) == (["E12", "E1"], 1000)

    for path in tmp_path.iterdir():
        path.unlink()
    save_and_load()
    ears, implant = panel.result, panel.result.implant("right")
    assert (contact_rows(implant.electrodes), ui.disabledEdit.text) == (rows, "E1")
    assert ui.rightArrayBox.currentText == "Cochlear Own 12"

    put_under_linear(ears.scan, TURN, [10, 20, 30])
    ears.scan.HardenTransform()
    points = world_points(implant.contactsNode)
    drag(ears.pointsNode("right"), 0, 0.1 * (points[-1] - points[-2]))
    for step in (lambda: panel.logic.refit(ears.scan), lambda: apply(panel)):
        step()
        assert_allclose(world_points(implant.contactsNode), points, atol=1e-3)
        assert implant.electrodes.edits[:2] == ("Moved by the user: E8.", "Switched off by the user: E12.")
        assert contact_rows(implant.electrodes)[0]["angle_deg"] != rows[0]["angle_deg"]
        assert "Your edits were kept" in ui.summaryLabel.text
    assert (set_aside(), len(slicer.util.getNodesByClass("vtkMRMLPlotSeriesNode"))) == ([], 12)

    edited = [ears.pointsNode("right"), implant.contactsNode]
    ui.anatomyBox.click()
    apply(panel)
    assert (set_aside(), statuses(panel)) == (edited, [["NOT ASSESSED"]] * 5)
    assert not slicer.util.getNodesByClass("vtkMRMLPlotSeriesNode")


def test_two_ears_and_two_scans_each_keep_their_own_array_and_label(panel, monkeypatch, save_and_load):
    ui, find, named = panel.ui, finding.find_contacts, []
    monkeypatch.setattr(finding, "find_contacts", lambda *a, **k: named.append(k["named"]) or find(*a, **k))
    type_in(ui.caseLabelEdit, "First")
    choose_array(ui.leftArrayBox, "MED-EL FLEX24")
    assert "Left ear: you named an array" in ui.findingsLabel.text
    choose_array(ui.rightArrayBox, "Cochlear Slim Straight")
    save_and_load()
    first = panel.result.scan
    assert ("does not match" in ui.summaryLabel.text, column(panel, 0)[0], set_aside()) == (True, "#1", [])

    ui.scanSelector.setCurrentNode(add_scan(head(implanted=("left", "right"))))
    assert (ui.caseLabelEdit.text, ui.rightArrayBox.currentIndex) == ("", 0)
    choose_array(ui.leftArrayBox, "Cochlear Slim Modiolar")
    apply(panel)
    assert (len(named[0]), named[1], statuses(panel)[0]) == (22, None, ["absent", "absent"])
    ui.contactsLeftButton.click()
    assert (ui.contactsSection.text, column(panel, 0)[0]) == ("Contacts: Left ear", "E22")
    assert not panel.logic.result(first).implant("right").contactsNode.GetDisplayVisibility()
    drag(panel.result.pointsNode("left"), 0, [0, 0.2, 0])
    panel.logic.refit(panel.result.scan)
    assert len(named) == 3

    ui.scanSelector.setCurrentNode(first)
    assert (ui.caseLabelEdit.text, ui.contactsSection.text, column(panel, 0)[0]) == (
        "First",
        "Contacts: Right ear",
        "#1",
    )


def test_a_failure_never_reads_as_normal_and_contacts_can_be_placed_by_hand(panel, monkeypatch, save_and_load):
    ui, find = panel.ui, finding.find_contacts
    points = world_points(panel.result.implant("right").contactsNode)
    failed = {"positions": np.zeros((0, 3)), "withheld": "The metal is blurred."}
    monkeypatch.setattr(finding, "find_contacts", lambda *a, **k: replace(find(*a, **k), **failed))
    apply(panel)
    save_and_load()
    ears, implant = panel.result, panel.result.implant("right")
    assert (statuses(panel), ui.contactTable.visible) == ([["NOT ASSESSED"]] * 5, False)
    assert ui.findingsLabel.text == "Right ear: not assessed. The metal is blurred."
    ui.contactsRightButton.click()
    implant.add(flip(points[0]))
    assert statuses(panel) == [["NOT ASSESSED"]] * 5
    for point in points[1:]:
        implant.add(flip(point))
    assert (statuses(panel), column(panel, -1)) == ([["absent"]] * 5, ["edited"] * 12)

    for index in range(3):
        drag(ears.pointsNode("right"), index, [0, 6, 0])
    panel.logic.refit(ears.scan)
    assert (ears.segmentationNode("right"), column(panel, 1)) == (None, ["–"] * 12)
    assert statuses(panel)[1:] == [["NOT ASSESSED"]] * 4
    click_row(ui.contactTable, 2)
    assert distance_from_slice(layouts.CONTACTS_ACROSS, points[2]) < 0.01
    assert implant.contactsNode.GetDisplayVisibility()

    for node in (implant.chartNode, *partsOf(implant.chartNode), implant.tableNode, implant.contactsNode):
        slicer.mrmlScene.RemoveNode(node)
    assert ("was deleted" in ui.findingsLabel.text, implant.tableNode) == (True, None)
    ui.resetContactsButton.click()
    assert all([implant.contactsNode, implant.tableNode, implant.chartNode])


def test_the_report_holds_the_edits_the_label_and_the_predictions_but_no_name(worker, open_panel, tmp_path):
    scan, panel = add_scan(name="Doe^Jane"), open_panel("CochlearMAR")
    apply(panel)
    ui, implant = panel.ui, panel.result.implant("right")
    assert (panel.result.implant("left"), ui.findingsTable.columnCount) == (None, 2)
    angles = {row[0]: int(row[1].split()[0]) for row in cells(ui.predictionTable)}
    assert angles["MED-EL FLEX20"] < angles["MED-EL FLEX28"] < angles["MED-EL FLEXSOFT"]
    drag(implant.contactsNode, 1, [0, 0.1, 0])
    put_under_linear(scan, TURN, [10, 20, 30])
    type_in(ui.caseLabelEdit, "<b>Case 7")
    (tmp_path / "report-1").mkdir()
    answer(panel, ui.reportButton, tmp_path)
    folder = tmp_path / "report-2"
    assert Desktop.opened[-1:] == [str(folder / "report.html")], ui.statusLabel.text
    texts = {path.name: path.read_text("utf-8") for path in folder.iterdir()}
    assert sorted(texts) == ["report.html", "right-contacts.csv", "right-contacts.mrk.json"]
    assert not any("Doe^Jane" in text for text in texts.values())
    assert all(text in texts["report.html"] for text in ("&lt;b&gt;Case 7", "Moved by the user: E2.", "FLEXSOFT"))
    rows = list(csv.DictReader(texts["right-contacts.csv"].splitlines()))
    assert_allclose([float(row["angle_deg"]) for row in rows], np.array(column(panel, 1), float), atol=0.11)
    saved = json.loads(texts["right-contacts.mrk.json"])["markups"][0]["controlPoints"]
    assert_allclose([point["position"] for point in saved], world_points(implant.contactsNode), atol=2e-3)

    (folder / "result.json").write_text("{}")
    with pytest.raises(Refusal, match="command line's results"):
        panel.logic.report(scan, folder)
    drag(panel.result.pointsNode("right"), 0, [0, 0.2, 0])
    with pytest.raises(Refusal, match="press Refit"):
        panel.logic.report(scan, tmp_path / "other")


def test_a_scene_in_format_1_opens_whole_and_says_that_its_findings_are_not_assessed(panel, save_and_load):
    ears, measures = panel.result, cells(panel.ui.measureTable)
    with panel.logic.watcher.writing():
        for kind in ("contacts", "contactTable", "curves"):
            ears.outputs.drop(f"right.{kind}")
        data = ears.data
        del data["models"], data["ears"]["right"]["contacts"], data["ears"]["right"]["implanted"]
        ears.write("data", data)
        ears.record.UnsetParameter("right.vertices")
        ears.record.UnsetParameter("right.contacts")
        ears.record.SetParameter("format", "1")
    save_and_load()
    assert (cells(panel.ui.measureTable), statuses(panel)) == (measures, [["NOT ASSESSED"]] * 5)
    assert (panel.result.canShow("right"), panel.ui.contactsSection.visible) == (True, False)
    apply(panel)
    assert (statuses(panel), set_aside()) == ([["absent"]] * 5, [])


def test_added_contacts_go_where_they_lie_but_a_list_placed_by_hand_keeps_its_fold():
    placed = {key: np.array([x, 0.0, 0]) for key, x in zip("abcxyz", [0, 1, 2, 3, -1, 1.5])}
    assert "".join(in_order(dict.fromkeys("abc"), placed)) == "yabzcx"
    assert "".join(in_order({}, placed)) == "abcxyz"
