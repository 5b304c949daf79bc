"""Installing PyTorch on first use. Slicer already ships every other package that the library needs."""

from __future__ import annotations

import io
from contextlib import redirect_stdout
from importlib import invalidate_caches, metadata

import slicer
from packaging.version import Version
from slicer.i18n import tr as _

from cochlearct import Refusal

_OLDEST_TORCH = "2.2"  # the last release for Slicer on macOS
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
        _install()
    elif version < Version(_OLDEST_TORCH):
        text = _("PyTorch {version} is older than {oldest}; uninstall it in the PyTorch Utils module, and restart.")
        raise Refusal(text.format(version=version, oldest=_OLDEST_TORCH))


def _install() -> None:
    try:
        from PyTorchUtils import PyTorchUtilsLogic
    except ImportError:
        raise Refusal(
            _("PyTorch is missing; add the PyTorch extension in the Extensions Manager, and restart.")
        ) from None
    question = _(
        "CochlearCT needs PyTorch. Download and install it now?\n\n"
        "This happens once, takes several minutes, and needs up to a few gigabytes. No scan leaves this computer."
    )
    if not slicer.util.confirmOkCancelDisplay(question):
        raise Refusal(_("PyTorch was not installed; run again when you are ready to install it."))
    numpyBefore, output = _version("numpy"), io.StringIO()
    try:
        # pip's error is only printed; the exception holds just an exit status.
        with redirect_stdout(output), slicer.util.WaitCursor():
            PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=f">={_OLDEST_TORCH}")
    except Exception as error:
        details = "\n".join([*output.getvalue().splitlines()[-_SHOWN_LINES:], str(error)])
        raise RuntimeError(_("PyTorch could not be installed:\n{details}").format(details=details)) from error
    finally:
        print(output.getvalue(), end="")
    invalidate_caches()
    if _version("numpy") != numpyBefore:
        raise Refusal(_("PyTorch is installed, with another NumPy; restart Slicer, and run again."))
