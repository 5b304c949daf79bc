"""Find the inner ears in a head CT, remove a cochlear implant's metal artifact, and place its contacts.

Example:
    >>> import cochlearct
    >>> cochlearct.locate(cochlearct.SAMPLE_SCAN).content
    'both'
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cochlearct.errors import Refusal

if TYPE_CHECKING:
    from cochlearct.anatomy.pipeline import analyze
    from cochlearct.anatomy.result import Points
    from cochlearct.cohorts.pipeline import batch
    from cochlearct.locating.pipeline import locate
    from cochlearct.reading import read
    from cochlearct.restoring.pipeline import restore
    from cochlearct.volume import Volume
    from cochlearct.writing.export import export_dicom

__version__ = "0.1.0"
__all__ = [
    "SAMPLE_SCAN",
    "Points",
    "Refusal",
    "Volume",
    "analyze",
    "batch",
    "export_dicom",
    "locate",
    "read",
    "restore",
]

DATA = Path(__file__).parent / "data"
SAMPLE_SCAN = DATA / "sample.nrrd"

# Loaded on first use: Slicer's own process and `--help` must not import torch.
_HOMES = {
    "Volume": "volume",
    "read": "reading",
    "locate": "locating.pipeline",
    "restore": "restoring.pipeline",
    "analyze": "anatomy.pipeline",
    "Points": "anatomy.result",
    "batch": "cohorts.pipeline",
    "export_dicom": "writing.export",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cochlearct' has no attribute {name!r}")
    return getattr(import_module(f"cochlearct.{_HOMES[name]}"), name)
