import shutil
import zipfile

import numpy as np
import pytest
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    RLELossless,
    SecondaryCaptureImageStorage,
    XRayRadiationDoseSRStorage,
)

from cochlearct import read
from Testing.cochlearct.reading.exports import (
    TILTED,
    assert_in_place,
    compress,
    enhanced,
    export,
    ramp,
    refusal,
    series,
    truncate,
)


def test_nested_folders_with_stray_files_read_alike_as_a_folder_a_dicomdir_and_a_zip(tmp_path):
    disc, images = tmp_path / "Tête d'essai", series(TILTED)
    export(images[::2], disc / "DICOM" / "A")
    export(images[1::2], disc / "DICOM" / "B" / "C", "{}.DCM")
    report, screenshot = series(levels=[0, 0], SeriesNumber=501, ImagePositionPatient=None)
    report.SOPClassUID, screenshot.SOPClassUID = XRayRadiationDoseSRStorage, SecondaryCaptureImageStorage
    del report.PixelData
    export([report, screenshot], disc / "OTHER")
    for name, content in {"DICOMDIR": b"stale", "viewer.dat": b"\x02\x00\x00\x00\xff" * 99, "._1.dcm": b""}.items():
        (disc / name).write_bytes(content)
    for scan in (disc, disc / "DICOMDIR", shutil.make_archive(str(tmp_path / "disc"), "zip", disc)):
        assert_in_place(read(scan), TILTED)


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000"])
@pytest.mark.parametrize("signed", [0, 1])
def test_compressed_slices_are_decoded_and_rescaled_once(tmp_path, codec, signed):
    images = series(TILTED, shape=(40, 48), PixelRepresentation=signed, RescaleIntercept=200 if signed else -1024)
    volume = read(export([compress(image, codec, tmp_path) for image in images], tmp_path))
    np.testing.assert_array_equal(volume.array, ramp(TILTED, (12, 40, 48)).array)


def test_run_length_and_deflated_files_are_decoded(tmp_path):
    images = series()
    for image in images[::2]:
        image.compress(RLELossless)
    for image in images[1::2]:
        image.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    np.testing.assert_array_equal(read(export(images, tmp_path)).array, ramp().array)


@pytest.mark.filterwarnings("ignore:.*is_implicit_VR")
def test_old_files_without_a_preamble_are_read(tmp_path):
    images = series()
    for image in images:
        image.file_meta.TransferSyntaxUID, image.is_implicit_VR = ImplicitVRLittleEndian, True
    for path in export(images, tmp_path).iterdir():
        content = path.read_bytes()
        path.write_bytes(content[144 + int.from_bytes(content[140:144], "little") :])
    np.testing.assert_array_equal(read(tmp_path).array, ramp().array)


@pytest.mark.parametrize("codec", [None, "JPEG", "JPEG2000"])
def test_an_enhanced_file_is_read_with_each_frame_s_own_position_and_rescale(tmp_path, codec):
    images = series(TILTED, range(11, 5, -1), (40, 48)) + series(TILTED, range(6), (40, 48), RescaleIntercept=-1024)
    export([enhanced([compress(image, codec, tmp_path) if codec else image for image in images])], tmp_path)
    assert_in_place(read(tmp_path), TILTED)
    assert_in_place(read(tmp_path / "IM000"), TILTED)


def test_frames_without_their_own_positions_are_refused(tmp_path):
    image = series()[0]
    image.NumberOfFrames, image.PixelData = 12, ramp().array.tobytes()
    assert "left and right" in refusal(export([image], tmp_path))


def test_values_stay_int16_unless_a_slice_needs_more(tmp_path):
    assert read(export(series(RescaleSlope=2, RescaleIntercept=-1024), tmp_path / "whole")).array.dtype == np.int16
    images = series(PixelRepresentation=0, RescaleIntercept=-1024)
    images[7].PixelData = images[7].PixelData[:-2] + b"\xff\xff"
    expected = ramp().array.astype(np.float32)
    expected[7, -1, -1] = 65535 - 1024
    np.testing.assert_array_equal(read(export(images, tmp_path / "extended")).array, expected)


def test_a_fractional_rescale_gives_floats(tmp_path):
    volume = read(export(series(RescaleSlope=0.3, RescaleIntercept=-10.5), tmp_path))
    assert volume.array.dtype == np.float32
    assert_in_place(volume)


def test_bits_above_those_stored_are_ignored(tmp_path):
    images = series(BitsStored=12, HighBit=11, RescaleIntercept=300)
    for image in images:
        image.PixelData = (np.frombuffer(image.PixelData, "<u2") & 0x0FFF).tobytes()
    np.testing.assert_array_equal(read(export(images, tmp_path)).array, ramp().array)


@pytest.mark.parametrize("padding", [-2000, 32767])
def test_padding_is_never_brighter_than_the_patient(tmp_path, padding):
    images = series(RescaleIntercept=-1024)
    for image in images:
        image.add_new("PixelPaddingValue", "SS", padding)
        image.PixelData = np.full(16, padding, "<i2").tobytes() + image.PixelData[32:]
    array = read(export(images, tmp_path)).array
    np.testing.assert_array_equal(array[:, 1:], ramp().array[:, 1:])
    assert (array[:, 0].max(1) <= array[:, 1:].min((1, 2))).all()


@pytest.mark.parametrize("keep", [0, 100, 140, 200, 400, 600, 750, -300, -2])
def test_a_slice_truncated_anywhere_is_named(tmp_path, keep):
    truncate(export(series(), tmp_path, "{}.dcm") / "5.dcm", keep)
    assert "5.dcm is truncated" in refusal(tmp_path)


def test_a_truncated_compressed_slice_is_refused(tmp_path):
    export([compress(image, "JPEG", tmp_path) for image in series(shape=(40, 48))], tmp_path)
    truncate(tmp_path / "IM005", -100)
    assert "IM005 is truncated" in refusal(tmp_path)


def test_a_file_named_after_the_patient_is_pointed_to_by_number(tmp_path):
    truncate(export(series(), tmp_path, "Quixote.{:02d}.IMA") / "Quixote.05.IMA", -9)
    assert "number 6 in order of name" in refusal(tmp_path)


def test_damage_in_another_series_does_no_harm(tmp_path):
    export(series(), tmp_path)
    truncate(export(series(levels=[0], SeriesNumber=1), tmp_path / "scout") / "IM000", -500)
    assert_in_place(read(tmp_path))


def test_a_truncated_zip_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "scan.ZIP", "w") as archive:
        archive.writestr("IM000", bytes(500))
    truncate(tmp_path / "scan.ZIP", 300)
    assert "truncated" in refusal(tmp_path / "scan.ZIP")


def test_one_slice_of_a_series_asks_for_the_folder(tmp_path):
    assert "give the folder" in refusal(export(series(), tmp_path) / "IM003")
