"""From a DICOM scan to its synthetic Pre-CTs as DICOM. No other output keeps the patient's identity."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pydicom

import cochlearct
from cochlearct.errors import Refusal
from cochlearct.landmarks import SIDES
from cochlearct.progress import Progress, part, silent
from cochlearct.reading import is_volume_file, read_with_notes
from cochlearct.reading.dicom import chosen_stack
from cochlearct.reading.dicom.files import File, files_of, quiet_pydicom
from cochlearct.volume import Volume
from cochlearct.writing.dicom import write_series
from cochlearct.writing.staging import check_writable, staging_in

SERIES = "{side}-pre-ct-dicom"


@dataclass(frozen=True)
class Export:
    series: dict[str, Path]
    """The folder of each implanted ear's slices, by side."""
    notes: tuple[str, ...]


def export_dicom(
    scan: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    series: str | int | None = None,
    device: str = "auto",
    model: str | Path | None = None,
    locator_model: str | Path | None = None,
    progress: Progress = silent,
) -> Export:
    """Restore a DICOM scan, and save each synthetic Pre-CT as a new series in its study and frame of reference.

    Example:
        >>> cochlearct.export_dicom("dicom/", "for-pacs").series  # doctest: +SKIP
        {'right': PosixPath('for-pacs/right-pre-ct-dicom')}
    """
    if not isinstance(scan, (str, os.PathLike)) or (is_volume_file(Path(scan)) and not os.path.isdir(scan)):
        raise Refusal("Only DICOM has a study for the export to join; give the path of the scan's original DICOM.")
    folder = Path(folder).expanduser()
    check_writable(folder)
    _check_unused(folder)
    volume, notes = read_with_notes(scan, series=series, progress=part(progress, 0, 0.3))
    with files_of(Path(scan).expanduser()) as files:
        source = source_header(files, series)
    progress(0.3, "Loading PyTorch")
    restoration = cochlearct.restore(
        volume, device=device, model=model, locator_model=locator_model, progress=part(progress, 0.3, 0.9)
    )
    made = {side: ear.pre_ct for side, ear in restoration.ears.items() if ear.pre_ct}
    lacking = [f"{side} ear: {ear.withheld}" for side, ear in restoration.ears.items() if not ear.pre_ct]
    if not made:
        why = "; ".join(each.rstrip(".") for each in lacking) or "no inner ear was found"
        raise Refusal(f"There is no synthetic Pre-CT to export ({why}); give a CT of an implanted ear.")
    progress(0.9, "Writing the DICOM files")
    written = write_export(made, source, folder, model=restoration.model)
    notes += (*restoration.notes, *(f"Nothing was exported for the {each}" for each in lacking))
    if not source.get("FrameOfReferenceUID"):
        notes += ("The scan has no frame of reference, so a viewer will not link the export's slices to it.",)
    return Export(written, notes)


def write_export(made: Mapping[str, Volume], source: pydicom.Dataset, folder: Path, *, model: str) -> dict[str, Path]:
    """Write synthetic Pre-CTs, given by side, and return each series' folder."""
    written = {side: folder / SERIES.format(side=side) for side in made}
    with staging_in(folder) as staging:
        _check_unused(folder)
        for side, pre_ct in made.items():
            write_series(pre_ct, source, staging / side, side=side, model=model)
        for side, path in written.items():
            (staging / side).rename(path)
    return written


def _check_unused(folder: Path) -> None:
    """An earlier export may be another patient's, or already in a PACS, so it is neither replaced nor added to."""
    if any(os.path.lexists(folder / SERIES.format(side=side)) for side in SIDES):
        raise Refusal(f"{folder} already holds an export; delete that, or choose another folder.")


def source_header(files: list[File], series: str | int | None) -> pydicom.Dataset:
    """The header of one of the very slices that are read."""
    with quiet_pydicom():
        stack, _ = chosen_stack(files, None if series is None else str(series), silent)
        with stack.first.file.open() as stream:
            header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        if not header.get("StudyInstanceUID"):
            raise Refusal("The scan has no Study Instance UID for the export to share; give the original DICOM.")
    return header
