import json

import pytest

from cochlearct import Refusal
from cochlearct.reading.points import read_points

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
