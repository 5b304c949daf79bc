"""The options, refusals and progress bar that the commands share."""

# No postponed annotations here: Typer evaluates them, and Python 3.9 cannot evaluate `X | None`.
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Optional

import typer

from cochlearct.errors import Refusal
from cochlearct.progress import Progress


class Device(str, Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


ScanArgument = Annotated[
    Path, typer.Argument(metavar="SCAN", help="A NRRD, NIfTI or MetaImage file, or a DICOM folder or zip.")
]
FolderOption = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
DeviceOption = Annotated[Device, typer.Option(help="Where the networks run; auto takes CUDA if it works.")]
SeriesOption = Annotated[
    Optional[str], typer.Option(metavar="NAME", help="The DICOM series to read, instead of the best CT.")
]
LocatorOption = Annotated[Optional[Path], typer.Option(metavar="FILE", help="A locator instead of the shipped one.")]
PointsOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE", help="A .mrk.json with this ear's round_window, base and apex.")
]
GeneratorOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE", help="A generator instead of the shipped one.")
]
ContactModelOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE", help="A contact finder instead of the shipped one.")
]
CatalogueOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE", help="A JSON file of arrays to add to the catalogue.")
]
ArrayOption = Annotated[
    Optional[str], typer.Option(metavar="NAME", help="This ear's array or implant, such as FLEX28 or CI622.")
]
TableOption = Annotated[
    Optional[Path],
    typer.Option(metavar="FILE", help="This ear's current frequency table: a CSV of contact, low, high."),
]
DisabledOption = Annotated[
    Optional[list[str]], typer.Option(metavar="LIST", help="This ear's contacts that are off, such as 1,2,10-12.")
]
ContactsOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE", help="A .mrk.json of corrected contacts, tip first, or of the entry.")
]


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        typer.echo(str(refusal), err=True)
        raise typer.Exit(1) from None


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each step."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_interactive:
        log = lru_cache(maxsize=1)(lambda step: typer.echo(f"{step} ...", err=True))  # once for a run of equal steps
        yield lambda fraction, step: log(step)
        return
    columns = (
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda fraction, step: bar.update(task, completed=fraction, description=step)
