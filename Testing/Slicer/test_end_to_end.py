"""The real worker and the shipped models. The tests with `sample` in their name also run from the installed layout."""

import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pytest
import slicer

import cochlearct
from cochlearct.atlas import atlas_landmarks
from CochlearCTLib import process
from CochlearCTLib.sample import loadAtlas, loadSample
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import COCHLEA, apply, cells, click_row, data_nodes, slice_view, view_centre
from Testing.Slicer.standins import application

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


def test_a_first_session_on_the_sample(open_panel):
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
    assert process.sharedWorker().pid == pid


def test_sample_data_offers_the_shipped_file():
    source = application.sample_sources[0]
    assert Path(unquote(urlparse(source["uris"]).path)) == cochlearct.SAMPLE_SCAN
    assert Path(source["thumbnailFileName"]).is_file()
    assert source["customDownloader"](source).GetName() == source["nodeNames"]


def test_the_sample_runs_used_this_layouts_files_and_kept_torch_out_of_slicer():
    installed = os.environ.get("COCHLEARCT_INSTALLED")
    for file in (cochlearct.SAMPLE_SCAN, process._SCRIPT, sys.modules["HeadLocNetLib"].__file__):
        assert Path(file).is_relative_to(installed or ROOT)
    assert not (installed and "torch" in sys.modules)  # in a full run, the library's own tests import it


def test_a_missing_model_file_is_refused_and_changes_nothing(tmp_path):
    scan = loadSample()
    with pytest.raises(cochlearct.Refusal, match=r"missing\.npz"):
        HeadLocNetLogic().process(scan, model=tmp_path / "missing.npz")
    assert list(data_nodes()) == [scan.GetID()]


def test_the_console_examples_of_the_docs_run_in_order(capfd):
    console = {"slicer": slicer}
    for example in EXAMPLES:
        exec(example, console)
    promised = [line for example in EXAMPLES for line in re.findall(r"print\(.*\)  # (.*)", example)]
    assert promised
    assert capfd.readouterr().out.splitlines() == promised
