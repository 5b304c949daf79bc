"""The command that writes DICOM."""

# No postponed annotations here: Typer evaluates them.
from pathlib import Path
from typing import Annotated

import typer

from cochlearct.cli.common import (
    Device,
    DeviceOption,
    FolderOption,
    GeneratorOption,
    LocatorOption,
    SeriesOption,
    refusals,
    showing_progress,
)


def export(
    scan: Annotated[Path, typer.Argument(metavar="SCAN", help="A DICOM folder, zip, DICOMDIR or multi-frame file.")],
    output: FolderOption,
    device: DeviceOption = Device.auto,
    model: GeneratorOption = None,
    locator_model: LocatorOption = None,
    series: SeriesOption = None,
) -> None:
    """Save each synthetic Pre-CT as a DICOM series in the scan's study. This output alone names the patient."""
    from cochlearct.writing.export import export_dicom

    with refusals(), showing_progress() as progress:
        exported = export_dicom(
            scan,
            output,
            series=series,
            device=device.value,
            model=model,
            locator_model=locator_model,
            progress=progress,
        )
    for side, folder in exported.series.items():
        typer.echo(f"Wrote the {side} ear's synthetic Pre-CT to {folder}: an estimate, not a scan.")
    for note in (*exported.notes, "These files carry the patient's identity."):
        typer.echo(f"Note: {note}")
