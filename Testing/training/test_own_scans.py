"""What is refused or decided before a scan is read. The walk-through in Testing/Slicer prepares real pairs."""

from collections import Counter

import pytest

from cochlearct import Refusal
from cochlearct.landmarks import LANDMARKS
from Testing.training import clinic
from training.own.preparing import prepare_cases
from training.own.splits import assign_splits


def test_every_bad_row_is_named_before_anything_is_written(tmp_path):
    for name in "abcde":
        (tmp_path / f"{name}.nrrd").touch()
    clinic.write_markups(tmp_path / "few.mrk.json", "left", LANDMARKS[:4])
    rows = ["Ada,a.nrrd,,,", "Bo,b.nrrd,,left,few.mrk.json", "Cy,c.nrrd,d.nrrd,,", "Di,e.nrrd,d.nrrd,,"]
    (tmp_path / "cases.csv").write_text("\n".join(["subject,post_ct,pre_ct,side,markups", *rows]))
    with pytest.raises(
        Refusal, match=r"row 2 \(.*neither.*row 3 \(.*cochlear_labyrinth.*row 5 \(row 4 .*another subject"
    ):
        prepare_cases(tmp_path / "cases.csv", tmp_path / "own")
    assert not (tmp_path / "own").exists()


def test_a_scan_that_cannot_be_read_is_named_by_its_row_alone(tmp_path):
    for name in ("Lovelace-post", "Lovelace-pre"):
        (tmp_path / f"{name}.nrrd").write_text("no scan")
    (tmp_path / "cases.csv").write_text("subject,post_ct,pre_ct\nLovelace,Lovelace-post.nrrd,Lovelace-pre.nrrd")
    with pytest.raises(Refusal, match=r"row 2 \(post_ct") as refusal:
        prepare_cases(tmp_path / "cases.csv", tmp_path / "own")
    assert "Lovelace" not in str(refusal.value)


def test_subjects_keep_their_split_as_the_list_grows():
    first = assign_splits("abcabc", {})
    assert sorted(first.values()) == ["check", "train", "validation"]
    grown = assign_splits([*map(str, range(97)), *"abc"], first)
    assert first.items() <= grown.items()
    assert Counter(grown.values()) == {"train": 70, "validation": 10, "check": 20}
