import base64
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from cochlearct import Refusal, Volume
from cochlearct.anatomy.result import Anatomy
from cochlearct.electrodes.measuring import measure_electrodes
from cochlearct.electrodes.predicting import predict
from cochlearct.report import slices
from cochlearct.report.content import ReportedEar
from cochlearct.report.page import render_report
from cochlearct.volume import Grid
from Testing.cochlearct.electrodes.insertions import cochlea, folded, inserted, measured, to_scan

LABEL = 'Case 7 <script>"&{{ 1 }}'


def ear(side, electrodes, **changes):
    shape = cochlea(side)
    grid = Grid.around(shape.centre, (30, 30, 30), 0.5)
    scan = Volume(np.random.default_rng(0).normal(500, 300, grid.shape), grid.affine)
    anatomy = Anatomy(shape, "synthetic_pre_ct", 0.97)
    return replace(ReportedEar(side, shape.centre, True, scan, scan, anatomy, None, electrodes), **changes)


def text_of(page):
    return " ".join(unescape(re.sub(r"(?s)<style.*</style>|<[^>]*>", " ", page)).split())


def figures_of(page):
    return [base64.b64decode(each).decode() for each in re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)]


@pytest.fixture(scope="module")
def page():
    right = measured(folded("CI632"), disabled=[1], edited=[21], edits=["One contact was moved."])
    ears = [ear("left", measured(inserted("FLEX28"), "left")), ear("right", right)]
    return render_report(ears, label=LABEL, models={"contacts": "finder-9"}, notes=["A <b>note</b>."])


def test_each_ear_starts_with_its_side_and_findings_and_holds_the_rest(page):
    text = text_of(page)
    assert f"RIGHT EAR Case: {LABEL} Cochlear implant CT report Findings Tip fold-over Present" in text
    assert f"LEFT EAR Case: {LABEL} Cochlear implant CT report Findings Tip fold-over Absent" in text
    for wanted in ("One contact was moved.", "E1*", "disabled, edited", "(heuristic)", "finder-9", "(unverified)"):
        assert wanted in text
    assert len(figures_of(page)) == 8


def test_the_page_needs_nothing_outside_it_and_the_users_text_stays_text(page):
    assert not re.findall(r'(?:src|href)="(?!data:|#)|<script|<link|@import', page)
    assert "A <b>note</b>." in text_of(page)
    with pytest.raises(Refusal, match="label"):
        render_report([], label="x" * 81)


def test_withheld_contacts_never_read_as_normal():
    text = text_of(render_report([ear("left", measure_electrodes([], None, "left", withheld="Too faint."), scan=None)]))
    assert "Too faint." in text
    assert "Absent" not in text
    assert text.partition("Findings")[2].partition("Limits")[0].count("Not assessed") == 5


def test_without_anatomy_the_contacts_are_still_shown_on_the_scan():
    electrodes = measured(inserted("SlimJ"), anatomy=False)
    page = render_report([ear("right", electrodes, anatomy=None, anatomy_withheld="Malformed.", pre_ct=None)])
    assert "The anatomy is withheld. Malformed." in text_of(page)
    view = figures_of(page)[0]
    assert "<image" in view
    assert all(f">{number}</text>" in view for number in range(1, 17))


@pytest.mark.parametrize("points", [[(-2.5, 0, -0.3)], [(0, 0, 0)] * 2, [(60, 0, 0), (0, 3, -0.3)]])
def test_whatever_points_a_user_leaves_make_a_report(points):
    assert "Not assessed" in text_of(render_report([ear("right", measured(np.array(points), noise_mm=0), pre_ct=None)]))


def test_an_unimplanted_ear_gets_predictions_and_no_ear_gets_a_warning():
    text = text_of(render_report([ear("left", None, implanted=False, scan=None, predictions=predict(cochlea("left")))]))
    assert re.search(r"FLEX28 straight 28.0 5\d0 ± \d0 \d\d% \d+ \d+ unverified", text)
    assert "Absent" not in text
    assert "No inner ear was found, so nothing was assessed." in text_of(render_report([]))


@pytest.mark.parametrize(("side", "way"), [("right", 1), ("left", -1)])
def test_the_cochlear_view_is_from_the_apex_and_not_mirrored(side, way):
    plane = slices.basal_turn(cochlea(side))
    x, y, _ = plane.local(to_scan(inserted("CI622"), side))[::-1].T
    assert np.sign(np.diff(np.unwrap(np.arctan2(y, x))).sum()) == way
    assert plane.local(cochlea(side).point("apex"))[2] > 2


def test_a_slice_shows_a_voxel_where_the_overlay_draws_its_point():
    grid = Grid.around((3, 4, 5), (41, 41, 41), 0.4, np.array([[0, -1.0, 0], [1, 0, 0], [0, 0, -1]]))
    array = np.zeros(grid.shape)
    array[20, 28, 11] = 1
    plane, point = slices.axial(grid.centre), (grid.affine @ (11, 28, 20, 1))[:3]
    pixels = plane.values(Volume(array, grid.affine))
    row, column = np.unravel_index(np.nanargmax(pixels), pixels.shape)
    shown = (np.array([column, row]) + 0.5) / len(pixels) * 2 * plane.half_mm - plane.half_mm
    assert shown == pytest.approx(plane.local(point)[:2], abs=0.1)


@pytest.mark.skipif(not all(map(shutil.which, ("chromium", "pdftotext"))), reason="needs Chromium and Poppler")
def test_every_printed_page_carries_its_side_and_the_label_and_no_path(page, tmp_path):
    source, printed = tmp_path / "Quixote.html", tmp_path / "report.pdf"
    source.write_text(page, encoding="utf-8")
    quiet = "headless disable-gpu no-first-run disable-background-networking disable-component-update disable-sync"
    flags = [*quiet.split(), f"user-data-dir={tmp_path / 'profile'}", f"print-to-pdf={printed}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    subprocess.run(["chromium", *(f"--{flag}" for flag in flags), source.as_uri()], check=True, capture_output=True)
    text = subprocess.run(["pdftotext", printed, "-"], check=True, capture_output=True, text=True).stdout
    pages = text.split("\f")[:-1]
    sides = [" ".join(re.findall("(RIGHT|LEFT) EAR", each)) for each in pages]
    assert list(dict.fromkeys(sides)) == ["RIGHT", "LEFT", "RIGHT LEFT"]
    assert all(LABEL in each for each in pages)
    assert "Quixote" not in text
