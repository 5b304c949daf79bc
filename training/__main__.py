"""`python -m training`: prepare data, train, build the atlas and the shape model, evaluate and time."""

import logging
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import torch
import typer

import cochlearct
from cochlearct.networks.devices import choose_device
from training.workspace import Workspace, read_recipe

app = typer.Typer(
    help="Reproduce and measure CochlearCT's models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Work = Annotated[Path, typer.Option(help="The working folder, for prepared data, simulated pairs and checkpoints.")]
Scans = Annotated[Path, typer.Option(exists=True, file_okay=False, help="The public scans: train/, check/ and dicom/.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
ModelFile = Annotated[Path | None, typer.Option(help="A model file instead of the shipped one.")]
WORK, SCANS = Path("../cochlearct-work"), Path("../shared/data")


class Stage(StrEnum):
    locating = "locating"
    restoring = "restoring"
    anatomy = "anatomy"


class Split(StrEnum):
    validation = "validation"
    check = "check"


def _workspace(work: Path, scans: Path, device: str = "cpu") -> Workspace:
    """Prepares the data on first use; after that the scans themselves are not needed for training."""
    workspace = Workspace(work, choose_device(device))
    if not workspace.is_prepared:
        from training.data.prepared import prepare

        if not (scans / "train").is_dir():
            raise cochlearct.Refusal(f"There are no scans in {scans}; give the folder that holds train/ with --scans.")
        prepare(scans, work / "prepared")
    return workspace


@app.command()
def prepare(work: Work = WORK, scans: Scans = SCANS) -> None:
    """Turn the scans into arrays. The other commands do this when they have to."""
    _workspace(work, scans)


@app.command()
def train(
    recipe: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A .toml file; see training/recipes.")],
    output: Output,
    work: Work = WORK,
    scans: Path = SCANS,
    device: Device = "auto",
) -> None:
    """Train a recipe, or carry on where it stopped, and write its model file."""
    output.parent.mkdir(parents=True, exist_ok=True)
    _workspace(work, scans, device).train(read_recipe(recipe), output)


@app.command()
def atlas(output: Output = cochlearct.DATA, work: Work = WORK, scans: Path = SCANS) -> None:
    """Write atlas.npz, sample.nrrd and shape-model.npz into a folder."""
    from cochlearct.atlas import load_atlas
    from cochlearct.writing import write_volume
    from training.atlas import build_atlas, sample_scan
    from training.shape_model import build_shape_model, save_shape_model

    data = _workspace(work, scans).data
    build_atlas(data, output / "atlas.npz")
    write_volume(sample_scan(data, load_atlas(output / "atlas.npz")), output / "sample.nrrd")
    save_shape_model(build_shape_model(data, data.labyrinths), output / "shape-model.npz")


@app.command()
def evaluate(
    stages: Annotated[list[Stage] | None, typer.Argument(help="All of them by default.")] = None,
    split: Annotated[
        Split, typer.Option(help="Choose settings on validation; keep check for final figures.")
    ] = Split.check,
    share: Annotated[float, typer.Option(min=0, help="Of the usual number of cases.")] = 1.0,
    locator: ModelFile = None,
    restorer: ModelFile = None,
    work: Work = WORK,
    scans: Scans = SCANS,
    device: Device = "auto",
) -> None:
    """Print the tables of docs/accuracy.md."""
    from training.evaluation.setting import Setting

    setting = Setting(_workspace(work, scans).split(split), scans, locator, restorer, device, share)
    for stage in stages or Stage:
        for text in import_module(f"training.evaluation.{stage}").evaluate(setting):
            typer.echo(text)


@app.command()
def picture(output: Output = Path("Resources/before-after.png")) -> None:
    """Draw the README's picture."""
    from training.pictures import before_and_after

    before_and_after(output)


@app.command()
def bench(
    scans: Annotated[list[Path] | None, typer.Argument(exists=True, help="Further scans to time.")] = None,
) -> None:
    """Print the tables of docs/speed.md."""
    from training.bench import run

    for text in run(scans or []):
        typer.echo(text)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    torch.set_flush_denormal(True)  # weights and gradients near zero would slow the CPU severalfold
    try:
        app(prog_name="python -m training")
    except cochlearct.Refusal as refusal:
        raise SystemExit(str(refusal)) from None


if __name__ == "__main__":
    main()
