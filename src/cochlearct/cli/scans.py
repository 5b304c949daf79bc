"""The commands that take one scan."""

# No postponed annotations here: Typer evaluates them, and Python 3.9 cannot evaluate `X | None`.
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Optional

import typer

import cochlearct
from cochlearct.cli.common import (
    Device,
    DeviceOption,
    FolderOption,
    GeneratorOption,
    LocatorOption,
    PointsOption,
    ScanArgument,
    SeriesOption,
    refusals,
    showing_progress,
)
from cochlearct.errors import Refusal
from cochlearct.progress import part

_READING_SHARE = 0.2


def locate(
    scan: ScanArgument,
    output: FolderOption,
    device: DeviceOption = Device.auto,
    model: LocatorOption = None,
    series: SeriesOption = None,
) -> None:
    """Find the inner ears, seven landmarks on each, and each ear's transform to the atlas."""
    _run("locate", scan, output, series, device=device.value, model=model)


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
    with refusals():
        if hold_points and not files:
            raise Refusal("--hold-points needs points to hold; give --left-points or --right-points.")
        check_inputs(output.expanduser(), [file.expanduser() for file in files.values()])
        points = {side: read_points(file, hold=hold_points) for side, file in files.items()}
    options = {"device": device.value, "model": model, "locator_model": locator_model}
    _run("analyze", scan, output, series, pre=pre, points=points, **options)


def sample(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .nrrd file to write.")],
) -> None:
    """Write the sample scan: a group-mean head with a simulated implant in the right ear."""
    output = output.expanduser()
    with refusals():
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
    with refusals():
        check_folder(folder)
        with _disowning_earlier_results(folder, scan), showing_progress() as progress:
            volume, notes = read_with_notes(scan, series=series, progress=part(progress, 0, _READING_SHARE))
            progress(_READING_SHARE, "Loading PyTorch")
            result = getattr(cochlearct, stage)(volume, **options, progress=part(progress, _READING_SHARE, 1))
        result = replace(result, notes=(*notes, *result.notes))
        path = save(result, folder)
    typer.echo("\n".join([*summary(result), f"Wrote {path}"]))


@contextmanager
def _disowning_earlier_results(folder: Path, scan: Path) -> Iterator[None]:
    from cochlearct.writing import set_aside

    try:
        yield
    except Refusal:
        if moved_to := set_aside(folder, scan=scan):
            typer.echo(f"Moved an earlier run's results to {moved_to}", err=True)
        raise
