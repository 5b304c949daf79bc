"""Installing what Slicer lacks: PyTorch, and the two packages that make the report."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import invalidate_caches, metadata

import slicer
from packaging.version import Version
from slicer.i18n import tr as _

from cochlearct import Refusal

_OLDEST_TORCH = "2.2"  # the last release for Slicer on macOS
_OLDEST_FOR_REPORT = {"jinja2": "3.1", "matplotlib": "3.8"}
_SHOWN_LINES = 8


def _version(package: str) -> Version | None:
    """Read from the package's metadata, since importing torch would load it into Slicer for good."""
    try:
        return Version(metadata.version(package))
    except metadata.PackageNotFoundError:
        return None


def ensureTorch() -> None:
    version = _version("torch")
    if version is None:
        _installTorch()
    elif version < Version(_OLDEST_TORCH):
        text = _("PyTorch {version} is older than {oldest}; uninstall it in the PyTorch Utils module, and restart.")
        raise Refusal(text.format(version=version, oldest=_OLDEST_TORCH))


def _installTorch() -> None:
    try:
        from PyTorchUtils import PyTorchUtilsLogic
    except ImportError:
        raise Refusal(
            _("PyTorch is missing; add the PyTorch extension in the Extensions Manager, and restart.")
        ) from None
    question = _(
        "CochlearCT needs PyTorch, and for its report Jinja2 and Matplotlib. Download and install them now?\n\n"
        "This happens once, takes several minutes, and needs up to a few gigabytes. No scan leaves this computer."
    )
    if not slicer.util.confirmOkCancelDisplay(question):
        raise Refusal(_("PyTorch was not installed; run again when you are ready to install it."))
    numpyBefore = _version("numpy")
    with _runningPip("PyTorch"):
        PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=f">={_OLDEST_TORCH}")
    with suppress(RuntimeError):  # a run does not need them, and the panel goes on offering them
        _installForReport()
    if _version("numpy") != numpyBefore:
        raise Refusal(_("PyTorch is installed, with another NumPy; restart Slicer, and run again."))


def missingForReport() -> list[str]:
    """As requirements for pip."""
    return [
        f"{name}>={oldest}"
        for name, oldest in _OLDEST_FOR_REPORT.items()
        if (_version(name) or Version("0")) < Version(oldest)
    ]


def ensureReportPackages() -> None:
    question = _(
        "The report needs Jinja2 and Matplotlib. Download and install them now?\n\n"
        "This happens once, and takes about a minute. No scan leaves this computer."
    )
    if missingForReport() and not slicer.util.confirmOkCancelDisplay(question):
        raise Refusal(_("Jinja2 and Matplotlib were not installed; the report needs them, and nothing else does."))
    _installForReport()


def _installForReport() -> None:
    if missing := missingForReport():
        with _runningPip(_("Jinja2 and Matplotlib")):
            slicer.util.pip_install([*missing, f"numpy=={_version('numpy')}"])  # Slicer and torch are built on that one


@contextmanager
def _runningPip(what: str) -> Iterator[None]:
    output = io.StringIO()
    try:
        # pip's error is only printed; the exception holds just an exit status.
        with redirect_stdout(output), slicer.util.WaitCursor():
            yield
    except Exception as error:
        details = "\n".join([*output.getvalue().splitlines()[-_SHOWN_LINES:], str(error)])
        raise RuntimeError(_("{what} could not be installed:\n{details}").format(what=what, details=details)) from error
    finally:
        print(output.getvalue(), end="")
    invalidate_caches()
