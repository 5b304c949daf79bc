"""Start-up: the scene and its logics, `slicer.app`, and the loading of a module file."""

import ctypes
import gc
import importlib.util
import os
import shlex
import sys
import types
from pathlib import Path

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from Testing.Slicer.standins import scripted, widgets
from Testing.Slicer.standins.pythonqt import qt, unwrap, wrap


class qSlicerLayoutManager:
    """Slicer's real layout logic makes the view nodes; this gives each its slice logic and size, or camera."""

    def __init__(self, application_logic):
        self._application_logic = application_logic
        self._slice_logics, self._plots = vtk.vtkCollection(), {}
        application_logic.SetSliceLogics(self._slice_logics)
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    def layoutLogic(self):
        return self._logic

    def viewWidget(self, node):
        return self._plots.get(node.GetID())

    def mrmlSliceLogics(self):
        return self._slice_logics

    def setLayout(self, number):
        self._logic.GetLayoutNode().SetViewArrangement(number)
        for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            if not self._application_logic.GetSliceLogic(node):
                logic = slicer.vtkMRMLSliceLogic()
                logic.SetMRMLApplicationLogic(self._application_logic)
                logic.SetMRMLScene(slicer.mrmlScene)
                logic.SetSliceNode(node)
                logic.ResizeSliceNode(300, 240)
                self._slice_logics.AddItem(logic)
        for node in slicer.util.getNodesByClass("vtkMRMLViewNode"):
            if not slicer.vtkMRMLViewLogic.GetCameraNode(slicer.mrmlScene, node.GetLayoutName()):
                camera = slicer.vtkMRMLCameraNode()
                camera.SetLayoutName(node.GetLayoutName())
                slicer.mrmlScene.AddNode(camera)
        for node in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
            self._plots.setdefault(node.GetID(), wrap(widgets.qMRMLPlotWidget()))


class qSlicerApplication(QtCore.QObject):
    startupCompleted = QtCore.Signal()
    aboutToQuit = QtCore.Signal()
    applicationName = QtCore.Property(str, lambda self: "Slicer")
    temporaryPath = QtCore.Property(str, lambda self: self._temporary_path)

    def __init__(self, temporary_path, logic):
        super().__init__()
        self._temporary_path, self._logic, self._layouts = temporary_path, logic, qSlicerLayoutManager(logic)

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layouts

    def dicomDatabase(self):
        return types.SimpleNamespace(fileForInstance=lambda uid: dicom_files.get(uid, ""))

    def testingEnabled(self):
        return True

    def processEvents(self, *flags):
        QtWidgets.QApplication.processEvents(*flags)

    def setOverrideCursor(self, cursor):
        QtWidgets.QApplication.setOverrideCursor(cursor)

    def restoreOverrideCursor(self):
        QtWidgets.QApplication.restoreOverrideCursor()


class qSlicerScriptedLoadableModule:
    __slots__ = ("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "path", "title")


dicom_files = {}
"""The DICOM database: a path for each instance's UID."""
sample_sources = []
"""The keyword arguments of each call that registered a sample."""


def start(folder):
    """Call once, before any module is imported. `folder` takes temporary files and the PythonSlicer launcher."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    QtWidgets.QApplication([])
    _hide_pythonic_properties()
    slicer.modules, slicer.selfTests = types.SimpleNamespace(), {}
    (folder / "temporary").mkdir()
    slicer.app = wrap(qSlicerApplication(str(folder / "temporary"), _start_scene(folder)))
    slicer.ScriptedLoadableModule = scripted
    slicer.i18n = types.SimpleNamespace(tr=lambda text: text, translate=lambda context, text: text)
    samples = types.SimpleNamespace(registerCustomSampleDataSource=lambda **source: sample_sources.append(source))
    sys.modules.update({"qt": qt, "slicer.ScriptedLoadableModule": scripted, "slicer.i18n": slicer.i18n})
    sys.modules["SampleData"] = types.SimpleNamespace(SampleDataLogic=samples)
    # Like the real launcher, it stays the interpreter's parent, and killing it does not end the interpreter.
    launcher = folder / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} -E -s "$@"\nexit $?\n')
    launcher.chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def _start_scene(folder):
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.GetColorLogic().SetMRMLScene(scene)
    application.GetColorLogic().AddDefaultColorNodes()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    cache, files = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(folder / "cache"))
    files.SetCacheManager(cache)
    scene.SetDataIOManager(files)
    application.SetModuleLogic("Colors", application.GetColorLogic())
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _leave_hierarchy)
    logics = {
        "Volumes": slicer.vtkSlicerVolumesLogic(),
        "Markups": slicer.vtkSlicerMarkupsLogic(),
        "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic(),
    }
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))
    return application


@vtk.calldata_type(vtk.VTK_OBJECT)
def _leave_hierarchy(scene, event, node):
    """In Slicer this is done by the subject hierarchy's Qt layer."""
    hierarchy = None if scene.IsClosing() else scene.GetSubjectHierarchyNode()
    if hierarchy and (item := hierarchy.GetItemByDataNode(node)):
        hierarchy.RemoveItem(item, False, False)


def _hide_pythonic_properties():
    """Spellings such as `node.name` came after the VTK of Slicer 5.8."""
    for kind in [each for name, each in vars(slicer).items() if name.startswith("vtkMRML") and isinstance(each, type)]:
        members = gc.get_referents(kind.__dict__)[0]  # the only way into a C type's dictionary
        for name, member in list(members.items()):
            if isinstance(member, types.GetSetDescriptorType) and not name.startswith("_"):
                del members[name]
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def load_modules(files):
    """Each module's folder joins the path, its file runs, and then start-up completes."""
    sys.path.extend(str(Path(file).parent) for file in files)
    for file in files:
        name = Path(file).stem
        spec = importlib.util.spec_from_file_location(name, file)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        parent = qSlicerScriptedLoadableModule()
        parent.path = str(file)
        setattr(slicer.modules, name.lower(), parent)
        getattr(module, name)(parent)
    unwrap(slicer.app).startupCompleted.emit()


def open_panel(name):
    parent = qt.QWidget()
    qt.QVBoxLayout(parent)
    panel = getattr(sys.modules[name], f"{name}Widget")(parent)
    panel.setup()
    parent.show()
    return panel


def close_panel(panel):
    panel.cleanup()
    panel.parent.deleteLater()
    QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)
