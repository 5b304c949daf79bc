"""docs/own-scans.md, step by step: from a folder of scan pairs to tables, and to new models in Slicer."""

import json
from contextlib import chdir

import numpy as np
import pytest
import slicer
import torch
from typer.testing import CliRunner

import cochlearct
from cochlearct.atlas import atlas_landmarks, load_atlas
from cochlearct.cli import app as cochlearct_app
from cochlearct.geometry import affine
from cochlearct.landmarks import LANDMARKS
from cochlearct.restoring.patch import cut_patch
from CochlearCTLib.sample import loadSample
from CochlearMAR import CochlearMARLogic
from HeadLocNet import HeadLocNetLogic
from Testing.Slicer.helpers import COCHLEA, add_points, world_points
from Testing.training import clinic
from training.__main__ import app
from training.recipe import RECIPES
from training.workspace import Workspace

# As a spreadsheet saves it. The second patient's Pre-CT is of a head a quarter larger.
CASES = (
    "\ufeffSubject;Post-CT;Pre-CT;Side;Left markups;Right markups;Scanner;Split\r\n"
    "Lovelace ;Lovelace\\post.nrrd;Lovelace\\pre.nrrd;R;Lovelace\\left.mrk.json;Lovelace\\right.mrk.json;CT;Train\r\n"
    ";;;;;;;\r\n"
    "Babbage;Babbage\\post.nrrd;Babbage\\pre.nrrd;;;;CT;Test\r\n"
)


def run(folder, command, *arguments):
    with chdir(folder):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def train(folder, name, *changes):
    settings = [f"--set={change}" for change in changes]
    run(folder, app, "train", RECIPES / f"{name}.toml", "-o", f"{name}.npz", "--work", "work", *settings)
    return folder / f"{name}.npz"


def pairs(folder):
    return Workspace(folder / "work", torch.device("cpu")).own("train").files("pairs")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    clinic.write_patient(folder / "Lovelace", clinic.TO_PRE_CT)
    clinic.write_patient(folder / "Babbage", affine(1.25 * np.eye(3)))
    (folder / "cases.csv").write_bytes(CASES.encode())
    summary = run(folder, app, "prepare", "cases.csv", "--work", "work")
    assert "| train | 1 | 1 | 1 |" in summary
    assert "Set aside, row 4, right ear" in summary
    return folder


def test_from_scan_pairs_to_a_fine_tuned_model_in_slicer(folder):
    (pair,) = Workspace(folder / "work", torch.device("cpu")).own("train").pairs
    truth = cut_patch(load_atlas().volume, pair.pre.grid).numpy()
    assert np.abs(pair.pre.array - truth)[(slice(16, -16),) * 3].mean() < 20  # a rigid match leaves about 50 HU

    generator = train(folder, "fine-tune-cochlearmar", "generator={steps=3, warm_up=0, crops=[[32, 2]], rate=1e-4}")
    brief = "{steps=1, batch=1, warm_up=0, rate=1e-5}"
    locator = train(folder, "fine-tune-headlocnet", f"survey={brief}", f"close_up={brief}")
    options = ["--own", "--split=train", "--volumes=2", "--work=work", "--restorer=shipped", f"--restorer={generator}"]
    text = run(folder, app, "tables", "-o", "tables", f"--locator={locator}", *options)
    assert "cgan-3d-lean-2 against cgan-3d-lean-tuned" in text
    assert "Confusion matrix of headlocnet-mc-lean-tuned" in text
    assert {"tables.md", "mssim.png", "point-to-point.png"} <= {path.name for path in (folder / "tables").iterdir()}

    scan = loadSample()
    ears = HeadLocNetLogic().process(scan, model=locator)
    assert (
        np.linalg.norm(world_points(ears.landmarksNode("right"))[COCHLEA] - atlas_landmarks()["right"][COCHLEA]) < 1.5
    )
    tuned = slicer.util.arrayFromVolume(
        CochlearMARLogic().process(scan, ears="landmarks", model=generator).syntheticNode("right")
    )
    centre = world_points(ears.landmarksNode("right"))[COCHLEA]
    shipped = cochlearct.restore(cochlearct.SAMPLE_SCAN, cochleae={"right": centre}).ears["right"].pre_ct
    assert 0.5 < np.abs(tuned - shipped.array).mean() < 60

    for path in (generator, locator, *(folder / "work").rglob("*.*"), *(folder / "tables").iterdir()):
        content = path.read_bytes() + str(path.relative_to(folder)).encode()
        assert not any("Lovelace".encode(code) in content for code in ("utf-8", "utf-32-le"))


def test_a_deleted_picture_takes_its_pair_out_even_when_the_rows_move(folder):
    (picture,) = (folder / "work/own/check").iterdir()
    assert picture.name.startswith("row-2-right")
    picture.rename(folder / "kept.png")
    (folder / "moved.csv").write_bytes(CASES.replace("\r\n", "\r\n\r\n", 1).encode())
    summary = run(folder, app, "prepare", "moved.csv", "--work", "work")
    assert (pairs(folder), "row 3, right ear: Its picture was taken out" in summary) == ([], True)
    (folder / "kept.png").rename(picture)
    assert len(pairs(folder)) == 1


@pytest.mark.parametrize(
    ("name", "given"),
    [("headlocnet-1", ["ossicles"]), ("headlocnet-m", LANDMARKS), ("headlocnet-mc", LANDMARKS), ("slices-2d", [])],
)
def test_a_papers_locator_gives_what_it_can_on_the_command_line_and_in_slicer(folder, name, given):
    landmark = ["locator.network.landmarks=['ossicles']"] * (name == "headlocnet-1")
    model = train(folder, name, *clinic.TINY_LOCATOR, *landmark)
    # Two steps teach it nothing, so its last layers are set to see a right ear everywhere.
    arrays = dict(np.load(model))
    for key, bias in {
        "locator.heat.bias": np.repeat([-9.0, 9], len(given)),
        "locator.content.2.bias": [0.0, 0, 9, 0],
    }.items():
        arrays |= {key: np.float32(bias)} if key in arrays else {}
    np.savez(model, **arrays)

    run(folder, cochlearct_app, "locate", cochlearct.SAMPLE_SCAN, "--model", model, "-o", name)
    result = json.loads((folder / name / "result.json").read_text())
    ear = result["ears"]["right"]
    assert (result["content"], result["probabilities"] is None) == ("right", name != "headlocnet-mc")
    assert [key for key in LANDMARKS if ear["landmarks"][key]] == list(given)
    assert (ear["to_atlas"] is None) == (len(given) < 3)
    ears = HeadLocNetLogic().process(loadSample(), model=model)
    node = ears.landmarksNode("right")
    assert (ears.content, node.GetNumberOfDefinedControlPoints() if node else 0) == ("right", len(given))
    if len(given) < 3:
        with pytest.raises(cochlearct.Refusal, match="does not say where the right cochlea is"):
            cochlearct.restore(cochlearct.SAMPLE_SCAN, locator_model=model)


def test_a_papers_generator_runs_with_the_shipped_detector(folder):
    models = [train(folder, name, *clinic.TINY_GENERATOR) for name in ("cgan-3d-wl1", "cgan-3d-l1", "cgan-2d-l1")]
    run(folder, cochlearct_app, "restore", cochlearct.SAMPLE_SCAN, "--model", models[0], "-o", "restored")
    result = json.loads((folder / "restored/result.json").read_text())
    assert result["model"]["restore"] == "cgan-3d-wl1"
    assert [ear["pre_ct"] for ear in result["ears"].values()] == [None, "right-pre-ct.nrrd"]
    point = add_points([atlas_landmarks()["right"][COCHLEA]])
    ears = CochlearMARLogic().process(loadSample(), ears="point", point=point, side="right", model=models[2])
    assert np.isfinite(slicer.util.arrayFromVolume(ears.syntheticNode("right"))).all()
