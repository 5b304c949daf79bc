import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import cochlearct
from cochlearct.cli import app
from cochlearct.writing import write_volume
from Testing.cochlearct.reading.exports import IDENTITY, export, ramp, series
from Testing.cochlearct.writing.results import NO_IMPLANT, contents, location, restoration


@pytest.fixture(autouse=True)
def calls(monkeypatch, tmp_path):
    """Stand-ins for the networks, in a folder that holds head.nrrd."""
    made = []

    def stage(result):
        def call(volume, *, progress, **options):
            made.append((volume, options))
            progress(0.5, "Thinking [/hard]")
            return result

        return call

    monkeypatch.setitem(vars(cochlearct), "locate", stage(location("left")))
    monkeypatch.setitem(vars(cochlearct), "restore", stage(restoration()))
    monkeypatch.chdir(tmp_path)
    write_volume(ramp(), "head.nrrd")
    return made


def run(*arguments, status=0, env=None):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False, env=env)
    assert result.exit_code == status, result.output
    return result.output


def test_locate_writes_its_files_and_says_what_it_found(calls):
    output = run("locate", "head.nrrd", "-o", "out")
    assert "Found the left inner ear only.\nLeft ear: cochlea at (44.0, 8.0, -7.0) mm LPS" in output
    assert set(contents(Path("out"))) == {"result.json", "left-landmarks.mrk.json", "left-to-atlas.tfm"}
    assert calls[0][1] == {"device": "auto", "model": None}


def test_restore_passes_its_options_on_and_explains_each_ear(calls):
    output = run("restore", "head.nrrd", "-o", "out", "--device", "cpu", "--model", "g.npz", "--locator-model", "l.npz")
    assert calls[0][1] == {"device": "cpu", "model": Path("g.npz"), "locator_model": Path("l.npz")}
    assert NO_IMPLANT in output
    assert "right-pre-ct.nrrd is its synthetic Pre-CT" in output


@pytest.mark.parametrize("terminal", ["0", "1"])
def test_text_in_brackets_is_never_taken_for_markup(terminal):
    env = {"TTY_COMPATIBLE": terminal, "TTY_INTERACTIVE": terminal, "TERM": "xterm", "COLUMNS": "120"}
    output = run("restore", "head.nrrd", "-o", "[red]out", env=env)
    assert all(text in output for text in ("Thinking [/hard]", "[bold]CPU[/bold]", "[red]out"))


def test_the_chosen_series_is_recorded_and_the_patient_is_not(calls):
    export(series() + series(levels=range(30), SeriesNumber=3), Path("Quixote"))
    output = run("restore", "Quixote", "-o", "out")
    assert json.loads(Path("out/result.json").read_text())["notes"][0].startswith("Read series 3")
    everything = b"".join([output.encode(), *contents(Path("out")).values()])
    assert not any(secret.encode() in everything for secret in ("Quixote", *IDENTITY.values()))
    run("locate", "Quixote", "-o", "out", "--series", "2")
    assert [len(volume.array) for volume, _ in calls] == [30, 12]


def test_a_refusal_is_one_sentence_and_writes_nothing():
    assert run("locate", "absent.nrrd", "-o", "out", status=1).endswith("; check its path and permissions.\n")
    assert not Path("out").exists()


def test_after_a_refusal_the_earlier_run_is_kept_but_no_longer_looks_current():
    run("restore", "head.nrrd", "-o", "out")
    before = contents(Path("out"))
    assert "earlier-run-1" in run("restore", "absent.nrrd", "-o", "out", status=1)
    assert set(contents(Path("out"))) == {"earlier-run-1"}
    assert contents(Path("out/earlier-run-1")) == before


def test_a_result_given_as_the_scan_is_refused_and_stays_where_it_is():
    run("restore", "head.nrrd", "-o", "out")
    before = contents(Path("out"))
    assert "synthetic" in run("restore", "out/right-pre-ct.nrrd", "-o", "out", status=1)
    assert contents(Path("out")) == before


def test_a_bad_output_folder_is_refused_before_the_scan_is_read():
    output = run("locate", "head.nrrd", "-o", "head.nrrd", status=1)
    assert output.startswith("Results cannot be written to head.nrrd")


def test_the_sample_is_copied_but_never_over_another_file(monkeypatch):
    monkeypatch.setattr(cochlearct, "SAMPLE_SCAN", Path("head.nrrd"))
    for _ in range(2):
        run("sample", "-o", "demo/sample.nrrd")
    assert Path("demo/sample.nrrd").read_bytes() == Path("head.nrrd").read_bytes()
    Path("mine.nrrd").write_text("mine")
    assert "would be lost" in run("sample", "-o", "mine.nrrd", status=1)


def test_the_version_is_shown():
    assert run("--version") == f"cochlearct {cochlearct.__version__}\n"


def test_help_imports_neither_torch_nor_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "cochlearct", "restore", "--help"]
    result = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "synthetic" in result.stdout
    assert not {"torch", "numpy"} & set(result.stderr.split())
