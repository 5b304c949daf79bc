import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.frequencies import ganglion_hz, organ_of_corti_hz
from cochlearct.electrodes.measuring import measure_electrodes
from cochlearct.electrodes.predicting import predict
from cochlearct.electrodes.result import ABSENT, FINDINGS, NOT_ASSESSED, PRESENT
from cochlearct.electrodes.tables import contact_rows
from cochlearct.electrodes.wording import describe_array, describe_insertion
from Testing.cochlearct.electrodes.insertions import (
    MEAN,
    WINDOW,
    cochlea,
    column,
    folded,
    inserted,
    laid,
    measured,
    to_scan,
    track,
    true_angles_deg,
)

NAMES = [array.name for array in load_catalogue().arrays]
FAMILIES = ["Slim Modiolar", "Slim Straight", "SlimJ", "FLEX28"]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", NAMES)
def test_a_normal_insertion_is_recognised_measured_and_has_no_finding(name, side):
    points, array = inserted(name), load_catalogue().find(name)
    electrodes = measured(points, side)
    assert electrodes.having(ABSENT) == list(FINDINGS)
    assert array in electrodes.identity.fitting
    assert electrodes.identity.maker == array.maker
    assert column(electrodes, "angle_deg") == pytest.approx(true_angles_deg(points), abs=8)
    assert column(electrodes, "depth_mm") == pytest.approx(array.active_mm + 1.5 - array.offsets_mm, abs=0.7)
    assert set(column(electrodes, "scala")) <= {"tympani", "uncertain"}
    assert measured(points, side, anatomy=False).findings["tip_fold_over"].status == ABSENT


@pytest.mark.parametrize("shift_mm", [(0, 0, 0), (0.3, -0.3, 0.5), (-0.3, 0.2, -0.5)])
def test_widely_spaced_contacts_on_another_models_spiral_unwrap_to_two_turns(shift_mm):
    # Pietsch's mean lateral wall, every 90 degrees
    radius = (5.75, 4.33, 3.31, 2.62, 2.19, 1.96, 1.85, 1.81, 1.75)
    height = (-2.55, -2.9, -2.83, -2.52, -2.1, -1.66, -1.28, -0.97, -0.74)
    angle = np.linspace(0, 4 * np.pi, 200)
    r, z = (np.interp(angle, np.linspace(0, 4 * np.pi, 9), values) for values in (radius, height))
    points = laid("FLEXSOFT", np.c_[(r - 0.35) * np.cos(angle), (r - 0.35) * np.sin(angle), z + 2.45]) + shift_mm
    electrodes = measured(points)
    assert column(electrodes, "angle_deg") == pytest.approx(true_angles_deg(points), abs=8)
    assert electrodes.insertion_angle_deg > 690
    assert not {"tip_fold_over", "extracochlear_contacts", "misplaced_array"} & set(electrodes.having(PRESENT))


@pytest.mark.parametrize("anatomy", [True, False])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_fold_over_is_found_with_or_without_the_anatomy(name, anatomy):
    electrodes = measured(folded(name, 300, 180), anatomy=anatomy)
    assert electrodes.findings["tip_fold_over"].status == PRESENT
    assert (electrodes.contacts[0].folded, electrodes.contacts[8].folded) == (True, False)
    if anatomy:
        assert electrodes.insertion_angle_deg == pytest.approx(290, abs=25)
    else:
        assert electrodes.having(NOT_ASSESSED) == list(FINDINGS)[1:]


@pytest.mark.parametrize("anatomy", [True, False])
def test_a_reversed_order_a_kinked_lead_and_doubled_contacts_are_no_fold_over(anatomy):
    normal = inserted("FLEX24")
    kinked = laid("Slim Straight", np.r_[[WINDOW], track()], 14, way_out=(-0.1, 0.5, -1))
    ghost = normal + np.array([0.5, 0.3, 0.3])
    for points in (normal[::-1], kinked, np.stack([ghost, normal], 1).reshape(-1, 3), np.r_[ghost[::-1], normal]):
        assert measured(points, anatomy=anatomy).findings["tip_fold_over"].status != PRESENT


def test_contacts_listed_from_the_base_keep_their_angles_but_get_no_numbers_or_findings():
    points = inserted("FLEX24")
    electrodes = measured(points[::-1], array="FLEX24")
    assert column(electrodes, "angle_deg") == pytest.approx(true_angles_deg(points)[::-1], abs=8)
    assert electrodes.having(NOT_ASSESSED) == list(FINDINGS)
    assert "reverse" in electrodes.identity.withheld
    assert set(column(electrodes, "number")) == set(column(electrodes, "switch_off")) == {None}


@pytest.mark.parametrize(("name", "spare_mm", "outside"), [("FLEX28", -1, 1), ("FLEX28", -11, 6), ("CI622", -3.2, 4)])
def test_contacts_before_the_round_window_are_outside_and_have_no_frequency(name, spare_mm, outside):
    electrodes = measured(inserted(name, spare_mm))
    assert electrodes.having(PRESENT) == ["extracochlear_contacts"]
    assert column(electrodes, "scala").count("outside") == outside
    assert column(electrodes, "frequency_hz").count(None) == outside
    assert electrodes.contacts[-1].depth_mm == pytest.approx(spare_mm, abs=0.5)
    assert (electrodes.entry_kind, electrodes.contacts[-1].switch_off) == ("round_window", "Outside the cochlea.")


def test_depth_counts_from_a_cochleostomy_that_the_contacts_cross_or_the_user_gives():
    wall = MEAN.tubes[0][np.searchsorted(np.arange(-7.5, 900, 7.5), 30), 0]
    path = np.r_[[wall], track(45)]
    crossed = measured(laid("CI622", path, 17, way_out=(1, 0.2, 0)))
    told = measured(laid("CI622", path, 23), entry=to_scan(wall))
    for electrodes, depth_mm in ((crossed, 17), (told, 23)):
        assert electrodes.entry_kind == "cochleostomy"
        assert electrodes.insertion_depth_mm == pytest.approx(depth_mm, abs=0.6)
    assert "assumed" in describe_insertion(measured(laid("CI622", path, 23)))


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("from_deg", "finding"), [(180, "translocation"), (-50, "scala_vestibuli_insertion")])
def test_crossing_into_the_scala_vestibuli_is_told_from_starting_there(name, from_deg, finding):
    electrodes = measured(inserted(name, 2.5, vestibuli_from_deg=from_deg, outward=0.2))
    assert electrodes.having(PRESENT) == [finding]
    assert electrodes.contacts[0].scala == "vestibuli"


def test_an_array_on_the_partition_has_an_uncertain_scala_and_no_verdict():
    electrodes = measured(laid("FLEX24", (track(outward=0.1) + track(outward=0.1, vestibuli_from_deg=-50)) / 2, 22))
    assert column(electrodes, "scala").count("uncertain") > 9
    assert electrodes.having(NOT_ASSESSED) == ["translocation", "scala_vestibuli_insertion"]


@pytest.mark.parametrize(
    ("path", "where"),
    [
        ([WINDOW, MEAN.point("vestibule"), (4, -12, -5)], "vestibule"),
        ([(8, 0, 1), (6.5, 4, 2), (2, 6.5, 3), (-3, 6, 3)], "middle ear"),
    ],
)
def test_an_array_that_missed_the_cochlea_gets_no_angles_and_no_advice(path, where):
    electrodes = measured(laid("Mid-Scala", np.array(path)))
    assert electrodes.having(PRESENT) == ["extracochlear_contacts", "misplaced_array"]
    assert where in electrodes.findings["misplaced_array"].reason
    assert (electrodes.having(ABSENT), electrodes.insertion_angle_deg, electrodes.curves) == ([], None, None)
    assert electrodes.advice_withheld


def test_a_perimodiolar_array_lies_nearer_the_modiolus_and_wraps_tighter():
    near, far = measured(inserted("CI632", outward=-0.6)), measured(inserted("CI622", outward=0.8))
    assert np.median(column(near, "modiolar_distance_mm")) == pytest.approx(0.45, abs=0.2)
    assert np.median(column(far, "modiolar_distance_mm")) == pytest.approx(1.7, abs=0.3)
    assert (near.wrapping_factor, far.wrapping_factor) == pytest.approx((0.52, 0.9), abs=0.08)


def test_both_maps_give_the_published_frequencies():
    assert ganglion_hz([90, 360, 720]) == pytest.approx([6193, 785, 58])
    assert np.isnan(ganglion_hz(721))
    assert organ_of_corti_hz([90, 360, 720]) == pytest.approx([6662, 921, 137], rel=0.005)


def test_predicted_angles_match_published_medians_and_shrink_in_a_larger_cochlea():
    usual, large = (
        {p.array.name: p for p in predict(type(MEAN)(cochlea("left").vertices * size))} for size in (1, 1.1)
    )
    angles_deg = [usual[name].angle_deg for name in ("FLEX24", "FLEX28", "Contour Advance")]
    assert angles_deg == pytest.approx([408, 575, 381], abs=30)
    assert all(
        large[name].angle_deg < usual[name].angle_deg and large[name].coverage < usual[name].coverage for name in NAMES
    )


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(*[st.integers(-14, 14)] * 3), max_size=30), st.booleans(), st.sampled_from([None, "FLEX20"]))
@example([], True, None)
@example([(0, 0, 0)], True, "FLEX20")
@example([(-5, 0, -1)] * 2, True, None)
@example([(-5, 0, -1)] * 12, True, "FLEX20")
@example([(0, 0, 0)] * 12, False, None)
def test_any_points_at_all_are_measured_without_a_crash_or_a_nan(halves_mm, anatomy, array):
    electrodes = measured(np.reshape(halves_mm, (-1, 3)) / 2, anatomy=anatomy, noise_mm=0, array=array, disabled=[1])
    assert list(electrodes.findings) == list(FINDINGS)
    assert "nan" not in f"{contact_rows(electrodes)} {describe_array(electrodes)} {describe_insertion(electrodes)}"
    assert len(halves_mm) > 5 or electrodes.having(NOT_ASSESSED) == list(FINDINGS)


def test_withheld_contacts_leave_every_finding_not_assessed():
    electrodes = measure_electrodes([], cochlea(), "right", withheld="Too faint.")
    assert {(each.status, each.reason) for each in electrodes.findings.values()} == {(NOT_ASSESSED, "Too faint.")}


def test_without_anatomy_only_an_array_wider_than_a_cochlea_is_said_to_lie_outside():
    inside = inserted("FLEX28")
    pulled_out = np.r_[inside[3:], inside[-1] + np.arange(1, 4)[:, None] * (inside[-1] - inside[-2])]
    findings = [measure_electrodes(each, None, "right").findings for each in (inside, pulled_out)]
    assert [each["extracochlear_contacts"].status for each in findings] == [NOT_ASSESSED, PRESENT]


def test_measuring_needs_nothing_that_slicer_lacks():
    modules = "cochlearct.electrodes.measuring, cochlearct.electrodes.predicting, cochlearct.writing.markups"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not {"torch", "vtkmodules", "jinja2", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("spare_mm", [1.5, 2.5, 3.5, 5])
@pytest.mark.parametrize("outward", [0.5, 0.8])
def test_an_array_that_rides_the_lateral_wall_is_not_taken_to_enter_through_it(spare_mm, outward):
    electrodes = measured(inserted("FLEX24", spare_mm, outward=outward))
    assert "round_window" in electrodes.entry_kind
    assert electrodes.contacts[-1].depth_mm == pytest.approx(spare_mm, abs=0.5)


def test_a_tip_that_rises_just_above_the_partition_is_not_called_normal():
    lower, upper = track(outward=0.1), track(outward=0.1, vestibuli_from_deg=300)
    electrodes = measured(laid("FLEX24", 0.4 * lower + 0.6 * upper, 22), noise_mm=0)
    assert electrodes.having(NOT_ASSESSED) == ["translocation"]
