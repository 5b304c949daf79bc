"""Every Slicer and Qt name that the modules and the stand-ins use exists in each release from 5.8.1 on."""

import ast
import inspect
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import slicer
from PySide6 import QtCore

from Testing.Slicer.helpers import apply
from Testing.Slicer.standins import application, pythonqt, scripted, widgets

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = [ROOT / "HeadLocNet", ROOT / "CochlearMAR", ROOT / "src" / "CochlearCTLib"]
TREES = [ast.parse(path.read_text(), feature_version=(3, 9)) for folder in FOLDERS for path in folder.rglob("*.py")]
NODES = [node for tree in TREES for node in ast.walk(tree)]
ATTRIBUTES = [node for node in NODES if isinstance(node, ast.Attribute)]


class Release:
    def __init__(self, names, version):
        self.python = names["python"][version]
        self.classes = {**names["qt5"], **names["widgets"][version]}
        self.decorators = names["decorators"][version]

    def members(self, name, kinds=("properties", "signals", "slots", "invokables")):
        """Signatures and bare names, with those of the base classes."""
        found = set()
        while name:
            found.update(each for kind in kinds for each in self.classes[name].get(kind, ()))
            found.update(self.decorators.get(name, ()))
            name = self.classes[name]["base"]
        return found | {each.partition("(")[0] for each in found}


@pytest.fixture(scope="module")
def names(shared_data):
    return json.loads((shared_data.parent / "api-names.json").read_text())


@pytest.fixture(params=["5.8.1", "5.10.0", "5.12.3"])
def release(request, names):
    return Release(names, request.param)


def used_from(owner):
    return {node.attr for node in ATTRIBUTES if ast.unparse(node.value) == owner}


def public(kind):
    return {name for name in vars(kind) if not name.startswith("_")} - {"SIGNALS", "staticMetaObject"}


def bind(signature, call):
    """Raises TypeError unless a function with this signature takes the call's arguments."""
    scope = {}
    exec(f"def function{signature}: pass", scope)
    inspect.signature(scope["function"]).bind(*call.args, **{each.arg: each for each in call.keywords})


def test_no_vtk_class_or_method_is_newer_than_slicer_5_8(names):
    newer = names["newer_than_5_8"]
    too_new = {*newer["classes"], *(method for methods in newer["methods"].values() for method in methods)}
    texts = {node.value for node in NODES if isinstance(node, ast.Constant)}
    assert not ({node.attr for node in ATTRIBUTES} | texts) & too_new


def test_no_utility_is_taken_from_the_top_of_the_slicer_package():
    assert {name for name in used_from("slicer") if not name.startswith("vtk")} <= {"app", "mrmlScene", "util"}


def test_utilities_and_sample_data_are_called_as_each_release_declares_them(release):
    util = release.python["slicer.util"]
    assert used_from("slicer.util") <= {*util["functions"], *util["classes"]}
    declared = {
        "slicer.util": util["functions"],
        "SampleData.SampleDataLogic": release.python["SampleData"]["classes"]["SampleDataLogic"]["methods"],
    }
    for call in (node for node in NODES if isinstance(node, ast.Call)):
        owner, _, name = ast.unparse(call.func).rpartition(".")
        if owner in declared and name not in util["classes"]:
            bind(declared[owner][name], call)


def test_the_application_has_what_the_modules_ask_of_it(release):
    assert used_from("slicer.app") - {"connect"} <= release.members("qSlicerApplication")


def test_every_connected_signal_exists(release):
    calls = [node for node in NODES if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    signals = {node.value for node in calls if re.fullmatch(r"[a-z]\w+\([\w:*,]*\)", node.value)}
    assert len(signals) > 10
    signals -= set(widgets.qMRMLPlotView.SIGNALS)  # the list of names has no plot widgets
    assert signals <= {signal for each in release.classes.values() for signal in each["signals"]}


def test_every_property_in_the_ui_files_exists(release):
    forms = [ElementTree.parse(path) for folder in FOLDERS for path in folder.rglob("*.ui")]
    assert len(forms) == 3
    for form in forms:
        custom = {each.text for each in form.findall("customwidgets/customwidget/class")}
        for widget in form.iter("widget"):
            kind = widget.get("class")
            assert kind.startswith("Q") or kind in custom
            assert {each.get("name") for each in widget.findall("property")} <= release.members(kind, ["properties"])


def test_every_property_that_the_panels_touch_exists(release, scan, open_panel):
    for name in ("HeadLocNet", "CochlearMAR"):
        apply(open_panel(name))
    touched = {(kind, name) for kind, name in pythonqt.properties_used if name != "objectName"}
    assert ("QLabel", "text") in touched
    for kind, name in touched:
        assert name in release.members({"QHeaderView": "QAbstractItemView"}.get(kind, kind), ["properties"]), kind


def test_the_stand_ins_have_no_member_that_slicer_lacks(release):
    classes = [
        application.qSlicerApplication,
        application.qSlicerLayoutManager,
        application.qSlicerScriptedLoadableModule,
    ]
    static = {"setOverrideCursor", "restoreOverrideCursor"}  # Qt's own, called by slicer.util and not by us
    for kind in [*classes, *widgets.CUSTOM_WIDGETS]:
        members = release.members(kind.__name__)
        assert (public(kind) - static) | set(getattr(kind, "SIGNALS", ())) <= members, kind
        properties = {name for name in public(kind) if isinstance(vars(kind)[name], QtCore.Property)}
        assert properties <= release.members(kind.__name__, ["properties"])
    for name, declared in release.python["slicer.ScriptedLoadableModule"]["classes"].items():
        for method in public(getattr(scripted, name)):
            assert str(inspect.signature(getattr(getattr(scripted, name), method))) == declared["methods"][method]
    assert set(vars(slicer.i18n)) <= set(release.python["slicer.i18n"]["functions"])


@pytest.mark.parametrize(
    "code",
    [
        "qt.QLabel().text()",
        "qt.QLabel().anything = 1",
        "qt.QLabel(text='x')",
        "qt.Qt.CursorShape.WaitCursor",
        "qt.QProcess().finished.connect(print)",
        "qt.QCheckBox().connect('toggled(int)', print)",
        "slicer.vtkMRMLScalarVolumeNode().name",
        "slicer.vtkMRMLScalarVolumeNode().spacing",
    ],
)
def test_what_fails_in_slicer_5_8_fails_on_the_stand_ins(code):
    with pytest.raises((AttributeError, TypeError, AssertionError)):
        exec(code, {"qt": pythonqt.qt, "slicer": slicer})
