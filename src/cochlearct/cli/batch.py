"""The command that takes a cohort."""

# No postponed annotations here: Typer evaluates them, and Python 3.9 cannot evaluate `X | None`.
from enum import Enum
from pathlib import Path
from typing import Annotated, Optional

import typer

from cochlearct.cli.common import (
    CatalogueOption,
    ContactModelOption,
    Device,
    DeviceOption,
    FolderOption,
    GeneratorOption,
    LocatorOption,
    refusals,
    showing_progress,
)


class Stage(str, Enum):
    locate = "locate"
    restore = "restore"
    analyze = "analyze"


def batch(
    source: Annotated[
        Path, typer.Argument(metavar="FOLDER|CSV", help="An archive of scans, searched to any depth, or a case list.")
    ],
    output: FolderOption,
    stage: Annotated[Stage, typer.Option(help="How far to take each scan.")] = Stage.analyze,
    key: Annotated[
        Optional[Path], typer.Option(metavar="FILE", help="Where to keep the key to the source paths, if not in DIR.")
    ] = None,
    workers: Annotated[
        Optional[int], typer.Option(metavar="N", min=1, help="Scans at once; by default one a core, at most 4.")
    ] = None,
    scheduler: Annotated[
        Optional[str], typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, as tcp://host:8786.")
    ] = None,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="Give up on a scan after this long.")] = 1800,
    device: DeviceOption = Device.auto,
    model: GeneratorOption = None,
    locator_model: LocatorOption = None,
    contact_model: ContactModelOption = None,
    catalogue: CatalogueOption = None,
) -> None:
    """Analyse every scan of an archive or a case list into tables and a contact sheet. Run it again to resume."""
    from cochlearct.cohorts import pipeline

    with refusals(), showing_progress() as progress:
        cohort = pipeline.batch(
            source,
            output,
            stage=stage.value,
            key=key,
            workers=workers,
            scheduler=scheduler,
            timeout_s=timeout,
            device=device.value,
            model=model,
            locator_model=locator_model,
            contact_model=contact_model,
            catalogue=catalogue,
            progress=progress,
        )
    typer.echo("\n".join(cohort.summary()))
