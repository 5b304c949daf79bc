import csv
import io

import numpy as np
import pytest

from cochlearct.electrodes.bands import default_edges_hz
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.frequencies import ganglion_hz
from cochlearct.electrodes.measuring import measure_electrodes
from cochlearct.electrodes.tables import contacts_csv
from Testing.cochlearct.electrodes.insertions import column, folded, inserted, measured


@pytest.mark.parametrize(
    ("name", "tip_hz", "base_hz"), [("CI622", 250, 7438), ("FLEX28", 120, 7410), ("SlimJ", 333, 6665)]
)
def test_the_tip_has_the_makers_lowest_channel_and_mismatch_is_in_semitones(name, tip_hz, base_hz):
    tip, *_, base = measured(inserted(name)).contacts
    assert (tip.default_hz, base.default_hz) == (tip_hz, base_hz)
    assert tip.frequency_hz == pytest.approx(tip_hz * 2 ** (tip.mismatch_semitones / 12))


def test_the_angles_uncertainty_is_carried_into_semitones():
    sharp, blurred = (measured(inserted("FLEX28"), error_mm=error).contacts[2] for error in (0.05, 0.5))
    assert blurred.error_semitones > 1.3 * sharp.error_semitones
    span = 12 * np.log2(np.divide(*ganglion_hz(sharp.angle_deg + sharp.angle_error_deg * np.array([-1, 1]))))
    assert sharp.error_semitones == pytest.approx(span / 2, rel=0.25)


@pytest.mark.parametrize("name", ["CI632", "CI624", "FLEX20", "FLEX34", "SlimJ", "EVO"])
@pytest.mark.parametrize("disabled", [(), (1, 2, 7)])
def test_the_place_based_table_tiles_the_makers_range_among_the_contacts_that_are_on(name, disabled):
    electrodes, maker = measured(inserted(name), disabled=disabled), load_catalogue().find(name).maker
    assert {contact.number for contact in electrodes.contacts if contact.place_band is None} == set(disabled)
    low, high = np.array([band for band in column(electrodes, "place_band") if band]).T
    assert (low[0], high[-1]) == maker.range_hz
    assert (low[1:] == high[:-1]).all()
    assert (high > low).all()
    assert ((low - low[0]) % maker.band_step_hz == 0).all()


def test_the_place_based_table_lessens_the_mismatch():
    electrodes = measured(inserted("FLEX28", 3))
    before, after = (np.abs(column(electrodes, name)) for name in ("mismatch_semitones", "place_mismatch_semitones"))
    assert after.mean() < before.mean() / 2
    assert after[2:5].max() < 1.5


def test_disabling_contacts_shares_the_default_table_among_the_rest():
    electrodes = measured(inserted("CI622"), disabled=[1], switched_off=[20])
    assert column(electrodes, "current_band")[-3:] == [(6938, 7938), None, None]
    maker = electrodes.identity.maker
    assert all((np.diff(default_edges_hz(maker, channels)) >= 125).all() for channels in range(1, 23))


def test_the_patients_table_is_used_and_what_it_lacks_is_disabled():
    table = {number: (200.0 * (22 - number), 200.0 * (23 - number)) for number in range(1, 21)}
    electrodes = measured(inserted("EVO"), table={number: table[number] for number in range(2, 21)})
    tip, base = electrodes.contacts[0], electrodes.contacts[-1]
    assert (tip.default_hz, tip.current_band, base.disabled) == (None, (400, 600), True)
    assert tip.frequency_hz == pytest.approx(500 * 2 ** (tip.current_mismatch_semitones / 12))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"table": {n: (9000 - 500 * n, 9500 - 500 * n) for n in range(1, 13)}}, "at the base"),
        ({"disabled": [22]}, "E22"),
    ],
)
def test_another_makers_map_is_not_laid_over_the_contacts(options, cause):
    electrodes = measured(inserted("FLEX28"), **options)
    assert cause in electrodes.notes[0]
    assert not electrodes.has_table


def test_an_even_perimodiolar_array_keeps_its_contacts_and_one_that_stands_off_is_named():
    points = inserted("Mid-Scala", 3.5)
    assert not any(column(measured(points, noise_mm=0), "switch_off"))
    points[6, :2] *= 1.6
    electrodes = measured(points, noise_mm=0, edited=[6])
    assert [index for index, reason in enumerate(column(electrodes, "switch_off")) if reason] == [6]
    assert electrodes.contacts[6].switch_off.startswith(("Competes with E6", "Competes with E8"))


def test_folded_contacts_are_named_and_left_out_of_the_table():
    tip = measured(folded("CI632")).contacts[0]
    assert (tip.switch_off[:6], tip.place_band) == ("Folded", None)


def test_each_curve_dips_at_its_own_contacts_place():
    electrodes = measured(inserted("CI632", 3.5))
    curves = electrodes.curves
    dips_hz = curves.frequency_hz[np.where(curves.own_turn, curves.distance_mm, np.inf).argmin(1)]
    assert dips_hz == pytest.approx(column(electrodes, "frequency_hz"), rel=0.2)


def test_the_csv_has_a_row_for_each_contact_and_never_hides_that_they_were_withheld():
    rows = list(csv.DictReader(io.StringIO(contacts_csv(measured(inserted("FLEX28", -1), "left")))))
    assert [(row["side"], row["label"]) for row in rows] == [("left", f"E{n}") for n in range(1, 13)]
    assert (rows[-1]["angle_deg"], rows[0]["extracochlear_contacts"]) == ("", "present")
    (row,) = csv.DictReader(io.StringIO(contacts_csv(measure_electrodes([], None, "left", withheld="Too faint."))))
    assert (list(row.values()).count("not assessed"), row["withheld"]) == (5, "Too faint.")
