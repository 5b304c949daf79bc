"""The commands that take one scan."""

# No postponed annotations here: Typer evaluates them, and Python 3.9 cannot evaluate `X | None`.
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Optional

import typer

import cochlearct
from cochlearct.cli.common import (
    ArrayOption,
    CatalogueOption,
    ContactModelOption,
    ContactsOption,
    Device,
    DeviceOption,
    DisabledOption,
    FolderOption,
    GeneratorOption,
    LocatorOption,
    PointsOption,
    ScanArgument,
    SeriesOption,
    TableOption,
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
    label: Annotated[
        str, typer.Option("--label", "--case", metavar="TEXT", help="The case label for every page of the report.")
    ] = "",
    left_array: ArrayOption = None,
    right_array: ArrayOption = None,
    left_table: TableOption = None,
    right_table: TableOption = None,
    left_disabled: DisabledOption = None,
    right_disabled: DisabledOption = None,
    left_contacts: ContactsOption = None,
    right_contacts: ContactsOption = None,
    catalogue: CatalogueOption = None,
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
    contact_model: ContactModelOption = None,
    series: SeriesOption = None,
) -> None:
    """Locate and restore, measure each cochlea and its contacts, and write report.html."""
    from cochlearct.electrodes.catalogue import load_catalogue
    from cochlearct.electrodes.given import by_side
    from cochlearct.reading.frequency_table import parse_numbers, read_table
    from cochlearct.reading.points import read_contacts, read_points
    from cochlearct.report.label import checked_label
    from cochlearct.writing import check_inputs

    with refusals():
        if hold_points and not (left_points or right_points):
            raise Refusal("--hold-points needs points to hold; give --left-points or --right-points.")
        files = (left_points, right_points, left_table, right_table, left_contacts, right_contacts, catalogue)
        check_inputs(output.expanduser(), [file.expanduser() for file in files if file])
        points = _each_side(lambda file: read_points(file, hold=hold_points), left_points, right_points)
        corrected = _each_side(read_contacts, left_contacts, right_contacts)
        implants: dict[str, Any] = {
            "catalogue": load_catalogue(catalogue),
            "arrays": _each_side(str, left_array, right_array),
            "tables": _each_side(read_table, left_table, right_table),
            "disabled": _each_side(lambda lists: parse_numbers(",".join(lists)), left_disabled, right_disabled),
            "contacts": {side: contacts for side, (contacts, _) in corrected.items()},
            "entries": {side: entry for side, (_, entry) in corrected.items()},
        }
        by_side(**implants)  # refuse a mistake before the scan is read
        label = checked_label(label)
    options = {"device": device.value, "model": model, "locator_model": locator_model, "contact_model": contact_model}
    _run("analyze", scan, output, series, label, pre=pre, points=points, **implants, **options)


def _each_side(read: Callable[[Any], Any], left: Any, right: Any) -> dict[str, Any]:
    return {side: read(value) for side, value in (("left", left), ("right", right)) if value}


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


def _run(stage: str, scan: Path, folder: Path, series: Optional[str], label: str = "", **options: Any) -> None:
    from cochlearct.reading import read_with_notes
    from cochlearct.writing import check_folder, names, save
    from cochlearct.writing.summary import summary

    scan, folder = scan.expanduser(), folder.expanduser()
    with refusals():
        check_folder(folder)
        with _disowning_earlier_results(folder, scan), showing_progress() as progress:
            volume, notes = read_with_notes(scan, series=series, progress=part(progress, 0, _READING_SHARE))
            progress(_READING_SHARE, "Loading PyTorch")
            result = getattr(cochlearct, stage)(volume, **options, progress=part(progress, _READING_SHARE, 1))
        result = replace(result, notes=(*notes, *result.notes))
        path = save(result, folder, label=label)
    report = f" and {path.with_name(names.REPORT)}" if stage == "analyze" else ""
    typer.echo("\n".join([*summary(result), f"Wrote {path}{report}"]))


@contextmanager
def _disowning_earlier_results(folder: Path, scan: Path) -> Iterator[None]:
    from cochlearct.writing import set_aside

    try:
        yield
    except Refusal:
        if moved_to := set_aside(folder, scan=scan):
            typer.echo(f"Moved an earlier run's results to {moved_to}", err=True)
        raise
