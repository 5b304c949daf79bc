"""`python -m training`: prepare data, train, build the atlas and the shape model, evaluate and time."""

import logging
from dataclasses import replace
from enum import StrEnum
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Annotated

import torch
import typer

import cochlearct
from cochlearct.networks.devices import choose_device
from training.workspace import Workspace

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
ModelFiles = Annotated[list[str] | None, typer.Option(help="A model file, or `shipped`; repeat it to compare.")]
WORK, SCANS = Path("../cochlearct-work"), Path("../shared/data")


class Stage(StrEnum):
    locating = "locating"
    restoring = "restoring"
    anatomy = "anatomy"
    contacts = "contacts"


class Split(StrEnum):
    validation = "validation"
    check = "check"


class AnySplit(StrEnum):
    train = "train"
    validation = "validation"
    check = "check"


def _workspace(work: Path, scans: Path, device: str = "cpu") -> Workspace:
    return Workspace(work, choose_device(device), scans)


@app.command()
def prepare(
    cases: Annotated[Path | None, typer.Argument(help="A CSV of your own scans; without it, the public ones.")] = None,
    work: Work = WORK,
    scans: Path = SCANS,
) -> None:
    """Turn scans into arrays. The other commands do this for the public scans when they have to."""
    if cases is None:
        _workspace(work, scans).split("train")
        return
    from training.own.preparing import prepare_cases

    typer.echo(prepare_cases(cases, work / "own"))


@app.command()
def train(
    recipe: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A .toml file; see training/recipes.")],
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The model file to write.")],
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="Change a setting, as in locator.network.width=16.")
    ] = None,
    work: Work = WORK,
    scans: Path = SCANS,
    device: Device = "auto",
) -> None:
    """Train a recipe, or carry on where it stopped, and write its model file."""
    from training import methods, processes
    from training.recipe import read_recipe

    workspace = _workspace(work, scans, device)
    output.parent.mkdir(parents=True, exist_ok=True)
    torch.backends.cudnn.deterministic = True
    with processes.joined(workspace.device):
        methods.train(workspace, read_recipe(recipe, changes or ()), output)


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
    finder: ModelFile = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Then measure again on the independent simulator.")
    ] = False,
    work: Work = WORK,
    scans: Scans = SCANS,
    device: Device = "auto",
) -> None:
    """Print the tables of docs/accuracy.md."""
    from training.evaluation.setting import Setting

    own = Setting(_workspace(work, scans).split(split), scans, locator, restorer, device, share, finder=finder)
    for stage in stages or Stage:
        settings = {"": own}
        if independent and stage != Stage.locating:
            settings[", independent simulator"] = replace(own, independent=work / "independent")
        for title, setting in settings.items():
            typer.echo(f"## {stage.capitalize()}{title}\n")
            for text in import_module(f"training.evaluation.{stage}").evaluate(setting):
                typer.echo(text)


@app.command()
def tables(
    output: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The folder for tables and plots.")],
    locator: ModelFiles = None,
    restorer: ModelFiles = None,
    own: Annotated[bool, typer.Option("--own", help="Measure on your own scans instead of the public ones.")] = False,
    split: AnySplit = AnySplit.check,
    volumes: Annotated[int, typer.Option(min=1, help="How many crops the locators see.")] = 400,
    ears: Annotated[int, typer.Option(min=1, help="How many implants to simulate, without --own.")] = 60,
    size: Annotated[int, typer.Option(min=56, max=96, help="Their size in voxels, a multiple of 8.")] = 96,
    work: Work = WORK,
    scans: Path = SCANS,
    device: Device = "auto",
) -> None:
    """Write the papers' tables and plots, comparing the models given."""
    from training.evaluation.paper_tables import write_tables

    if size % 8:
        raise cochlearct.Refusal(f"The size {size} is not a multiple of 8; choose one that is.")
    models = {"locators": locator or [], "restorers": restorer or []}
    cases = {"own": own, "split": split.value, "volumes": volumes, "ears": ears, "size": size}
    typer.echo(write_tables(_workspace(work, scans, device), output, **models, **cases))  # type: ignore[arg-type]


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
    from training.benchmarks import cohort, limits, speed

    for text in chain(speed.run(scans or []), limits.run(), cohort.run()):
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
