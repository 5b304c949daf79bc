"""The `cochlearct` command. Anything slow to import is imported by the command that needs it."""

# No postponed annotations here: Typer evaluates them, and Python 3.9 cannot evaluate `X | None`.
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Optional

import typer

import cochlearct
from cochlearct.errors import Refusal
from cochlearct.progress import Progress, part

_READING_SHARE = 0.2

app = typer.Typer(
    help="Find the inner ears in a head CT and remove a cochlear implant's metal artifact.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they can show local variables, and so DICOM headers
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cochlearct {cochlearct.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def locate(
    scan: ScanArgument,
    output: FolderOption,
    device: DeviceOption = Device.auto,
    model: LocatorOption = None,
    series: SeriesOption = None,
) -> None:
    """Find the inner ears, seven landmarks on each, and each ear's transform to the atlas."""
    _run("locate", scan, output, series, device=device.value, model=model)


@app.command()
def restore(
    scan: ScanArgument,
    output: FolderOption,
    device: DeviceOption = Device.auto,
    model: GeneratorOption = None,
    locator_model: LocatorOption = None,
    series: SeriesOption = None,
) -> None:
    """Locate the ears, and make a synthetic Pre-CT of each one that holds an implant."""
    _run("restore", scan, output, series, device=device.value, model=model, locator_model=locator_model)


@app.command()
def analyze(
    scan: ScanArgument,
    output: FolderOption,
    pre: Annotated[
        Optional[Path], typer.Option(metavar="SCAN", help="The same patient's CT from before the implant.")
    ] = None,
    left_points: PointsOption = None,
    right_points: PointsOption = None,
    hold_points: Annotated[
        bool, typer.Option("--hold-points", help="Make the fit pass through the points, not just start from them.")
    ] = False,
    device: DeviceOption = Device.auto,
    model: GeneratorOption = None,
    locator_model: LocatorOption = None,
    series: SeriesOption = None,
) -> None:
    """Locate and restore, then segment and measure each cochlea."""
    from cochlearct.reading.points import read_points
    from cochlearct.writing import check_inputs

    files = {side: file for side, file in (("left", left_points), ("right", right_points)) if file}
    with _refusals():
        if hold_points and not files:
            raise Refusal("--hold-points needs points to hold; give --left-points or --right-points.")
        check_inputs(output.expanduser(), [file.expanduser() for file in files.values()])
        points = {side: read_points(file, hold=hold_points) for side, file in files.items()}
    options = {"device": device.value, "model": model, "locator_model": locator_model}
    _run("analyze", scan, output, series, pre=pre, points=points, **options)


@app.command()
def sample(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .nrrd file to write.")],
) -> None:
    """Write the sample scan: a group-mean head with a simulated implant in the right ear."""
    output = output.expanduser()
    with _refusals():
        if output.suffix.lower() != ".nrrd":
            raise Refusal("The sample is a NRRD file; end the file's name with .nrrd.")
        content = cochlearct.SAMPLE_SCAN.read_bytes()
        try:
            if output.exists() and output.read_bytes() != content:
                raise Refusal(f"{output} already exists and would be lost; choose another name.")
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(content)
        except OSError as error:
            raise Refusal(
                f"The sample cannot be written to {output} ({error.strerror}); choose another place."
            ) from None
    typer.echo(f"Wrote the sample scan to {output}")


def _run(stage: str, scan: Path, folder: Path, series: Optional[str], **options: Any) -> None:
    from cochlearct.reading import read_with_notes
    from cochlearct.writing import check_folder, save
    from cochlearct.writing.summary import summary

    scan, folder = scan.expanduser(), folder.expanduser()
    with _refusals():
        check_folder(folder)
        with _disowning_earlier_results(folder, scan), _progress() as progress:
            volume, notes = read_with_notes(scan, series=series, progress=part(progress, 0, _READING_SHARE))
            progress(_READING_SHARE, "Loading PyTorch")
            result = getattr(cochlearct, stage)(volume, **options, progress=part(progress, _READING_SHARE, 1))
        result = replace(result, notes=(*notes, *result.notes))
        path = save(result, folder)
    typer.echo("\n".join([*summary(result), f"Wrote {path}"]))


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        typer.echo(str(refusal), err=True)
        raise typer.Exit(1) from None


@contextmanager
def _disowning_earlier_results(folder: Path, scan: Path) -> Iterator[None]:
    from cochlearct.writing import set_aside

    try:
        yield
    except Refusal:
        if moved_to := set_aside(folder, scan=scan):
            typer.echo(f"Moved an earlier run's results to {moved_to}", err=True)
        raise


@contextmanager
def _progress() -> Iterator[Progress]:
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


def main() -> None:
    app(prog_name="cochlearct")
