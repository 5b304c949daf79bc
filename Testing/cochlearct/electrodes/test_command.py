"""`analyze` from end to end. Everything that needs a network is replaced by known answers."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import cochlearct
from cochlearct import Refusal
from cochlearct.anatomy import pipeline
from cochlearct.anatomy.result import AnalysedEar, Anatomy
from cochlearct.anatomy.segmenting import Attempt
from cochlearct.cli import app
from cochlearct.electrodes.finding.result import Localisation
from cochlearct.electrodes.result import FINDINGS
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.writing import save, write_volume
from cochlearct.writing.summary import summary
from Testing.cochlearct.electrodes.insertions import cochlea, inserted, to_scan
from Testing.cochlearct.reading.exports import ramp
from Testing.cochlearct.writing.results import location

CONTACTS = {"left": to_scan(inserted("CI622"), "left"), "right": to_scan(inserted("FLEX28", -1))}


@pytest.fixture(autouse=True)
def head(monkeypatch, tmp_path):
    """What the stages before measuring find, for a test to change, and the searches that were made."""
    state = {"implanted": {"left": True, "right": True}, "anatomy": True, "withheld": None, "searches": []}

    def restore(scan, **options):
        ears = {
            side: RestoredEar(side, cochlea(side).centre, it, None, "No.") for side, it in state["implanted"].items()
        }
        return Restoration(None, ears, "generator", "cpu")

    def segment(scan, scale, restoration, side, *start):
        anatomy = Anatomy(cochlea(side), "scan", 0.97) if state["anatomy"] else None
        return Attempt(AnalysedEar(side, anatomy, None if anatomy else "Malformed."), cochlea(side).frame)

    def find_contacts(scan, scale, pose, **options):
        side = "left" if np.linalg.det(pose) < 0 else "right"
        state["searches"].append((side, options))
        return Localisation(CONTACTS[side][: 0 if state["withheld"] else None], state["withheld"], "finder", True)

    monkeypatch.setattr(pipeline, "restore", restore)
    monkeypatch.setattr(pipeline, "segment", segment)
    monkeypatch.setattr("cochlearct.electrodes.finding.pipeline.find_contacts", find_contacts)
    monkeypatch.setattr("cochlearct.report.page._figures", lambda ear: {"view": ""})
    monkeypatch.setattr("cochlearct.writing.results.write_anatomy", lambda *arguments: None)
    monkeypatch.chdir(tmp_path)
    write_volume(ramp(), "Quixote.nrrd")
    return state


def run(*arguments, status=0, folder="out"):
    result = CliRunner().invoke(app, ["analyze", "Quixote.nrrd", "-o", folder, *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else (result.output, json.loads(Path(folder, "result.json").read_text())["ears"])


def test_two_ears_take_their_own_arrays_and_maps_and_the_label_stays_in_the_report(head):
    Path("map.csv").write_text("\n".join(f"{n},{100 * n},{100 * n + 100}" for n in range(1, 12)))
    arrays = ["--left-array", "ci622", "--right-array", "Flex 28", "--contact-model", "mine.npz", "--label", "Study 7"]
    output, ears = run(*arrays, "--left-disabled", "1", "--left-disabled", "E3-4", "--right-table", "map.csv")
    left, right = ears["left"]["electrodes"], ears["right"]["electrodes"]
    assert (left["array"], left["findings"], left["not_assessed"]) == ("Slim Straight", [], [])
    assert (right["array"], right["findings"]) == ("FLEX28", ["extracochlear_contacts"])
    assert [each["label"] for each in left["contacts"] if each["disabled"]] == ["E4", "E3", "E1"]
    assert (right["contacts"][0]["current_low_hz"], right["contacts"][-1]["disabled"]) == (100, True)
    assert right["contacts"][0]["position"] == pytest.approx(CONTACTS["right"][0], abs=0.001)
    assert "FOUND: Contacts outside the cochlea. E12 lies outside" in output
    assert [(len(options["named"]), options["model"].name) for _, options in head["searches"]] == [
        (22, "mine.npz"),
        (12, "mine.npz"),
    ]
    rows = list(csv.DictReader(Path("out", right["csv"]).read_text().splitlines()))
    assert float(rows[0]["angle_deg"]) == right["contacts"][0]["angle_deg"] == right["insertion_angle_deg"]
    files = {path.name: path.read_text(encoding="utf-8") for path in Path("out").iterdir()}
    assert [name for name, text in files.items() if "Study 7" in text or "Quixote" in text] == ["report.html"]
    assert "Quixote" not in files["report.html"]


def test_an_unimplanted_ear_is_not_searched_but_predicted_and_a_doubtful_one_is_searched(head):
    head["implanted"] = {"left": np.False_, "right": None}
    output, ears = run("--left-array", "FLEX28")
    assert [side for side, _ in head["searches"]] == ["right"]
    assert (ears["left"]["electrodes"], len(ears["left"]["predictions"]), ears["right"]["predictions"]) == (
        None,
        16,
        None,
    )
    assert "described for the left ear, which shows no implant; check the side" in output


def test_withheld_contacts_read_as_not_assessed_everywhere_and_leave_no_earlier_markups(head):
    run()
    head["withheld"] = "Too faint."
    output, ears = run()
    electrodes = ears["right"]["electrodes"]
    assert (electrodes["findings"], electrodes["not_assessed"], electrodes["contacts"]) == ([], list(FINDINGS), [])
    assert ears["right"]["withheld"]["electrodes"] == "Too faint."
    assert "Not assessed: tip fold-over" in output
    assert "Absent" not in output + Path("out/report.html").read_text(encoding="utf-8")
    assert not list(Path("out").glob("*contacts.mrk.json"))


def test_without_anatomy_the_contacts_are_still_given(head):
    head["anatomy"] = False
    electrodes = run()[1]["left"]["electrodes"]
    assert (len(electrodes["contacts"]), electrodes["contacts"][0]["angle_deg"]) == (22, None)
    assert electrodes["not_assessed"] == list(FINDINGS)[1:]


def test_a_contradicted_array_is_flagged_and_has_no_e_numbers():
    electrodes = run("--left-array", "FLEX28")[1]["left"]["electrodes"]
    assert (electrodes["array"], electrodes["named_array"], electrodes["contacts"][0]["label"]) == (
        None,
        "FLEX28",
        None,
    )
    assert "Slim Straight" in electrodes["arrays_that_fit"]


def test_corrected_contacts_are_measured_and_marked_but_not_for_the_other_ear():
    before = run()[1]["right"]["electrodes"]["contacts"]
    content = json.loads(Path("out/right-contacts.mrk.json").read_text())
    content["markups"][0]["controlPoints"][0]["position"] = (
        0.8 * CONTACTS["right"][0] + 0.2 * CONTACTS["right"][1]
    ).tolist()
    Path("mine.mrk.json").write_text(json.dumps(content))
    assert "would be replaced" in run("--right-contacts", "out/right-contacts.mrk.json", status=1)
    after = run("--right-contacts", "mine.mrk.json")[1]["right"]["electrodes"]["contacts"]
    assert [each["edited"] for each in after] == [True] + [False] * 11
    assert after[0]["angle_deg"] < before[0]["angle_deg"] - 5
    assert "Edited by the user" in Path("out/report.html").read_text(encoding="utf-8")
    assert "check the side" in run("--left-contacts", "mine.mrk.json", status=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--left-array", "FLEX82"], "did you mean FLEX2"),
        (["--left-array", "FLEX28", "--left-disabled", "22"], "no E22"),
        (["--right-table", "absent.csv"], "cannot be opened"),
        (["--catalogue", "Quixote.nrrd"], "catalogue"),
        (["--label", "x" * 81], "label"),
    ],
)
def test_a_mistake_in_the_options_is_refused_before_the_scan_is_read(arguments, cause):
    output = run(*arguments, status=1)
    assert cause in output
    assert "Reading" not in output
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"arrays": {"Left": "FLEX28"}},
        {"disabled": {"left": "12"}},
        {"tables": {"left": {1: (5, 2)}}},
        {"contacts": {"left": [1, 2]}},
    ],
)
def test_python_refuses_options_that_cannot_be_right(options):
    with pytest.raises(Refusal, match=r"(?i)left"):
        cochlearct.analyze("Quixote.nrrd", **options)


@pytest.mark.parametrize("kept", [(), ("ossicles",)])
def test_a_locator_that_gives_few_landmarks_is_saved_with_nulls(kept):
    found = location("left")
    ear = found.ears["left"]
    ear = replace(ear, landmarks={name: ear.landmarks[name] for name in kept}, to_atlas=None, residual_mm=None)
    found = replace(found, ears={"left": ear}, probabilities=None)
    saved = json.loads(save(found, "out").read_text())["ears"]["left"]
    assert (len(saved["landmarks"]), saved["landmarks"]["mastoid"], saved["to_atlas"]) == (7, None, None)
    assert len(list(Path("out").iterdir())) == 1 + len(kept)
    assert summary(found)[1].startswith("Left ear: ossicles at" if kept else "Left ear: present")
