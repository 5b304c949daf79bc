import os
import subprocess
import sys
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cochlearct import Volume, read
from cochlearct.geometry import affine
from cochlearct.itk import from_sitk, to_sitk
from cochlearct.reading import limits, read_with_notes
from cochlearct.watermark import watermarked
from cochlearct.writing import write_volume
from Testing.cochlearct.reading.exports import (
    FORMATS,
    STRAIGHT,
    TILTED,
    TO_RAS,
    assert_in_place,
    ramp,
    refusal,
    truncate,
    write,
)


def nrrd(path, fields, sizes="16 14 12"):
    header = f"NRRD0004\ntype: short\ndimension: {len(sizes.split())}\nsizes: {sizes}\n{fields}\n"
    path.write_bytes(f"{header}endian: little\nencoding: raw\n\n".encode() + ramp().array.tobytes())
    return path


@given(
    angles=st.tuples(*[st.integers(-180, 180)] * 3),
    order=st.permutations(range(3)),
    signs=st.tuples(*[st.sampled_from([-1, 1])] * 3),
    base=st.sampled_from([STRAIGHT, TILTED]),
    extension=st.sampled_from(FORMATS),
)
def test_any_pose_axis_order_handedness_and_format_stays_in_place(
    tmp_path_factory, angles, order, signs, base, extension
):
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    matrix = affine(turn) @ base @ affine(np.eye(3)[order] * signs)
    assert_in_place(read(write(ramp(matrix), tmp_path_factory.mktemp("scan") / f"head{extension}")), matrix)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_tilted_scan_keeps_its_shear_under_an_accented_upper_case_name(tmp_path, extension):
    path = write(ramp(TILTED), tmp_path / f"head{extension}", compress=True)
    assert_in_place(read(str(path.rename(tmp_path / f"Tête d'essai [1]{extension.upper()}"))), TILTED)


@pytest.mark.parametrize("extension", [".nrrd", ".mha", ".nii.gz"])
@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32, np.float32, np.float64])
def test_values_and_their_type_are_kept(tmp_path, extension, dtype):
    stored = (ramp().array + 1024).astype(dtype)
    array = read(write(Volume(stored, STRAIGHT), tmp_path / f"head{extension}")).array
    assert array.dtype == dtype
    np.testing.assert_array_equal(array, stored)


@pytest.mark.parametrize(("slope", "dtype"), [(1, np.int16), (0.5, np.float32)])
def test_a_nifti_rescale_is_applied_in_the_narrowest_type(tmp_path, slope, dtype):
    stored = (ramp().array / slope + 1025).astype(np.uint16)
    image = nibabel.Nifti1Image(stored.T, TO_RAS @ STRAIGHT)
    image.header.set_slope_inter(slope, -1024 * slope)
    nibabel.save(image, tmp_path / "head.nii")
    array = read(tmp_path / "head.nii").array
    assert array.dtype == dtype
    np.testing.assert_array_equal(array, ramp().array + slope)


def test_a_nifti_from_itk_lies_where_itk_put_it(tmp_path):
    matrix = affine(Rotation.from_euler("xz", [20, 45], degrees=True).as_matrix()) @ STRAIGHT
    sitk.WriteImage(to_sitk(ramp(matrix)), str(tmp_path / "head.nii"))
    assert_in_place(read(tmp_path / "head.nii"), matrix)


def test_a_nifti_in_metres_with_only_a_qform_is_read_in_millimetres(tmp_path):
    image = nibabel.Nifti1Image(ramp().array.T, None)
    image.set_qform(np.diag([-0.001, -0.001, 0.001, 1]) @ STRAIGHT, code=1)
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "head.nii")
    assert_in_place(read(tmp_path / "head.nii"), STRAIGHT)


@pytest.mark.parametrize(("space", "x", "y"), [("RAS", -1, -1), ("LAS", 1, -1), ("LPS", 1, 1)])
def test_each_anatomical_nrrd_space_becomes_lps(tmp_path, space, x, y):
    fields = f"space directions: ({x / 2},0,0) (0,{y * 0.7},0) (0,0,1)\nspace origin: ({-4 * x},{3 * y},2)"
    assert_in_place(read(nrrd(tmp_path / "head.nrrd", f"space: {space}\n{fields}")), STRAIGHT)


def test_a_fourth_axis_of_length_one_is_dropped(tmp_path):
    image = sitk.JoinSeries([to_sitk(ramp(TILTED))])
    sitk.WriteImage(image, str(tmp_path / "head.nrrd"))
    write(Volume(ramp(TILTED).array[None], TILTED), tmp_path / "head.nii")
    for scan in (image, tmp_path / "head.nrrd", tmp_path / "head.nii"):
        assert_in_place(read(scan), TILTED)


def test_an_image_and_a_volume_are_taken_as_they_are():
    volume = ramp(TILTED)
    assert read(volume) is volume
    assert_in_place(read(to_sitk(volume)), TILTED)


def test_simpleitk_agrees_on_where_a_sheared_voxel_lies():
    assert to_sitk(ramp(TILTED)).TransformIndexToPhysicalPoint((3, 5, 7)) == pytest.approx((TILTED @ [3, 5, 7, 1])[:3])


def test_shared_voxels_outlive_their_image():
    volume = from_sitk(to_sitk(ramp()), copy=False)
    _ = [to_sitk(Volume(np.zeros_like(volume.array), STRAIGHT)) for _ in range(5)]
    assert_in_place(volume)


def test_reading_a_volume_loads_no_heavy_library():
    code = (
        "import sys, numpy, cochlearct, cochlearct.writing;"
        "cochlearct.read(cochlearct.Volume(numpy.zeros((9, 9, 9)), numpy.eye(4)));"
        "assert not {'torch', 'SimpleITK', 'pydicom', 'nibabel'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_synthetic_image_is_refused_in_every_form(tmp_path):
    volume = replace(ramp(), synthetic=True)
    write_volume(volume, tmp_path / "pre.nrrd")
    assert b"synthetic:=true" in (tmp_path / "pre.nrrd").read_bytes()
    for scan in (volume, tmp_path / "pre.nrrd", sitk.ReadImage(str(tmp_path / "pre.nrrd"))):
        assert "synthetic" in refusal(scan)


@pytest.mark.parametrize("extension", [".nrrd", ".mha", ".nii.gz"])
def test_a_synthetic_image_that_slicer_saved_without_its_header_is_refused(tmp_path, extension):
    assert "synthetic" in refusal(write(Volume(watermarked(ramp().array), STRAIGHT), tmp_path / f"pre{extension}"))


def test_the_stages_check_a_scan_once_but_a_users_volume_every_time(monkeypatch):
    own = Volume(ramp().array.astype(np.float32), STRAIGHT)
    handed_on, _ = read_with_notes(own)
    own.array[3, 3, 3] = np.nan
    assert "NaN" in refusal(own)
    monkeypatch.setattr(limits, "check_size", pytest.fail)
    assert read_with_notes(handed_on)[0] is handed_on


def test_a_field_wider_than_any_scanners_is_refused_but_a_whole_body_is_not():
    limits.check_geometry((512, 512, 2000), np.diag([1.4, 1.4, 1, 1]))
    assert "voxel size" in refusal(Volume(np.zeros((10, 512, 512), np.int8), np.diag([3.0, 3, 6, 1])))


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("extension", [".nrrd", ".mha", ".nii", ".nii.gz"])
@pytest.mark.parametrize("share", [0, 0.02, 0.9])
def test_a_truncated_file_is_refused(tmp_path, extension, compress, share):
    path = write(ramp(), tmp_path / f"Quixote{extension}", compress)
    truncate(path, int(share * path.stat().st_size))
    assert "truncated" in refusal(path)


def test_a_header_without_its_data_file_is_refused(tmp_path):
    path = write(ramp(), tmp_path / "head.nhdr")
    (tmp_path / "head.raw").unlink()
    assert "data file" in refusal(path)


@pytest.mark.parametrize("extension", [".nrrd", ".mha", ".nii"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_numbers_are_counted_and_refused(tmp_path, extension, value):
    array = ramp().array.astype(np.float32)
    array[3, 4, 5:7] = value
    assert "NaN or infinite values (2)" in refusal(write(Volume(array, STRAIGHT), tmp_path / f"head{extension}"))


def test_a_file_that_does_not_tell_left_from_right_is_refused(tmp_path):
    nibabel.save(nibabel.Nifti1Image(ramp().array.T, None), tmp_path / "bare.nii")
    nibabel.save(nibabel.AnalyzeImage(ramp().array.T, STRAIGHT), tmp_path / "analyze.hdr")
    mirrored = nibabel.Nifti1Image(ramp().array.T, STRAIGHT)
    mirrored.set_qform(np.diag([-1, 1, 1, 1]) @ STRAIGHT, code=1, update_affine=False)
    nibabel.save(mirrored, tmp_path / "mirrored.nii")
    nrrd(tmp_path / "bare.nrrd", "spacings: 1 1 1")
    lines = write(ramp(), tmp_path / "bare.mhd").read_text().splitlines(keepends=True)
    (tmp_path / "bare.mhd").write_text("".join(line for line in lines if "TransformMatrix" not in line))
    for name in ("bare.nii", "analyze.hdr", "mirrored.nii", "bare.nrrd", "bare.mhd"):
        assert "left and right" in refusal(tmp_path / name)


@pytest.mark.parametrize("spacing_mm", [(0.0005, 0.0005, 0.001), (5, 5, 6), (0.5, 0.5, 50), (0.5, 0, 1)])
def test_an_implausible_voxel_size_is_refused(spacing_mm):
    assert "voxel size" in refusal(Volume(ramp().array, affine(np.diag(spacing_mm))))


def test_what_is_not_one_grey_volume_is_refused():
    image = to_sitk(ramp())
    assert "too few slices (3," in refusal(ramp(shape=(3, 14, 16)))
    assert "too few slices (1," in refusal(image[:, :, 0])
    assert "sequence of 2 volumes" in refusal(sitk.JoinSeries([image, image]))
    assert "colours" in refusal(sitk.Compose([image] * 3))
    assert "bool" in refusal(Volume(ramp().array > 0, STRAIGHT))
    assert "skewed" in refusal(Volume(ramp().array, affine([[1, 0, 1], [0, 1, 0], [0, 0, 0.1]])))
    assert "finite" in refusal(Volume(ramp().array, STRAIGHT * np.nan))


def test_an_image_that_says_it_is_an_mri_is_refused():
    image = to_sitk(ramp())
    image.SetMetaData("0008|0060", "MR")
    assert "MR, not CT" in refusal(image)


def test_the_size_limit_is_applied_to_the_header_and_lies_above_real_use(tmp_path):
    limits.check_size((1024, 1024, 1000))
    fields = "space: LPS\nspace directions: (0.1,0,0) (0,0.1,0) (0,0,0.1)"
    assert "too large (2048 x 2048 x 2048" in refusal(nrrd(tmp_path / "huge.nrrd", fields, "2048 2048 2048"))


def test_a_path_that_holds_no_scan_is_refused_without_being_quoted(tmp_path):
    (tmp_path / "Quixote.txt").write_text("Not a scan")
    assert "No such file" in refusal(tmp_path / "Quixote.nrrd")
    assert "No DICOM image" in refusal(tmp_path / "Quixote.txt")
    assert "No DICOM image" in refusal(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not allow such names")
def test_a_name_that_is_not_unicode_is_refused_without_a_crash(tmp_path):
    path = write(ramp(), tmp_path / "head.nrrd").rename(tmp_path / os.fsdecode(b"t\xeate.nrrd"))
    assert "rename" in refusal(path)


def test_a_series_cannot_be_chosen_from_a_volume_file(tmp_path):
    assert "--series" in refusal(write(ramp(), tmp_path / "head.nrrd"), series=2)
