"""The real worker and the shipped models. The tests with `sample` in their name also run from the installed layout."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct.atlas import atlas_landmarks
from CochlearCTLib import process
from CochlearCTLib.sample import loadAtlas, loadSample
from CochlearMAR import CochlearMARLogic
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import (
    COCHLEA,
    add_points,
    apply,
    cells,
    click_row,
    data_nodes,
    drag,
    put_under_linear,
    segment_centre,
    slice_view,
    view_centre,
    wait_until,
    world_points,
)
from Testing.Slicer.standins import application
from Testing.Slicer.standins.widgets import Desktop

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "slicer.md").read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def _stay_warm(monkeypatch):
    """Closing a panel stops the worker, and starting it again for each test would be slow."""
    monkeypatch.setattr(process.sharedWorker(), "stop", process.sharedWorker().cancel)


@pytest.mark.parametrize("name", ["HeadLocNet", "CochlearMAR"])
def test_the_self_test_passes_on_the_sample(name):
    slicer.selfTests[name]()
    assert len(data_nodes()) > 2


def test_a_first_use_on_the_sample(open_panel, tmp_path):
    locator, restorer = open_panel("HeadLocNet"), open_panel("CochlearMAR")
    cochlea = atlas_landmarks()["right"][COCHLEA]
    locator.ui.sampleButton.click()
    apply(locator)
    assert locator.ui.headlineLabel.text.startswith("Both inner ears"), locator.ui.statusLabel.text
    pid = process.sharedWorker().pid
    click_row(locator.ui.landmarkTable, 7 + COCHLEA)
    assert np.linalg.norm(view_centre(slice_view("Red")[0]) - cochlea) < 2

    restorer.ui.earsBox.setCurrentIndex(1)
    restorer.ui.preCTSelector.setCurrentNode(loadAtlas())
    apply(restorer)
    assert "Right ear: a synthetic Pre-CT was made." in restorer.ui.detailsLabel.text, restorer.ui.statusLabel.text
    assert "Left ear: no synthetic Pre-CT." in restorer.ui.detailsLabel.text
    before, after = (float(row[-1]) for row in cells(restorer.ui.scoreTable))
    assert after > before
    view, layers = slice_view("CochlearMAR2Axial")
    assert layers.GetBackgroundVolumeID() == restorer.result.syntheticNode("right").GetID()
    assert np.linalg.norm(view_centre(view) - cochlea) < 2

    assert cells(restorer.ui.measureTable)[-1] == ["Fitted to", "Real Pre-CT", "Real Pre-CT"]
    restorer.ui.cochleaRightButton.click()
    view, layers = slice_view("CochlearMARModiolar0")
    assert layers.GetBackgroundVolumeID() == restorer.result.realNode("right").GetID()
    assert np.linalg.norm(view_centre(view) - cochlea) < 1

    assert (restorer.ui.contactTable.rowCount, "FLEX28" in restorer.ui.summaryLabel.text) == (12, True)
    Desktop.answers[:] = [tmp_path]
    restorer.ui.reportButton.click()
    wait_until(lambda: not restorer.job)
    assert "FLEX28" in (tmp_path / "report-1" / "report.html").read_text("utf-8")
    assert process.sharedWorker().pid == pid


def test_a_moved_round_window_pulls_the_real_fit_along():
    logic, scan = CochlearMARLogic(), loadSample()
    ears = logic.process(scan)
    before, (window, base, _) = ears.measures("left")["a_mm"], world_points(ears.pointsNode("left"))
    drag(ears.pointsNode("left"), 0, 0.1 * (window - base))
    assert logic.refit(scan).measures("left")["a_mm"] > before + 0.3
    assert logic.refit(scan, reset=True).measures("left")["a_mm"] == pytest.approx(before, abs=0.02)


def test_landmarks_give_the_pose_of_a_head_that_is_turned_far_from_upright():
    scan = loadSample()
    HeadLocNetLogic().process(scan)
    turn = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    put_under_linear(scan, turn)
    ears = CochlearMARLogic().process(scan, ears="landmarks")
    assert ears.segmentationNode("left"), ears.anatomyWithheld("left")
    assert (
        np.linalg.norm(segment_centre(ears.segmentationNode("left")) - turn @ atlas_landmarks()["left"][COCHLEA]) < 1.5
    )


@pytest.mark.parametrize("name", ["f11", "t07"])
def test_three_rough_points_segment_a_bare_labyrinth_of_the_right_side_only(shared_data, name):
    folder, logic = shared_data / "check" / "labyrinths", CochlearMARLogic()
    published = json.loads((folder / f"{name}.json").read_text())
    truth = np.array([published[key] for key in ("round_window", "basal_turn_centre", "apex")])
    scan = slicer.modules.volumes.logic().AddArchetypeVolume(str(folder / f"{name}.nrrd"), name, 0)
    options = {"ears": "threePoints", "point": add_points(truth + 0.6 * np.eye(3))}
    ears = logic.process(scan, side="right", **options)
    assert ears.segmentationNode("right"), ears.anatomyWithheld("right")
    assert np.linalg.norm(world_points(ears.pointsNode("right"))[0] - truth[0]) < 0.6
    with suppress(cochlearct.Refusal):  # if HeadLocNet recognises the crop
        logic.process(scan, side="left", **options)
    assert "left.segmentation" not in ears.outputs.roles


def test_sample_data_offers_the_shipped_file():
    source = application.sample_sources[0]
    assert Path(unquote(urlparse(source["uris"]).path)) == cochlearct.SAMPLE_SCAN
    assert Path(source["thumbnailFileName"]).is_file()
    assert source["customDownloader"](source).GetName() == source["nodeNames"]


def test_the_sample_runs_used_this_layouts_files_and_kept_torch_out_of_slicer():
    installed = os.environ.get("COCHLEARCT_INSTALLED")
    for file in (cochlearct.SAMPLE_SCAN, process._SCRIPT, sys.modules["HeadLocNetLib"].__file__):
        assert Path(file).is_relative_to(installed or ROOT)
    # In a full run, the library's own tests import them.
    assert not (installed and {"torch", "matplotlib", "jinja2"} & set(sys.modules))


def test_a_missing_model_file_is_refused_and_changes_nothing(tmp_path):
    scan = loadSample()
    with pytest.raises(cochlearct.Refusal, match=r"missing\.npz"):
        HeadLocNetLogic().process(scan, model=tmp_path / "missing.npz")
    assert list(data_nodes()) == [scan.GetID()]


def test_the_console_examples_of_the_docs_run_in_order(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    console = {"slicer": slicer}
    for example in EXAMPLES:
        exec(example, console)
    promised = [line for example in EXAMPLES for line in re.findall(r"print\(.*\)  # (.*)", example)]
    assert promised
    assert capfd.readouterr().out.splitlines() == promised
