import json

import numpy as np
import pytest

from cochlearct import Refusal
from cochlearct.electrodes.catalogue import CATALOGUE_FILE, load_catalogue
from cochlearct.electrodes.wording import describe_array
from Testing.cochlearct.electrodes.insertions import column, inserted, measured

TWIN = {"name": "Twin 12", "maker": "cochlear", "contacts": 12, "active_mm": 23.1, "insert_mm": 28}


def extended(tmp_path, **content):
    (tmp_path / "more.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return load_catalogue(tmp_path / "more.json")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" flex 28 ", "FLEX28"),
        ("MedEl Flex-Soft", "FLEXSOFT"),
        ("ci622", "Slim Straight"),
        ("Cochlear™ Nucleus® CI632 (Slim Modiolar)", "Slim Modiolar"),
        ("AB HiFocus Mid Scala", "Mid-Scala"),
        ("1j", "HiFocus 1J"),
    ],
)
def test_an_array_is_found_as_people_type_it(typed, name):
    assert load_catalogue().find(typed).name == name


@pytest.mark.parametrize("typed", ["FLEX29", "Cochlear", "Cochlear FLEX28", "CI622 Slim Modiolar", "Slim", "?"])
def test_a_name_that_is_unknown_ambiguous_or_at_odds_with_itself_is_refused(typed):
    with pytest.raises(Refusal, match="There is no array"):
        load_catalogue().find(typed)


def test_every_shipped_figure_names_its_source_and_no_array_passes_for_verified():
    content = json.loads(CATALOGUE_FILE.read_text())
    for entry in content["makers"] + content["arrays"]:
        figures = [figure for name, figure in entry.items() if name not in ("name", "maker", "aliases")]
        assert all(figure["source"] in content["sources"] for figure in figures)
    assert not any(array.verified for array in load_catalogue().arrays)


def test_a_users_file_adds_arrays_and_replaces_a_makers_table(tmp_path):
    sheet = {"value": "Apical", "source": "sheet"}
    maker = {"name": "med-el", "first_contact": sheet, "band_edges_hz": list(range(100, 1400, 100))}
    sources = {"sheet": {"text": "Data sheet", "verified": True}}
    catalogue = extended(tmp_path, sources=sources, makers=[maker], arrays=[TWIN])
    assert (catalogue.find("twin12").maker.name, catalogue.find("twin12").verified) == ("Cochlear", False)
    assert catalogue.find("FLEX28").maker.sources["first_contact"].verified
    assert measured(inserted("FLEX24"), catalogue=catalogue).contacts[0].default_hz == 150


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "holds no"),
        ({"arrays": [TWIN | {"maker": "Acme"}]}, "maker 'Acme'"),
        ({"arrays": [TWIN | {"contacts": 1}]}, "contacts 1"),
        ({"arrays": [TWIN | {"contacts": 12.5}]}, "whole number"),
        ({"arrays": [TWIN | {"active_mm": "long"}]}, "active_mm"),
        ({"arrays": [TWIN | {"pitch": 2}]}, "pitch"),
        ({"arrays": [{"name": "Bare", "maker": "AB"}]}, "contacts"),
        ({"makers": [{"name": "Acme", "first_contact": "left"}]}, "apical"),
        ({"makers": [{"name": "Acme", "first_contact": "basal", "band_edges_hz": [900, 100]}]}, "do not rise"),
        ({"sources": {"s": {"text": "x", "verified": "false"}}, "arrays": [TWIN]}, "true or false"),
    ],
)
def test_a_faulty_catalogue_is_refused(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        extended(tmp_path, **content)


@pytest.mark.parametrize(
    ("name", "tip", "base"), [("CI622", 22, 1), ("FLEX28", 1, 12), ("SlimJ", 1, 16), ("EVO", 20, 1)]
)
def test_each_maker_numbers_its_own_way(name, tip, base):
    labels = column(measured(inserted(name)), "label")
    assert (labels[0], labels[-1]) == (f"E{tip}", f"E{base}")


def test_arrays_of_one_pitch_all_fit_and_none_is_chosen_unless_named():
    identity = measured(inserted("FLEX26")).identity
    assert (identity.array, {array.name for array in identity.fitting}) == (None, {"FLEX24", "FLEX26"})
    assert measured(inserted("FLEX26"), array="flex26").identity.array.name == "FLEX26"
    assert measured(inserted("FLEX28")).identity.array.name == "FLEX28"


def test_a_wrong_pitch_is_flagged_but_the_same_maker_and_count_keep_their_numbers():
    electrodes = measured(inserted("FLEX28"), array="FLEX24")
    assert "does not match the FLEX24" in describe_array(electrodes)
    assert (electrodes.identity.array, electrodes.contacts[0].label) == (None, "E1")


def test_doubt_of_the_maker_or_the_count_withholds_numbers_and_advice(tmp_path):
    points = inserted("FLEX28", -3)
    marker = 2 * points[-1:] - points[-2:-1]
    for electrodes, cause in (
        (measured(points, count_sure=False, disabled=[12]), "in doubt"),
        (measured(points[:-1], disabled=[12]), "11 contacts"),
        (measured(points, array="CI622", disabled=[12]), "disagree"),
        (measured(points, catalogue=extended(tmp_path, arrays=[TWIN]), disabled=[12]), "more than one maker"),
        (measured(np.r_[np.delete(points, 6, 0), marker], array="FLEX28", disabled=[12]), "missing between #6 and #7"),
    ):
        assert cause in electrodes.identity.withheld
        assert electrodes.contacts[0].label == "#1"
        assert {value for name in ("switch_off", "default_hz", "place_band") for value in column(electrodes, name)} == {
            None
        }
        assert electrodes.findings["extracochlear_contacts"].status == "present"
        assert not any(column(electrodes, "disabled"))
        assert "were not used" in electrodes.notes[0]


def test_naming_the_array_settles_a_doubtful_count():
    assert measured(inserted("CI632"), count_sure=False, array="CI632").contacts[0].label == "E22"
