"""The extension as a clone, as an installed package, and as the extension index sees it."""

import ast
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import slicer

ROOT = Path(__file__).resolve().parents[2]
NAMES = ("HeadLocNet", "CochlearMAR")
SETTINGS = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text()))


def files_under(folder, base):
    return [path.relative_to(base) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]


def run(*command, **environment):
    done = subprocess.run(command, cwd=ROOT, env={**os.environ, **environment}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("installed ö")
    run("cmake", "-S", ROOT, "-B", build, f"-DSlicer_DIR={Path(__file__).parent}")
    run("cmake", "--install", build, "--prefix", prefix, "--component", "RuntimeLibraries")
    return prefix / "qt-scripted-modules"


def test_every_file_is_installed_and_no_two_collide(installed):
    modules = [
        path for name in NAMES for path in files_under(ROOT / name, ROOT / name) if path.name != "CMakeLists.txt"
    ]
    packages = [
        path for name in ("cochlearct", "CochlearCTLib") for path in files_under(ROOT / "src" / name, ROOT / "src")
    ]
    assert sorted(files_under(installed, installed)) == sorted(modules + packages)


def test_the_self_tests_and_panels_pass_from_the_installed_layout(installed):
    tests = Path(__file__).with_name("test_end_to_end.py")
    where = {"COCHLEARCT_INSTALLED": str(installed), "PYTHONPATH": str(installed)}
    report = run(sys.executable, "-m", "pytest", "-q", tests, "-k", "sample", **where)
    assert "passed" in report
    assert "skipped" not in report


@pytest.mark.parametrize("name", NAMES)
def test_a_dropped_clone_offers_the_module_and_finds_its_packages(name, monkeypatch):
    entry = ROOT / name / f"{name}.py"
    assert list(entry.parent.glob("*.py")) == [entry]
    bases = {node.name: node.bases for node in ast.parse(entry.read_text()).body if isinstance(node, ast.ClassDef)}
    assert [base.id for base in bases[name]] == ["ScriptedLoadableModule"]
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder != str(ROOT / "src")])
    assert {f"{name}{part}" for part in ("Widget", "Logic", "Test")} <= set(runpy.run_path(str(entry)))
    assert str(ROOT / "src") in sys.path


@pytest.mark.parametrize("name", NAMES)
def test_the_module_has_an_icon_help_and_acknowledgements(name):
    module = getattr(slicer.modules, name.lower())
    assert (ROOT / name / "Resources" / "Icons" / f"{name}.svg").is_file()
    assert "not a medical device" in module.helpText
    assert "Medical Image Analysis" in module.acknowledgementText
    assert "PyTorchUtils" not in module.dependencies  # the module must load without it, to say that it is missing


def test_the_catalog_entry_agrees_with_the_build():
    entry = json.loads((ROOT / "CochlearCT.json").read_text())
    assert "project(CochlearCT)" in (ROOT / "CMakeLists.txt").read_text()
    assert entry["scm_url"] == f"{SETTINGS['HOMEPAGE']}.git"
    assert SETTINGS["HOMEPAGE"].endswith("/SlicerCochlearCT")
    assert entry["build_dependencies"] == SETTINGS["DEPENDS"].split()
    assert [entry["category"]] == slicer.modules.headlocnet.categories
    for url in [SETTINGS["ICONURL"], *SETTINGS["SCREENSHOTURLS"].split()]:
        assert (ROOT / url.partition(f"/{entry['scm_revision']}/")[2]).is_file()
