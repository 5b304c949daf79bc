"""A name, an ID and a date are planted in headers and file names, and sought in all that is written or printed."""

import base64
import gzip
import io
import json
import logging
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from cochlearct.cli import app
from cochlearct.cohorts import pictures, processes
from cochlearct.writing import write_volume
from Testing.cochlearct.cohorts.standins import rows
from Testing.cochlearct.reading.exports import export, series, truncate
from Testing.cochlearct.writing.results import location

PLANTED = "Quixote ZX81739 19470312"
SECRET = re.compile(rb"quixote|zx81739|1947\W?03\W?12", re.IGNORECASE)
TEXTS = ("StudyDescription", "SeriesDescription", "ProtocolName", "ImageComments", "InstitutionName", "OperatorsName")
DATES = ("PatientBirthDate", "StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
TAGS = {**dict.fromkeys(TEXTS, PLANTED), **dict.fromkeys(DATES, "19470312"), "StudyInstanceUID": "1.2.19470312.1"}


def layers(content):
    """The bytes, and whatever is packed inside them."""
    yield content
    if content.startswith(b"NRRD"):
        yield gzip.decompress(content.partition(b"\n\n")[2])
    elif content.startswith((b"\x89PNG", b"\xff\xd8")):
        picture = Image.open(io.BytesIO(content))
        picture.load()
        yield repr([picture.info, dict(picture.getexif())]).encode()
    else:
        for inline in re.findall(rb"base64,([\w+/=\s]+)", content):
            yield from layers(base64.b64decode(inline))


def leaks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [
        path.name
        for path in files
        if any(map(SECRET.search, (bytes(path.relative_to(folder)), *layers(path.read_bytes()))))
    ]


@pytest.fixture
def run(capfd, caplog, recwarn, monkeypatch):
    """The command, with a batch's jobs in this process so that even what they print is searched."""
    monkeypatch.setattr(processes.Processes, "run", lambda _, job, task, timeout_s: processes._attempt(job, task))
    caplog.set_level(logging.INFO)

    def run(*arguments):
        ran = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        printed = [ran.output, *capfd.readouterr(), caplog.text, *(str(each.message) for each in recwarn)]
        assert not SECRET.search("".join(printed).encode()), printed
        return ran.exit_code

    return run


def test_only_the_key_of_a_real_batch_says_whose_scans_they_are(run, sample, tmp_path):
    images = series(sample.affine, range(len(sample.array)), sample.array.shape[1:], **TAGS)
    for image, plane in zip(images, sample.array):
        image.PixelData = plane.astype("<i2").tobytes()
    export(images + series(SeriesNumber=3, SliceThickness=5, **TAGS), tmp_path / PLANTED, PLANTED + " {}.dcm")
    write_volume(sample, tmp_path / f"{PLANTED}.nrrd", {"patient": PLANTED})
    truncate(tmp_path / f"{PLANTED}.nrrd", 5000)
    cases, out = tmp_path / f"{PLANTED}.csv", tmp_path / "out"
    cases.write_text(f"subject,scan,right_array,notes\n{PLANTED},{PLANTED},FLEX28,{PLANTED}\nZX81739,{PLANTED}.nrrd\n")
    assert run("batch", cases, "-o", out, "--workers", "1") == 0
    assert leaks(out) == ["key.csv"]

    assert [row["status"] for row in rows(out / "scans.csv")] == ["done", "refused"]
    assert (out / "by-scan" / "scan-0001" / "report.html").is_file()
    ear = json.loads((out / "by-scan" / "scan-0001" / "result.json").read_text())["ears"]["right"]
    right = rows(out / "ears.csv")[1]
    assert (float(right["a_mm"]), right["array"], right["contacts"]) == (ear["anatomy"]["a_mm"], "FLEX28", "12")
    assert right["tip_fold_over"] == "absent"
    contacts = [(row["label"], float(row["angle_deg"]), float(row["s_mm"])) for row in rows(out / "contacts.csv")]
    assert contacts == [
        (each["label"], each["angle_deg"], each["position"][2]) for each in ear["electrodes"]["contacts"]
    ]


def test_no_refusal_says_whose_scan_it_is(run, tmp_path):
    archive = tmp_path / PLANTED
    truncate(export(series(**TAGS), archive / f"{PLANTED} cut", PLANTED + " {}.dcm") / f"{PLANTED} 3.dcm", 1000)
    export(series(**TAGS | {"Modality": "MR", "PatientID": "ZX81739 b"}), archive / f"{PLANTED} MR")
    shutil.make_archive(archive / f"{PLANTED} zip", "zip", archive / f"{PLANTED} MR")
    for ending in ("nrrd", "nii.gz", "mha", "zip", "dcm"):
        (archive / f"{PLANTED}.{ending}").write_text(PLANTED)
    (archive / f"{PLANTED}.nhdr").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nspace: LPS\nsizes: 9 9 9\nspace directions: (1,0,0) (0,1,0) (0,0,1)\n"
        f"endian: little\nencoding: raw\ndata file: {PLANTED}.raw\n"
    )
    for scan in (archive, archive / f"{PLANTED} absent", *archive.iterdir()):
        for command in ("analyze", "export"):
            assert run(command, scan, "-o", tmp_path / "one") == 1
    assert run("batch", archive, "-o", tmp_path / "out") == 0
    assert [row["status"] for row in rows(tmp_path / "out" / "scans.csv")] == ["refused"] * 8
    assert leaks(tmp_path / "out") == ["key.csv"]


def test_the_contact_sheet_s_pictures_hold_nothing_from_beyond_the_ear(sample, monkeypatch):
    monkeypatch.setattr(pictures, "grey_scale", lambda _: pictures.GreyScale())
    ears = location("right")
    centre = ears.ears["right"].landmarks["cochlear_labyrinth"]
    index = np.moveaxis(np.indices(sample.array.shape, np.float32)[::-1], 0, -1)
    distance_mm = np.linalg.norm((index - sample.grid.index(centre)) * sample.grid.spacing_mm, axis=-1)

    def with_all_beyond(radius_mm):
        return pictures.pictures(
            type(sample)(np.where(distance_mm > radius_mm, 2000, sample.array), sample.affine), ears
        )

    assert with_all_beyond(27) == pictures.pictures(sample, ears) != with_all_beyond(15)
