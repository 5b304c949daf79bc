import json
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from cochlearct import Refusal
from cochlearct.geometry import transform
from cochlearct.itk import from_sitk
from cochlearct.landmarks import LANDMARKS
from cochlearct.writing import check_folder, save, write_volume
from Testing.cochlearct.writing.results import NO_IMPLANT, TO_ATLAS, contents, location, restoration


def saved(result, folder):
    return json.loads(save(result, folder).read_text())


def test_after_locating_what_was_not_computed_is_null(tmp_path):
    result = saved(location("left"), tmp_path / "new" / "folder")
    assert (result["format"], result["content"], list(result["ears"])) == (1, "left", ["left"])
    assert result["probabilities"] == {"neither": 0, "left": 1, "right": 0, "both": 0}
    assert result["model"] == {"locate": "locator", "restore": None, "anatomy": None, "contacts": None}
    ear = result["ears"]["left"]
    assert tuple(ear["landmarks"]) == LANDMARKS
    assert ear["landmarks"]["cochlear_labyrinth"] == [44, 8, -7]
    assert (ear["extrapolated"], ear["residual_mm"], ear["withheld"]) == (["mastoid"], 1.25, {})
    assert [ear[key] for key in ("implanted", "pre_ct", "anatomy", "electrodes")] == [None] * 4
    np.testing.assert_allclose(ear["to_atlas"], TO_ATLAS, atol=1e-7)


def test_after_restoring_each_ear_has_a_pre_ct_or_a_reason(tmp_path):
    left, right = saved(restoration(), tmp_path)["ears"].values()
    assert (left["implanted"], left["pre_ct"], left["withheld"]) == (False, None, {"pre_ct": NO_IMPLANT})
    assert (right["implanted"], right["pre_ct"], right["withheld"]) == (True, "right-pre-ct.nrrd", {})
    assert not (tmp_path / "left-pre-ct.nrrd").exists()
    written, made = from_sitk(sitk.ReadImage(str(tmp_path / right["pre_ct"]))), restoration().ears["right"].pre_ct
    assert written.synthetic
    np.testing.assert_array_equal(written.array, made.array)
    np.testing.assert_allclose(written.affine, made.affine, atol=1e-9)


def test_ears_that_the_caller_placed_have_no_landmarks(tmp_path):
    result = saved(replace(restoration(), location=None), tmp_path)
    assert (result["content"], result["ears"]["right"]["landmarks"]) == (None, None)
    assert set(contents(tmp_path)) == {"result.json", "right-pre-ct.nrrd"}


def test_itk_reads_the_transform_as_the_one_that_resamples_onto_the_atlas(tmp_path):
    save(location(), tmp_path)
    on_atlas = transform(TO_ATLAS, [44, 8, -7])
    assert sitk.ReadTransform(str(tmp_path / "left-to-atlas.tfm")).TransformPoint(on_atlas) == pytest.approx(
        [44, 8, -7]
    )


def test_slicer_loads_the_landmarks_and_its_transform_moves_them_onto_the_atlas(tmp_path):
    slicer = pytest.importorskip("slicer")
    save(location(), tmp_path)
    scene, points, to_atlas = slicer.vtkMRMLScene(), slicer.vtkMRMLMarkupsFiducialNode(), slicer.vtkMRMLTransformNode()
    for node, storage, name in (
        (points, slicer.vtkMRMLMarkupsJsonStorageNode(), "left-landmarks.mrk.json"),
        (to_atlas, slicer.vtkMRMLTransformStorageNode(), "left-to-atlas.tfm"),
    ):
        scene.AddNode(node)
        scene.AddNode(storage)
        storage.SetFileName(str(tmp_path / name))
        assert storage.ReadData(node)
    assert points.GetNthControlPointLabel(4) == "cochlear_labyrinth"
    assert tuple(points.GetNthControlPointPositionWorld(4)) == pytest.approx([-44, -8, -7])
    points.SetAndObserveTransformNodeID(to_atlas.GetID())
    assert tuple(points.GetNthControlPointPositionWorld(4)) == pytest.approx(
        transform(TO_ATLAS, [44, 8, -7]) * [-1, -1, 1]
    )


def test_a_new_run_removes_the_last_one_s_files_and_no_others(tmp_path):
    (tmp_path / "left-notes.txt").write_text("mine")
    save(restoration(), tmp_path)
    assert saved(location("neither"), tmp_path)["ears"] == {}
    assert set(contents(tmp_path)) == {"result.json", "left-notes.txt"}


def test_a_real_scan_or_another_program_s_result_is_never_overwritten(tmp_path):
    write_volume(replace(restoration().ears["right"].pre_ct, synthetic=False), tmp_path / "right-pre-ct.nrrd")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "result.json").write_text("[1, 2]")
    for folder in (tmp_path, tmp_path / "other"):
        before = contents(folder)
        with pytest.raises(Refusal, match="would be lost"):
            save(restoration(), folder)
        assert contents(folder) == before


@pytest.mark.parametrize("spare_bytes", [-50_000, -5000, -100, -4])
def test_a_full_disk_leaves_the_earlier_run_whole(tmp_path, spare_bytes):
    resource = pytest.importorskip("resource")
    save(restoration(), tmp_path)
    before = contents(tmp_path)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(10, len(before["right-pre-ct.nrrd"]) + spare_bytes), limits[1]))
    try:
        with pytest.raises(Refusal, match="room to spare"):
            save(restoration(), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert contents(tmp_path) == before


def test_there_is_no_result_json_while_files_are_being_swapped(tmp_path, monkeypatch):
    save(location(), tmp_path)
    seen, move = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda a, b: (seen.append((tmp_path / "result.json").exists()), move(a, b)))
    save(restoration(), tmp_path)
    assert seen == [False] * 6


def test_checking_a_folder_creates_nothing_and_refuses_one_under_a_file(tmp_path):
    check_folder(tmp_path / "new" / "folder")
    assert contents(tmp_path) == {}
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file" / "folder"):
        with pytest.raises(Refusal, match="cannot be written"):
            check_folder(folder)


def test_a_format_that_would_drop_the_synthetic_mark_is_refused(tmp_path):
    with pytest.raises(Refusal, match="NRRD"):
        write_volume(restoration().ears["right"].pre_ct, tmp_path / "pre.nii")
