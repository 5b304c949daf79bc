"""The `cochlearct` command. Anything slow to import is imported by the command that needs it."""

import gc
import os
from typing import Annotated

import typer

import cochlearct
from cochlearct.cli import scans
from cochlearct.cli.batch import batch
from cochlearct.cli.export import export

app = typer.Typer(
    help="Find the inner ears in a head CT, remove a cochlear implant's metal artifact, and place its contacts.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they can show local variables, and so DICOM headers
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


for _command in (scans.locate, scans.restore, scans.analyze, batch, export, scans.sample):
    app.command()(_command)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin against torch's
    # Sweeping the objects that the libraries' imports create, again and again and at exit, took a fifth of a run.
    gc.set_threshold(200_000)
    try:
        app(prog_name="cochlearct")
    finally:
        gc.freeze()
