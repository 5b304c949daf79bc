import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest

from cochlearct import Refusal
from cochlearct.cohorts.discovery import discover
from cochlearct.cohorts.sources import stamp_of
from cochlearct.progress import silent
from cochlearct.writing import save, write_volume
from Testing.cochlearct.cohorts.standins import scan
from Testing.cochlearct.reading.exports import assert_in_place, enhanced, export, ramp, series, truncate
from Testing.cochlearct.writing.results import restoration


def found(root):
    return discover(root, root / "out", silent)


def outcome(source):
    try:
        return len(source.read()[0].array)
    except Refusal as refusal:
        return str(refusal)


def study(slices, uid, **tags):
    return series(levels=range(slices), StudyInstanceUID=uid, **tags)


def test_each_study_comes_once_however_its_files_are_spread(tmp_path):
    spread = study(10, "1.1", Manufacturer="ACME", ManufacturerModelName="Ray 2")
    export(spread[:4], tmp_path / "a" / "one")
    export(spread[4:], tmp_path / "a" / "two" / "deeper")
    export(study(8, "1.1", SeriesNumber=7, SliceThickness=3), tmp_path / "a" / "thick")
    export(study(11, "1.2") + study(12, "1.2", PatientID="other") + study(13, "1.3"), tmp_path / "b")
    export([*study(14, "1.4"), enhanced(study(15, "1.5"))], tmp_path / "unpacked")
    shutil.make_archive(tmp_path / "c", "zip", tmp_path / "unpacked")
    shutil.rmtree(tmp_path / "unpacked")
    export(study(16, "1.6"), tmp_path / "d" / "twice")
    shutil.make_archive(tmp_path / "d" / "twice", "zip", tmp_path / "d" / "twice")
    export(study(17, ""), tmp_path / "e")
    export(study(18, ""), tmp_path / "f", "{}.IMG")
    sources = found(tmp_path)
    assert [outcome(source) for source in sources] == list(range(10, 19))
    assert [source.path.name for source in sources] == ["a", "b", "b", "b", "c.zip", "c.zip", "d", "e", "f"]
    assert sources[0].scanner == "ACME Ray 2"
    assert_in_place(sources[0].read()[0])


def test_each_volume_comes_once_and_no_result_of_ours_does(tmp_path):
    scan(tmp_path / "A.NRRD")
    nibabel.Nifti1Pair(ramp().array, np.eye(4)).to_filename(tmp_path / "b.hdr")
    write_volume(replace(ramp(), synthetic=False), tmp_path / "right-pre-ct.nrrd")
    (tmp_path / "z-link.nrrd").symlink_to(tmp_path / "A.NRRD")
    scan(tmp_path / "drawn.seg.nrrd")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "._A.NRRD").write_bytes(bytes(200))
    (tmp_path / "notes.txt").write_text("not a scan")
    save(restoration(), tmp_path / "one run")
    scan(tmp_path / "out" / "by-scan" / "scan-0001" / "any.nrrd")
    export(study(9, "1.9", ImageType=["DERIVED", "SECONDARY", "AXIAL", "SYNTHETIC"]), tmp_path / "exported")
    assert [source.path.name for source in found(tmp_path)] == ["A.NRRD", "b.hdr", "right-pre-ct.nrrd"]


def test_what_cannot_be_read_is_listed_and_spoils_no_other_study(tmp_path):
    truncate(export(study(9, "1.1"), tmp_path / "a") / "IM003", 400)
    truncate(export(study(9, "1.2") + study(10, "1.3") + study(1, "1.4"), tmp_path / "b") / "IM019", 300)
    export(study(9, "1.5", Modality="MR"), tmp_path / "c")
    (tmp_path / "d.zip").write_bytes(b"PK\3\4 cut short")
    shutil.make_archive(tmp_path / "e", "zip", scan(tmp_path / "gone" / "head.nrrd").parent)
    shutil.rmtree(tmp_path / "gone")
    (tmp_path / "f.nrrd").symlink_to(tmp_path / "gone" / "head.nrrd")
    expected = ["truncated", "9", "10", "truncated", "MR", "truncated", "unpack it", "cannot be opened"]
    outcomes = [str(outcome(source)) for source in found(tmp_path)]
    assert [word in text for word, text in zip(expected, outcomes)] == [True] * len(outcomes) == [True] * 8, outcomes


@pytest.mark.parametrize(
    ("header", "text", "data"),
    [
        ("a.nhdr", "data file: x y.raw\r\n", "x y.raw"),
        ("a.mhd", "ElementDataFile = x.raw", "x.raw"),
        ("a.hdr", "", "a.img"),
    ],
)
def test_a_change_to_a_header_s_data_file_is_a_change_to_the_scan(tmp_path, header, text, data):
    (tmp_path / header).write_text(text)
    (tmp_path / data).write_bytes(b"1")
    before = stamp_of(tmp_path / header)
    assert stamp_of(tmp_path / header) == before
    (tmp_path / data).write_bytes(b"2")
    assert stamp_of(tmp_path / header) != before
