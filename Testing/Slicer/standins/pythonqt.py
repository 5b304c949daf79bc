"""Slicer's `qt` module: PySide6 made as strict as PythonQt, so that code which passes here does not fail there."""

import enum
import inspect
import types

from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets

from Testing.Slicer.standins.widgets import CUSTOM_WIDGETS, Desktop

properties_used = set()
"""(C++ class, property) for every one that was read or set."""


def unwrap(value):
    return value._target if isinstance(value, Object) else value


def wrap(value):
    if isinstance(value, QtCore.QObject):
        return Object(value)
    if isinstance(value, QtWidgets.QTableWidgetItem):
        return _Item(value)
    if isinstance(value, enum.Enum):
        return value.value
    return tuple(map(wrap, value)) if isinstance(value, list) else value


def _call(function, arguments):
    """Enums are plain integers in PythonQt; `_Enum` carries the one that PySide wants back."""
    return wrap(function(*(a.member if isinstance(a, _Enum) else unwrap(a) for a in arguments)))


class _Enum(int):
    def __new__(cls, member):
        self = super().__new__(cls, member.value)
        self.member = member
        return self


def _slot(function, count):
    """Surplus arguments are dropped for functions and methods only."""
    if inspect.isfunction(function) or inspect.ismethod(function):
        parameters = inspect.signature(function).parameters.values()
        if not any(each.kind is each.VAR_POSITIONAL for each in parameters):
            count = min(count, len(parameters))
    return [lambda: function(), lambda a: function(wrap(a)), lambda a, b: function(wrap(a), wrap(b))][count]


class Object:
    """A QObject whose properties are attributes, which hide methods of the same name."""

    def __init__(self, target):
        self.__dict__["_target"] = target

    def _is_property(self, name):
        meta = self._target.metaObject()
        index = meta.indexOfProperty(name)
        if index >= 0:
            properties_used.add((meta.className(), name))
        return index >= 0

    def __getattr__(self, name):
        name = "objectName" if name == "name" else name
        if self._is_property(name):
            return wrap(self._target.property(name))
        member = getattr(self._target, name)
        if name.startswith("_") or not callable(member) or isinstance(member, QtCore.SignalInstance):
            raise AttributeError(f"{name}: not callable in PythonQt, or a signal that needs its full signature")
        return lambda *arguments: _call(member, arguments)

    def __setattr__(self, name, value):
        if not (self._is_property(name) and self._target.setProperty(name, unwrap(value))):
            raise AttributeError(f"{self.className()} has no property {name} that takes {value!r}")

    def __bool__(self):
        return not isinstance(self._target, QtWidgets.QLayout) or self._target.count() > 0

    def className(self):
        return self._target.metaObject().className()

    def connect(self, signature, function):
        known = signature in getattr(self._target, "SIGNALS", ())
        assert known or self._target.metaObject().indexOfSignal(signature) >= 0, f"no signal {signature}"
        name, _, arguments = signature[:-1].partition("(")
        getattr(self._target, name).connect(_slot(function, len(arguments.split(",")) if arguments else 0))
        return True


class _Item(Object):
    def _is_property(self, name):
        return False


class _Class:
    """Takes no keyword arguments, has no scoped enums, and cannot be subclassed."""

    def __init__(self, target):
        self._target = target

    def __call__(self, *arguments):
        made = _call(self._target, arguments)
        if self._target is QtUiTools.QUiLoader:
            for widget in CUSTOM_WIDGETS:
                unwrap(made).registerCustomWidget(widget)
        return made

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if isinstance(member, type):
            raise AttributeError(f"{name}: PythonQt has no scoped enums")
        return _Enum(member) if isinstance(member, enum.Enum) else lambda *arguments: _call(member, arguments)


def _find(name):
    if name in ("QFileDialog", "QDesktopServices"):
        return _Class(Desktop)
    for module in (QtCore, QtGui, QtWidgets, QtUiTools):
        if name.startswith("Q") and hasattr(module, name):
            return _Class(getattr(module, name))
    raise AttributeError(name)


qt = types.ModuleType("qt")
qt.__getattr__ = _find
