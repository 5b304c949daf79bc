import numpy as np
import pytest

import cochlearct


def errors_mm(location, truth):
    pairs = ((ear.landmarks, truth[side]) for side, ear in location.ears.items())
    return [
        np.linalg.norm(found[name] - point) for found, known in pairs for name, point in known.items() if name in found
    ]


def test_on_unseen_subjects_every_whole_ear_is_found_and_no_absent_one(shared_data, labels):
    errors = []
    for path in sorted((shared_data / "check").glob("*.json")):
        truth, location = labels(f"check/{path.stem}"), cochlearct.locate(path.with_suffix(".nrrd"))
        for side, view in truth["cochlea_in_view"].items():
            assert view == "cut" or (side in location.ears) == (view == "whole"), (path.stem, side)
        errors += errors_mm(location, truth)
    assert len(errors) > 35
    assert np.mean(errors) < 2.2


@pytest.mark.parametrize(("folder", "twin"), [("tilt-uneven", "dcmqa-ge"), ("tilt-two-series", "pcir-b")])
def test_tilted_dicom_gives_its_landmarks_within_3_mm(shared_data, labels, folder, twin):
    location = cochlearct.locate(shared_data / "dicom" / folder)
    assert location.content == "both"
    assert max(errors_mm(location, labels(f"train/{twin}"))) < 3


@pytest.mark.parametrize("name", ["train/skull-phantom", "train/chest", "check/ear-mri"])
def test_what_is_no_ct_of_an_ear_gives_neither(shared_data, name):
    assert cochlearct.locate(shared_data / f"{name}.nrrd").content == "neither"
