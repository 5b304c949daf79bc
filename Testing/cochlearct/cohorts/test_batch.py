import shutil
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

import cochlearct
from cochlearct import Refusal
from cochlearct.cli import app
from cochlearct.cohorts import job
from cochlearct.cohorts.pipeline import batch
from cochlearct.writing.markups import markups
from Testing.cochlearct.cohorts.standins import REAL_JOB, nothing, rows, scan
from Testing.cochlearct.reading.exports import export, series, truncate
from Testing.cochlearct.writing.results import contents, restoration


@pytest.fixture
def archive(tmp_path):
    for name in ("b", "d"):
        scan(tmp_path / "archive" / f"{name}.nrrd")
    return tmp_path / "archive"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def ids(out):
    return {row["path"].rpartition("/")[2]: row["scan"] for row in rows(out / "key.csv")}


def statuses(out):
    return [row["status"] for row in rows(out / "scans.csv")]


def test_there_is_a_row_for_each_scan_and_for_each_ear(analysed, archive):
    truncate(scan(archive / "c.nrrd"), 500)
    ran = CliRunner().invoke(app, ["batch", str(archive), "-o", str(archive), "--stage", "restore"])
    assert ran.exit_code == 0, ran.output
    assert "scan-0002 refused: The file is truncated" in ran.output
    assert "scan-0003 done, 0 to go" in ran.output
    first, second, _ = rows(archive / "scans.csv")
    assert (first["content"], first["right_implanted"], first["voxels"]) == ("both", "True", "16 x 14 x 12")
    assert (archive / first["folder"] / "right-pre-ct.nrrd").exists()
    assert (second["status"], second["content"], second["folder"]) == ("refused", "", "")
    ears = [(row["scan"][-1], row["side"], row["cochlea_l_mm"]) for row in rows(archive / "ears.csv")]
    assert ears == [("1", "left", "44.0"), ("1", "right", "-36.0"), ("3", "left", "44.0"), ("3", "right", "-36.0")]
    assert len(batch(archive, archive, stage="restore").scans) == 3


def test_a_second_batch_does_only_what_is_new_changed_or_lost(analysed, archive, out):
    scan(archive / "f.nrrd")
    batch(archive, out)
    tables = contents(out)
    assert [each.reused for each in batch(archive, out).scans] == [True] * 3
    assert contents(out) == tables
    scan(archive / "a.nrrd")
    scan(archive / "d.nrrd", slices=20)
    (out / "by-scan" / "scan-0003" / "right-pre-ct.nrrd").unlink()
    analysed.clear()
    batch(archive, out)
    assert analysed == ["scan-0002", "scan-0003", "scan-0004"]
    assert ids(out) == {"b.nrrd": "scan-0001", "d.nrrd": "scan-0002", "f.nrrd": "scan-0003", "a.nrrd": "scan-0004"}
    assert rows(out / "scans.csv")[1]["voxels"] == "16 x 14 x 20"


def test_another_stage_or_model_does_every_scan_again(analysed, archive, out, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "rehearse", nothing)
    model, reused = tmp_path / "model.npz", []
    for stage, weights in (("analyze", "1"), ("restore", "1"), ("restore", "1"), ("restore", "2")):
        model.write_text(weights)
        reused.append(batch(archive, out, stage=stage, model=model).scans[0].reused)
    assert reused == [False, False, True, False]


def test_a_moved_archive_keeps_its_ids_and_its_results(analysed, archive, out, tmp_path):
    export(series(), archive / "dicom")
    scan(archive / "d.nrrd", slices=9)
    batch(archive, out)
    moved = archive.rename(tmp_path / "moved")
    (moved / "d.nrrd").rename(moved / "a.nrrd")
    assert all(each.reused for each in batch(moved, out).scans)
    assert ids(out) == {"b.nrrd": "scan-0001", "a.nrrd": "scan-0002", "dicom": "scan-0003"}


def test_no_results_look_current_once_their_scan_is_gone_or_refused(analysed, archive, out, tmp_path):
    batch(archive, out)
    (archive / "d.nrrd").rename(tmp_path / "away")
    truncate(archive / "b.nrrd", 500)
    scan(archive / "e.nrrd", slices=9)
    assert batch(archive, out).unlisted == ("scan-0002",)
    assert [(row["scan"], row["status"]) for row in rows(out / "scans.csv")] == [
        ("scan-0001", "refused"),
        ("scan-0003", "done"),
    ]
    assert set(contents(out / "by-scan")) == {"scan-0001", "scan-0003"}
    assert set(contents(out / "by-scan" / "scan-0001")) == {"earlier-run-1"}
    (tmp_path / "away").rename(archive / "d.nrrd")
    assert batch(archive, out).scans[1].reused


def test_an_interrupted_batch_leaves_true_tables_and_is_resumed(analysed, archive, out):
    def interrupt(fraction, step):
        if "to analyse" in step:
            assert statuses(out) == ["pending", "pending"]
        if "scan-0001 done" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch(archive, out, progress=interrupt)
    assert statuses(out) == ["done", "pending"]
    assert batch(archive, out).scans[0].reused
    assert statuses(out) == ["done", "done"]


def test_the_key_can_be_kept_elsewhere_and_saved_from_a_spreadsheet(analysed, archive, out, tmp_path):
    batch(archive, out)
    key = (out / "key.csv").rename(tmp_path / "private.csv")
    assert key.stat().st_mode & 0o077 == 0
    with pytest.raises(Refusal, match="--key"):
        batch(archive, out)
    header, *lines = key.read_text("utf-8-sig").replace(",", ";").splitlines()
    key.write_text("\r\n".join([header, *reversed(lines), ";;"]))
    assert all(each.reused for each in batch(archive, out, key=key).scans)
    assert not (out / "key.csv").exists()


@pytest.mark.parametrize("name", ["scans.csv", "key.csv", "contact-sheet.html"])
def test_a_file_of_the_user_s_is_never_overwritten(analysed, archive, name):
    (archive / name).write_text("subject,post_ct\nA,b.nrrd\n")
    before = contents(archive)
    for source in (archive, archive / name):
        with pytest.raises(Refusal):
            batch(source, archive)
    assert contents(archive) == before


def test_what_would_fail_for_every_scan_is_refused_before_anything_changes(analysed, archive, out, tmp_path):
    batch(archive, out)
    before = contents(out)
    (tmp_path / "empty").mkdir()
    (tmp_path / "model.npz").write_text("no model")
    (tmp_path / "cases.csv").write_text("subject,scan,side,array\nA,archive/b.nrrd,left,Quixote\nB,archive/x.nrrd\n")
    for source, options, cause in (
        (tmp_path / "absent", {}, "cannot be opened"),
        (tmp_path / "empty", {}, "No scan was found"),
        (tmp_path / "cases.csv", {}, r"row 2 \(the array is none of .*FLEX28.*row 3 \(post_ct"),
        (archive, {"model": tmp_path / "absent"}, "--model cannot be opened"),
        (archive, {"locator_model": tmp_path / "model.npz"}, "not a CochlearCT model"),
        (archive, {"stage": "locate", "model": tmp_path / "model.npz"}, "no use for --model"),
    ):
        with pytest.raises(Refusal, match=cause):
            batch(source, out, **options)
    assert contents(out) == before
    assert statuses(out) == ["done", "done"]


def test_a_case_list_gives_each_scan_its_details_and_numbers_its_subjects(analysed, archive, out):
    shutil.copy(scan(archive / "e.nrrd"), archive / "pre.nrrd")
    cases = "subject,post_ct,pre_ct,side,array,split\nA,b.nrrd,pre.nrrd,right,FLEX28,test\nB,d.nrrd,,left\na,e.nrrd\n"
    (archive / "cases.csv").write_text(cases)
    batch(archive / "cases.csv", out)
    table = rows(out / "scans.csv")
    assert [row["subject"] for row in table] == ["subject-0001", "subject-0002", "subject-0001"]
    assert table[0]["split"] == "check"
    assert ["left ear, in which no implant" in row["notes"] for row in table] == [False, True, False]
    assert [row["listed"] for row in rows(out / "ears.csv")] == ["False", "True", "True", "False", "", ""]
    assert [(row["subject"], row["row"]) for row in rows(out / "key.csv")] == [("A", "2"), ("B", "3"), ("A", "4")]
    scan(archive / "pre.nrrd", slices=9)
    assert [each.reused for each in batch(archive / "cases.csv", out).scans] == [False, True, True]
    (archive / "cases.csv").write_text(cases.replace("left", "left,CI532").replace("test", "train"))
    assert [each.reused for each in batch(archive / "cases.csv", out).scans] == [True, False, True]


def test_a_case_s_pre_ct_array_and_points_reach_the_analysis(analysed, archive, out, monkeypatch):
    given = {}
    monkeypatch.setitem(vars(cochlearct), "analyze", lambda _, **options: given.update(options) or restoration())
    monkeypatch.setattr(job, "analyse", REAL_JOB)
    export(series() + series(levels=range(30), SeriesNumber=3), archive / "pre")
    (archive / "p.mrk.json").write_text(markups({"round_window": (6, 0, 0), "base": (0, 0, 0), "apex": (0, 0, 3)}))
    (archive / "cases.csv").write_text(
        "subject,scan,pre,pre_series,side,array,points\nA,b.nrrd,pre,2,L,flex 28,p.mrk.json\n"
    )
    assert batch(archive / "cases.csv", out).count("done") == 1
    assert (len(given["pre"].array), given["arrays"]) == (12, {"left": "flex 28"})
    assert list(given["points"]["left"].apex) == [0, 0, 3]


def test_text_stays_text_in_the_tables_and_on_the_sheet(analysed, archive, out):
    formula, markup = "=1+1;@SUM(A1)", "<script>alert(1)</script>"
    export(series(Manufacturer=formula, ManufacturerModelName=markup), archive / "dicom")
    batch(archive, out)
    for table in ("scans.csv", "ears.csv"):
        assert rows(out / table)[-1]["scanner"] == f"'=1+1;'@SUM(A1) {markup}"
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.append((tag, attributes)), texts.append
    parser.feed((out / "contact-sheet.html").read_text("utf-8"))
    assert f"{formula} {markup}" in texts
    assert "script" not in dict(tags)
    assert [(out / dict(attributes)["src"]).is_file() for tag, attributes in tags if tag == "img"] == [True] * 6
