import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cochlearct import Refusal
from cochlearct.anatomy.shape import Cochlea
from cochlearct.volume import Grid, Volume
from training.data.prepared import Prepared
from training.independent import cache, cases
from training.independent.beam import WATER, Beam, passed
from training.independent.implant import SHAPES, build
from training.independent.plan import FAMILIES, plan, stream
from training.independent.protocols import KINDS
from training.simulation import scanners
from training.simulation.arrays import ARRAYS
from training.simulation.cases import Case
from training.simulation.insertion import OUTCOMES, Insertion, evenly

TRAINING = Path(cache.__file__).parents[1]


def coiled(name, shape):
    turn = np.linspace(0, 12, 400)
    path = evenly(np.c_[(1.5 + turn / 3) * np.cos(turn), (1.5 + turn / 3) * np.sin(turn), turn / 4])
    design = replace(next(design for design in ARRAYS if design.name == name), contact_shape=shape)
    return Insertion(design, "full", False, path, path[400], 20.0)


def volume_mm3(solid):
    return solid.each_mm3 * len(solid.points)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_contact_is_foil_with_its_centroid_at_the_stated_position(rng, shape):
    insertion = coiled("Slim Straight", shape)
    contacts = build(rng, insertion, np.zeros(3), 0.035).contacts
    assert np.allclose([contact.points.mean(0) for contact in contacts], insertion.contacts, atol=1e-6)
    assert all(0.002 < volume_mm3(contact) < 0.04 for contact in contacts)
    assert all(np.linalg.norm(c.points - c.points.mean(0), axis=1).max() < 0.5 for c in contacts)


def test_no_contact_shape_is_one_of_the_training_simulators():
    assert not set(SHAPES) & {"ball", *(design.contact_shape for design in ARRAYS)}


def test_a_marker_contact_lies_behind_the_last_one(rng):
    insertion = coiled("Mid-Scala", "dish")
    contacts = build(rng, insertion, np.zeros(3), 0.035).contacts
    assert len(contacts) == 17
    assert np.allclose(contacts[-1].points.mean(0), insertion.at(insertion.design.offsets_mm()[-1] + 3), atol=1e-6)


def test_wires_wind_inside_the_carrier(rng):
    insertion = coiled("Slim Straight", "helix")
    implant = build(rng, insertion, np.zeros(3), 0.035)
    wires, carrier = (
        np.linalg.norm(solid.points[::40, None] - insertion.path, axis=-1).min(1)
        for solid in (implant.wires, implant.carrier)
    )
    assert 0.08 < np.median(wires) < wires.max() < carrier.max() < 0.31


def test_voxels_keep_a_solids_volume_and_centroid(rng):
    contact = build(rng, coiled("EVO", "c_sleeve"), np.zeros(3), 0.035).contacts[3]
    grid = Grid.around(contact.points[0], (14, 15, 16), 0.2)
    shares = contact.shares(grid)
    assert shares.sum() * 0.2**3 == pytest.approx(volume_mm3(contact), rel=1e-4)
    centroid = np.average(np.argwhere(np.ones(grid.shape)), 0, shares.ravel())[::-1]
    assert np.allclose(centroid, grid.index(contact.points.mean(0)), atol=1e-3)


def test_platinum_hardens_the_beam_as_a_tabulated_spectrum_says():
    spectrum = Beam.of(120, 8).behind(np.full(4, 160.0), np.full(4, 20.0))
    added = -np.log(passed(spectrum, np.array([0.025, 0.1, 0.25, 0.5])))
    assert added == pytest.approx([0.27, 1.02, 2.35, 4.25], rel=0.06)
    assert spectrum[0] @ WATER / spectrum[0].sum() == pytest.approx(0.01866, rel=0.02)


def test_the_water_correction_gives_back_a_depth_of_water():
    beam, depths_mm = Beam.of(90, 5), np.array([120.0, 200, 400])
    assert beam.as_water_mm(beam.behind(depths_mm, 0 * depths_mm).sum(-1)) == pytest.approx(depths_mm, abs=1)


def test_two_hundred_cases_balance_scanners_makers_shapes_and_outcomes():
    plans = [plan(number) for number in range(200)]
    assert [each.kind for each in plans[:8]] == 2 * list(KINDS) == 2 * list(scanners.KINDS)
    assert len({each.design.name for each in plans}) == 16
    for family in FAMILIES:
        ours = [each for each in plans if each.design.name in family]
        assert 48 <= len(ours) <= 52
        assert len({(each.kind, each.design.contact_shape) for each in ours}) == len(KINDS) * len(SHAPES)
    outcomes = Counter(each.outcome for each in plans)
    assert all(abs(outcomes[name] / 200 - share) < 0.015 for name, share in OUTCOMES.items())


def test_every_case_has_its_own_stream():
    assert len({stream(split, number).random() for split in ("validation", "check") for number in range(50)}) == 100
    assert stream("check", 3).random() == stream("check", 3).random()


@pytest.fixture
def stored(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "has_rtk", lambda: False)
    post, pre = (Volume(rng.integers(-1000, 30000, (3, 4, 5), np.int16), np.diag([0.3, 0.3, 0.5, 1])) for _ in "ab")
    cochlea, scanner = Cochlea(rng.normal(size=(9, 3))), scanners.random_scanner(rng)
    case = Case(post, pre, cochlea, scanner, coiled("SlimJ", "rod"), None, True)
    cache.save(tmp_path / "check" / "0000.npz", case)
    return case


def test_a_stored_case_comes_back_whole_without_rtk(stored, tmp_path):
    (case,) = cases(Prepared(tmp_path, "check"), tmp_path, 1)
    assert (case.scanner, case.insertion.design) == (stored.scanner, stored.insertion.design)
    assert (case.insertion.outcome, case.insertion.depth_mm) == ("full", 20)
    for part in (
        lambda c: c.post.array,
        lambda c: c.pre.array,
        lambda c: c.post.affine,
        lambda c: c.cochlea.vertices,
        lambda c: c.insertion.contacts,
        lambda c: c.insertion.entry,
    ):
        assert np.array_equal(part(case), part(stored))


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize(("split", "count"), [("check", 2), ("validation", 1)])
def test_a_missing_case_is_refused_at_once_naming_the_extra(tmp_path, split, count):
    with pytest.raises(Refusal, match=r"\[rtk\]"):
        cases(Prepared(tmp_path, split), tmp_path, count)


def test_reading_the_set_does_not_load_itk():
    code = "import sys, training.independent.cache as c; c.has_rtk(); sys.exit('itk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=TRAINING.parent).returncode == 0


def test_only_evaluation_imports_the_independent_set():
    users = {
        path.relative_to(TRAINING).parts[0]
        for path in TRAINING.rglob("*.py")
        if "training.independent" in path.read_text(encoding="utf-8")
    }
    assert users <= {"independent", "evaluation"}
