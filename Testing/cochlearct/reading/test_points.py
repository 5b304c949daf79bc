import json

import pytest

from cochlearct import Refusal
from cochlearct.reading.points import read_contacts, read_points

POINTS = {"round_window": [6, 1, 0], "base": [0, 1, 0], "apex": [0, 1, 3]}


def write(path, points, encoding="utf-8", **markup):
    listed = [{"label": label, "position": position} for label, position in points.items()]
    path.write_text(json.dumps({"markups": [{"controlPoints": listed, **markup}]}), encoding=encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_as_people_type_them_and_ras_give_the_same_points(tmp_path, encoding):
    typed = {"Apex ": [0, -1, 3], "F-1": [9, 9, 9], "Round Window": [-6, -1, 0], "BASE": [0, -1, 0]}
    points = read_points(write(tmp_path / "p.mrk.json", typed, encoding, coordinateSystem="RAS"))
    assert {name: point.tolist() for name, point in points.by_name().items()} == POINTS


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"base": [0, 1, 0], "apex": [0, 1, 3]}, "0 points labelled 'round_window'"),
        (POINTS | {"Base": [0, 0, 0]}, "2 points labelled 'base'"),
        (POINTS | {"apex": [0, 1]}, "not a Slicer point list"),
        (POINTS | {"apex": [0, 1, 30]}, "30.0 mm from the base"),
    ],
)
def test_a_list_without_the_three_points_is_refused(tmp_path, points, cause):
    with pytest.raises(Refusal, match=cause):
        read_points(write(tmp_path / "p.mrk.json", points))


@pytest.mark.parametrize("labels", [("E4", "E3", "e1", "E 2"), ("#1", "#2", "#4", "#3")])
def test_a_contact_that_was_added_last_takes_its_place_by_its_number(tmp_path, labels):
    points = {label: [x, 0, 0] for label, x in zip(labels, (0, 1, 3, 2))} | {"Entry": [9, 9, 9]}
    contacts, entry = read_contacts(write(tmp_path / "c.mrk.json", points))
    assert (contacts[:, 0].tolist(), entry.tolist()) == ([0, 1, 2, 3], [9, 9, 9])


def test_the_anatomys_points_are_not_taken_for_contacts(tmp_path):
    with pytest.raises(Refusal, match="must hold contacts"):
        read_contacts(write(tmp_path / "p.mrk.json", POINTS))
