"""A volume as an NRRD file, the one common format that keeps sheared axes and our mark in every reader."""

from __future__ import annotations

from os import PathLike

from cochlearct.volume import Volume


def write_volume(volume: Volume, path: str | PathLike[str]) -> None:
    """Write a compressed NRRD file. The header of a synthetic volume says `synthetic:=true`."""
    import SimpleITK as sitk

    from cochlearct.itk import to_sitk

    sitk.WriteImage(to_sitk(volume), str(path), useCompression=True)
