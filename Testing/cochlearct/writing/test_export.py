from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import cochlearct
from cochlearct import Refusal, Volume
from cochlearct.cli import app
from cochlearct.geometry import affine
from cochlearct.itk import from_sitk
from cochlearct.writing import write_volume
from cochlearct.writing.export import export_dicom
from Testing.cochlearct.reading.exports import IDENTITY, enhanced, export, ramp, refusal, series
from Testing.cochlearct.writing.results import contents, restoration

OBLIQUE = affine(Rotation.from_euler("xyz", [20, -10, 30], degrees=True).as_matrix() * [0.4, 0.5, 0.6], [-46, 2, -13])
PRE_CT = Volume(ramp(OBLIQUE).array * np.float32(5), OBLIQUE, synthetic=True)


@pytest.fixture(autouse=True)
def painted(monkeypatch):
    """What the networks would paint, by side."""
    images, made = {"right": PRE_CT}, restoration()

    def restore(scan, **options):
        return replace(made, ears={side: replace(ear, pre_ct=images.get(side)) for side, ear in made.ears.items()})

    monkeypatch.setitem(vars(cochlearct), "restore", restore)
    return images


@pytest.fixture
def dicom(tmp_path):
    return export(series(FrameOfReferenceUID="1.2.9"), tmp_path / "dicom")


def headers(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


@pytest.mark.parametrize(("gain", "error"), [(1, 0), (100, 4), (0.0001, 1e-5)])
def test_itk_reads_the_series_back_with_its_geometry_and_grey_values(dicom, tmp_path, painted, gain, error):
    painted["right"] = replace(PRE_CT, array=PRE_CT.array * gain)
    folder = export_dicom(dicom, tmp_path / "out").series["right"]
    back = from_sitk(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))
    np.testing.assert_allclose(back.affine, OBLIQUE, atol=1e-5)
    np.testing.assert_allclose(back.array, PRE_CT.array * gain, atol=error)


@pytest.mark.parametrize("form", [list, lambda images: [enhanced(images)]])
def test_each_ear_is_a_new_series_in_the_study_and_frame_of_the_series_read(tmp_path, painted, form):
    painted["left"] = PRE_CT
    name = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Quixote^Müller", "PatientBirthDate": "19000101"}
    chosen = series(SeriesNumber=3, FrameOfReferenceUID="1.2.8", InstitutionName="La Mancha", **name)
    export(form(chosen) + series(levels=range(30), FrameOfReferenceUID="1.2.9", **name), tmp_path / "dicom")
    ran = CliRunner().invoke(app, ["export", str(tmp_path / "dicom"), "-o", str(tmp_path / "out"), "--series", "3"])
    assert "carry the patient's identity" in ran.output
    left, right = (headers(tmp_path / "out" / f"{side}-pre-ct-dicom") for side in ("left", "right"))
    for image in left + right:
        assert (image.StudyInstanceUID, image.FrameOfReferenceUID) == ("1.2.3", "1.2.8")
        assert all(image.get(keyword) == value for keyword, value in (IDENTITY | name).items())
        assert (image.ImageType[0], image.ImageType[-1]) == ("DERIVED", "SYNTHETIC")
        assert image.RelatedSeriesSequence[0].SeriesInstanceUID == chosen[0].SeriesInstanceUID
        assert image.SOPInstanceUID == image.file_meta.MediaStorageSOPInstanceUID
        assert "InstitutionName" not in image
    assert (left[0].Laterality, right[0].Laterality) == ("L", "R")
    assert right[0].SeriesDescription.startswith("SYNTHETIC Pre-CT, right ear")
    assert len({image.SeriesInstanceUID for image in left + right + chosen}) == 3
    assert len({image.SOPInstanceUID for image in left + right + chosen}) == 36


def test_the_export_is_never_taken_for_a_scan(dicom):
    assert "synthetic" in refusal(export_dicom(dicom, dicom).series["right"])
    np.testing.assert_array_equal(cochlearct.read(dicom).array, ramp().array)


def test_a_refused_export_writes_nothing_and_an_earlier_one_is_left_alone(dicom, tmp_path, painted):
    first = export_dicom(dicom, tmp_path / "used").series["right"]
    before = contents(first)
    write_volume(ramp(), tmp_path / "head.nrrd")
    painted.clear()
    for scan, folder, cause in (
        (dicom, "used", "already holds an export"),
        (tmp_path / "head.nrrd", "out", "original DICOM"),
        (tmp_path / "absent", "out", "cannot be opened"),
        (export(series(StudyInstanceUID=""), tmp_path / "bare"), "out", "no Study Instance UID"),
        (dicom, "out", "no synthetic Pre-CT to export .left ear: The ear holds no implant"),
    ):
        with pytest.raises(Refusal, match=cause):
            export_dicom(scan, tmp_path / folder)
    assert contents(first) == before
    assert not (tmp_path / "out").exists()
