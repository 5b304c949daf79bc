import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochlearct.electrodes.finding import beads, curves, spacing, tracing
from cochlearct.electrodes.finding.tube import SECTIONS, STEP_MM

SECTIONS_MM = np.arange(SECTIONS) * STEP_MM


def bump(at_mm, sigma_mm):
    values = np.exp(-(((SECTIONS_MM - at_mm) / sigma_mm) ** 2) / 2)
    return values / values.sum()


def profile(at_mm, sigma_mm, counts=None):
    count = np.full(25, 1 / 25) if counts is None else np.bincount(counts, minlength=25) / len(counts)
    contact = sum(bump(each, sigma_mm) for each in at_mm)
    return spacing.Profile(contact, bump(at_mm[0], 0.12), bump(at_mm[-1], 0.12), count, 0.0)


def hairpin(back_mm):
    """Tip first: out along y = 1.1, round the end, and back along y = 0."""
    turn = np.linspace(np.pi / 2, 1.5 * np.pi, 20)
    points = np.r_[[[back_mm, 1.1, 0]], np.c_[0.55 * np.cos(turn), 0.55 + 0.55 * np.sin(turn), 0 * turn], [[25, 0, 0]]]
    return curves.along(points, np.arange(0, 26, 0.1))


def votes_along(line, active_mm, contacts=()):
    rng, at_mm = np.random.default_rng(0), curves.lengths_mm(line)[::2]
    return tracing.Votes(
        points=line[::2] + rng.normal(0, 0.07, (len(at_mm), 3)),
        headings=curves.frames(line)[::2, 0],
        line=np.full(len(at_mm), 0.9),
        active=np.where(at_mm <= active_mm, 0.9, 0.05),
        tip=np.exp(-at_mm / 4),
        beads=np.reshape(contacts, (-1, 3)),
        bead_strengths=np.ones(len(contacts)),
    )


@given(st.integers(8, 22), st.floats(0.8, 1.4), st.floats(2.5, 3.5))
def test_resolved_contacts_are_counted_and_placed_between_sections_with_no_catalogue(count, pitch_mm, start_mm):
    truth = start_mm + pitch_mm * np.arange(count)
    seen = profile(truth, 0.12)
    best = spacing.layouts(seen, spacing.Expected())[0]
    assert not best.is_known
    assert spacing.refined(seen, best.at_mm)[0] == pytest.approx(truth, abs=0.04)


def test_merged_contacts_are_counted_by_the_known_array_of_that_length():
    known = [np.linspace(0, 19.1, 22), np.linspace(0, 16.5, 16)]
    for array in known:
        best = spacing.layouts(profile(3 + array, 0.8, [16, 22]), spacing.Expected(known))[0]
        assert (len(best.at_mm), best.is_known) == (len(array), True)


def test_a_named_array_settles_merged_contacts_but_not_resolved_ones():
    twenty_two, sixteen = np.linspace(0, 19.1, 22), np.linspace(0, 19.5, 16)
    expected = spacing.Expected([twenty_two, sixteen], named=sixteen)
    merged, resolved = (
        spacing.layouts(profile(3 + twenty_two, sigma_mm, counts), expected)[0]
        for sigma_mm, counts in ((0.8, [16, 22]), (0.1, [22]))
    )
    assert (len(merged.at_mm), merged.is_named) == (16, True)
    assert (len(resolved.at_mm), resolved.is_named) == (22, False)


def test_frames_do_not_twist_along_a_helix():
    turn = np.linspace(0, 12, 300)
    axes = curves.frames(np.c_[3 * np.cos(turn), 3 * np.sin(turn), 0.5 * turn])
    assert axes @ axes.transpose(0, 2, 1) == pytest.approx(np.tile(np.eye(3), (300, 1, 1)), abs=1e-6)
    assert np.abs((np.diff(axes[:, 1], axis=0) * (axes[1:, 2] + axes[:-1, 2])).sum(1)).max() < 1e-3


def test_a_course_goes_round_a_fold_and_stops_counting_at_the_lead():
    line = hairpin(4)
    votes = votes_along(line, 19)
    course = tracing.courses(votes)[0]
    assert np.linalg.norm(course.line[0] - line[0]) < 0.4
    assert course.active_mm == pytest.approx(19, abs=0.8)
    assert votes.unexplained_mm(course.line) == 0
    assert votes.unexplained_mm(line[55:]) > 2


def test_widely_spaced_contacts_are_strung_round_a_fold_that_a_course_missed():
    line = hairpin(3.6)
    contacts = curves.along(line, 2.1 * np.arange(12))
    course = beads.strings(votes_along(line, 23.1, contacts), contacts[2:], line[231:250])[0]
    assert np.abs(curves.along(course.line, 2.1 * np.arange(12)) - contacts).max() < 0.5
