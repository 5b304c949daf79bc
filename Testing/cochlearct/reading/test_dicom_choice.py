import numpy as np
import pytest

from cochlearct import read
from cochlearct.geometry import affine
from cochlearct.reading import read_with_notes
from Testing.cochlearct.reading.exports import STRAIGHT, assert_in_place, export, refusal, series

CORONAL = affine([[0.5, 0, 0], [0, 0, 1], [0, -0.7, 0]])
THIN, THICK = range(24), range(0, 60, 2)


def test_a_scout_and_a_reference_image_inside_a_series_are_left_out(tmp_path):
    scout = series(CORONAL, [0], SeriesInstanceUID="1.2.4")
    reference = series(levels=[40], SeriesInstanceUID="1.2.4", ImageType=["DERIVED", "SECONDARY", "LOCALIZER"])
    volume = read(export(scout + series(SeriesInstanceUID="1.2.4") + reference, tmp_path))
    assert_in_place(volume, STRAIGHT)
    assert len(volume.array) == 12


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ({"levels": THICK}, {}),
        ({"SliceThickness": 4}, {"levels": THICK}),
        ({"ConvolutionKernel": "H30s"}, {"ConvolutionKernel": ["Ur77u", "3"]}),
        ({"ConvolutionKernel": "STANDARD"}, {"ConvolutionKernel": "BONEPLUS"}),
        ({"ImageType": ["DERIVED", "SECONDARY"]}, {}),
        ({"ImageType": ["DERIVED", "SECONDARY", "MIP"]}, {"levels": THICK}),
        ({"BodyPartExamined": "CHEST"}, {"levels": THICK}),
        ({"levels": np.arange(10) / 2}, {"levels": THICK}),
        ({}, {"shape": (14, 300)}),
    ],
)
def test_the_best_ct_of_a_study_is_taken_and_named(tmp_path, worse, better):
    images = series(**{"levels": THIN, **worse}) + series(**{"levels": THIN, **better}, SeriesNumber=5)
    _, notes = read_with_notes(export(images, tmp_path))
    assert notes[0].startswith("Read series 5 (")
    assert "--series can choose 2 (" in notes[0]


def test_read_logs_its_choice_and_nothing_of_the_patient(tmp_path, caplog):
    read(export(series() + series(levels=THICK, SeriesNumber=3), tmp_path))
    assert "Read series 3" in caplog.text
    assert not any(secret in caplog.text for secret in ("Quixote", "ZX81739", "1947"))


def test_a_series_is_chosen_by_number_or_uid(tmp_path):
    export(series(levels=THIN) + series(levels=THICK, SeriesNumber=3, SeriesInstanceUID="1.2.9"), tmp_path)
    for choice in (3, "3", "1.2.9"):
        assert len(read(tmp_path, series=choice).array) == 30
    assert "2 (24 slices of 1 mm, 0.7 mm pixels), 3 (30 slices" in refusal(tmp_path, series=4)


def test_several_studies_are_listed_by_date_for_a_choice(tmp_path):
    export(series(levels=THIN, StudyInstanceUID="1.2.1", StudyDate="19480101") + series(), tmp_path)
    for message in (refusal(tmp_path), refusal(tmp_path, series=2)):
        assert "2 studies of 1 patient;" in message
        assert "1:2 (12 slices of 1 mm, 0.7 mm pixels), 2:2 (24 slices" in message
    assert len(read(tmp_path, series="2:2").array) == 24


def test_two_patients_are_never_mixed_even_if_an_anonymiser_gave_them_the_same_uids(tmp_path):
    other = series(levels=range(12, 22), SeriesInstanceUID="1.2.4", PatientID="ZY1")
    export(series(SeriesInstanceUID="1.2.4") + other, tmp_path)
    assert "2 patients" in refusal(tmp_path)
    assert "2:2 (patient 2, 10 slices" in refusal(tmp_path)


def test_an_mri_is_refused_alone_and_passed_over_beside_a_ct(tmp_path):
    assert "MR, not CT" in refusal(export(series(levels=THIN, Modality="MR", SeriesNumber=7), tmp_path / "mr"))
    export(series(levels=THICK), tmp_path / "ct")
    assert len(read(tmp_path).array) == 30
    assert "MR, not CT" in refusal(tmp_path, series=7)


def test_a_flat_panel_volume_counts_as_a_ct(tmp_path):
    assert_in_place(read(export(series(Modality="XA"), tmp_path)))


def test_too_few_slices_are_refused(tmp_path):
    assert "too few slices (5," in refusal(export(series(levels=range(5)), tmp_path))


def test_a_synthetic_series_is_refused_alone_or_by_name_and_passed_over_beside_its_source(tmp_path):
    painted = series(levels=THIN, SeriesNumber=9, ImageType=["DERIVED", "SECONDARY", "AXIAL", "SYNTHETIC"])
    assert "synthetic" in refusal(export(painted, tmp_path / "alone"))
    both = export(painted + series(levels=THICK), tmp_path / "both")
    assert len(read(both).array) == len(THICK)
    assert "synthetic" in refusal(both, series=9)
