"""The CTK and Slicer widgets that the panels use. A test checks their public members against Slicer's own."""

import slicer
from PySide6 import QtCore, QtWidgets


def _stored(kind, name, default):
    return QtCore.Property(
        kind,
        lambda self: vars(self).get(f"_{name}", default),
        lambda self, value: vars(self).update({f"_{name}": value}),
    )


def _fill(parent, *children):
    layout = QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)


class qMRMLWidget(QtWidgets.QWidget):
    pass


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    def _collapse(self, collapsed):
        self._collapsed = collapsed
        self.setMaximumHeight(24 if collapsed else 16777215)
        self._retitle(self.text)

    def _retitle(self, text):
        self._text = text
        self.setTitle(f"{'▸' if self.collapsed else '▾'} {text}")

    text = QtCore.Property(str, lambda self: vars(self).get("_text", ""), _retitle)
    collapsed = QtCore.Property(bool, lambda self: vars(self).get("_collapsed", False), _collapse)


class ctkPathLineEdit(QtWidgets.QWidget):
    SIGNALS = ("currentPathChanged(QString)",)
    currentPathChanged = QtCore.Signal(str)
    currentPath = QtCore.Property(str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit = QtWidgets.QLineEdit()
        self._edit.textChanged.connect(self.currentPathChanged)
        _fill(self, self._edit, QtWidgets.QToolButton(text="..."))

    def setCurrentPath(self, path):
        self._edit.setText(path)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """As in Slicer, one without a None entry picks a node by itself, even while a scene is loading."""

    SIGNALS = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = QtCore.Signal(object)
    currentNodeID = QtCore.Property(str, lambda self: self._box.currentData() or "")
    nodeTypes = _stored("QStringList", "nodeTypes", [])
    showChildNodeTypes = _stored(bool, "showChildNodeTypes", True)
    noneEnabled = _stored(bool, "noneEnabled", False)
    noneDisplay = _stored(str, "noneDisplay", "None")
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box = QtWidgets.QComboBox()
        self._box.currentIndexChanged.connect(lambda: self.currentNodeChanged.emit(self.currentNode()))
        _fill(self, self._box)

    def setMRMLScene(self, scene):
        if self.noneEnabled:
            self._box.addItem(self.noneDisplay)
        tags = [scene.AddObserver(event, self._update) for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent)]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self._update()

    def currentNode(self):
        return slicer.mrmlScene.GetNodeByID(self.currentNodeID) if self.currentNodeID else None

    def setCurrentNode(self, node):
        self._box.setCurrentIndex(self._box.findData(node.GetID()) if node else 0 if self.noneEnabled else -1)

    def _update(self, *event):
        nodes = {
            node.GetID(): node
            for kind in self.nodeTypes
            for node in slicer.util.getNodesByClass(kind)
            if self.showChildNodeTypes or node.GetClassName() == kind
        }
        for index in reversed(range(self.noneEnabled, self._box.count())):
            if self._box.itemData(index) not in nodes:
                self._box.removeItem(index)
        for key, node in nodes.items():
            if self._box.findData(key) < 0:
                self._box.addItem(node.GetName(), key)


class qMRMLPlotView(QtCore.QObject):
    """Draws nothing. Its signal is the one in Slicer's developer guide, under Plots."""

    SIGNALS = ("dataSelected(vtkStringArray*,vtkCollection*)",)
    dataSelected = QtCore.Signal(object, object)


class qMRMLPlotWidget(QtCore.QObject):
    def __init__(self):
        super().__init__()
        self._view = qMRMLPlotView(self)

    def plotView(self):
        return self._view


class Desktop:
    """In place of `QFileDialog` and `QDesktopServices`. PythonQt's dialogs return the path alone."""

    answers, opened = [], []

    @classmethod
    def getOpenFileName(cls, parent, caption, folder, filters):
        return str(cls.answers.pop(0))

    @classmethod
    def getExistingDirectory(cls, parent, caption):
        return str(cls.answers.pop(0))

    @classmethod
    def openUrl(cls, url):
        cls.opened.append(url.toLocalFile())


CUSTOM_WIDGETS = (qMRMLWidget, ctkCollapsibleButton, ctkPathLineEdit, qMRMLNodeComboBox)
