# ruff: noqa: E402
import importlib.util
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NAMES = ("HeadLocNet", "CochlearMAR")

if not (importlib.util.find_spec("slicer") or os.environ.get("CI")):
    pytest.skip("slicer-core is not installed", allow_module_level=True)

import slicer

from Testing.Slicer.standins import application

# The test files import the modules' packages, so Slicer has to be up before they are collected.
_folder = tempfile.TemporaryDirectory()
application.start(Path(_folder.name))
_installed = os.environ.get("COCHLEARCT_INSTALLED")  # set by the test of the installed layout
application.load_modules([Path(_installed or ROOT / name) / f"{name}.py" for name in NAMES])

from Testing.Slicer import phantoms


@pytest.fixture(autouse=True)
def _clean_scene(monkeypatch, capfd):
    """Qt and VTK only print their errors, and exceptions from slots and observers; here those fail the test."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: errors.append(error))
    slicer.mrmlScene.Clear()
    yield
    slicer.mrmlScene.Clear()
    if errors:
        raise errors[0]
    printed = capfd.readouterr().err
    assert not re.search(r"ERR\||WARN\||ERROR: In|Warning: In|Traceback", printed), printed


@pytest.fixture(scope="session", autouse=True)
def _quit():
    yield
    application.unwrap(slicer.app).aboutToQuit.emit()


@pytest.fixture(scope="session")
def phantom_atlas(tmp_path_factory):
    return phantoms.write_atlas(tmp_path_factory.mktemp("atlas") / "atlas.npz")


@pytest.fixture
def worker(monkeypatch, phantom_atlas, tmp_path):
    """Puts the phantom's atlas and networks in place, and gives every new Logic a worker inside this process."""
    with phantoms.library(monkeypatch, phantom_atlas):
        inline = phantoms.InlineWorker(tmp_path)
        monkeypatch.setattr("CochlearCTLib.logic.sharedWorker", lambda: inline)
        yield inline


@pytest.fixture
def scan(worker):
    return phantoms.add_scan()


@pytest.fixture
def open_panel():
    panels = []

    def open_one(name):
        panels.append(application.open_panel(name))
        return panels[-1]

    yield open_one
    for panel in panels:
        application.close_panel(panel)


@pytest.fixture
def save_and_load(tmp_path):
    def round_trip():
        assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
        slicer.mrmlScene.Clear()
        assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)

    return round_trip
