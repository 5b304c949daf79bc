import subprocess
import sys
import types

import pytest
import slicer
from packaging.version import Version

from cochlearct import Refusal
from CochlearCTLib import installing
from Testing.Slicer.helpers import apply


@pytest.fixture
def slicers_python(monkeypatch):
    """A Slicer with the PyTorch extension but no torch, whose user agrees. Nothing is really installed."""
    state = types.SimpleNamespace(packages={"numpy": "2.0"}, brings={"torch": "2.2.2"}, questions=[], agrees=True)

    class PyTorchUtilsLogic:
        def installTorch(self, askConfirmation=False, forceComputationBackend=None, torchVersionRequirement=None):
            if not state.brings:
                print("ERROR: No space left on device")
                raise subprocess.CalledProcessError(1, "pip")
            state.packages.update(state.brings)

    def pip_install(requirements):
        state.requirements.append(requirements)
        if not state.online:
            print("ERROR: No matching distribution found")
            raise subprocess.CalledProcessError(1, "pip")
        state.packages.update(jinja2="3.1.4", matplotlib="3.9.0")

    state.requirements, state.online = [], True
    monkeypatch.setattr(slicer.util, "pip_install", pip_install)
    monkeypatch.setitem(sys.modules, "PyTorchUtils", types.SimpleNamespace(PyTorchUtilsLogic=PyTorchUtilsLogic))
    monkeypatch.setattr(installing, "_version", lambda name: state.packages.get(name) and Version(state.packages[name]))
    monkeypatch.setattr(
        slicer.util, "confirmOkCancelDisplay", lambda text: state.questions.append(text) or state.agrees
    )
    return state


def test_the_first_run_asks_once_installs_and_goes_on(slicers_python, scan, open_panel):
    panel = open_panel("HeadLocNet")
    assert not slicers_python.questions
    apply(panel)
    assert panel.result.content == "both"
    apply(panel)
    assert len(slicers_python.questions) == 1
    assert "Jinja2 and Matplotlib" in slicers_python.questions[0]
    assert slicers_python.requirements == [["jinja2>=3.1", "matplotlib>=3.8", "numpy==2.0"]]


def test_apply_does_not_need_the_reports_packages_and_the_panel_goes_on_offering_them(slicers_python, scan, open_panel):
    slicers_python.online = False
    panel = open_panel("CochlearMAR")
    panel.ui.anatomyBox.click()
    apply(panel)
    assert (panel.result.sides, panel.ui.installButton.visible) == (["left", "right"], True)
    panel.ui.installButton.click()
    assert "No matching distribution" in panel.ui.statusLabel.text
    vars(slicers_python).update(online=True, agrees=False)
    with pytest.raises(Refusal, match="were not installed"):
        panel.logic.report(scan, "unused")
    assert len(slicers_python.requirements) == 2
    slicers_python.agrees = True
    panel.ui.installButton.click()
    assert (panel.ui.installButton.visible, panel.ui.statusLabel.visible) == (False, False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agrees": False}, "was not installed"),
        ({"brings": {}}, "No space left on device"),
        ({"brings": {"torch": "2.2.2", "numpy": "1.26.4"}}, "restart Slicer"),
        ({"packages": {"torch": "1.13.1+cpu"}}, "1.13.1+cpu is older than 2.2"),
    ],
)
def test_the_panel_says_why_pytorch_is_not_ready(slicers_python, scan, open_panel, change, message):
    vars(slicers_python).update(change)
    panel = open_panel("CochlearMAR")
    apply(panel)
    assert message in panel.ui.statusLabel.text
    assert panel.ui.applyButton.enabled
    assert not panel.result


def test_a_missing_pytorch_extension_is_named(slicers_python, scan, open_panel):
    del sys.modules["PyTorchUtils"]
    panel = open_panel("HeadLocNet")
    apply(panel)
    assert "Extensions Manager" in panel.ui.statusLabel.text
    assert not slicers_python.questions
