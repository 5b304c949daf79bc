"""Any scan that a user may give, as a `Volume`."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Union

from cochlearct.reading.limits import checked
from cochlearct.volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

Scan = Union[str, PathLike[str], "sitk.Image", Volume]


def read(scan: Scan, *, series: str | int | None = None) -> Volume:
    """Read a volume file, or check an image that is already in memory."""
    if isinstance(scan, Volume):
        return checked(scan)
    import SimpleITK as sitk

    from cochlearct.itk import from_sitk

    if isinstance(scan, sitk.Image):
        return checked(from_sitk(scan))
    return checked(from_sitk(sitk.ReadImage(str(scan)), copy=False))
