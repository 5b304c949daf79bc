import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import cochlearct
from cochlearct import Points, Refusal, Volume
from cochlearct.anatomy.meshes import label_map
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.shape import Cochlea
from cochlearct.cli import app
from cochlearct.filters import blur
from cochlearct.geometry import affine, as_right, transform
from cochlearct.resampling import positions, tensor

MODEL = load_shape_model()
TRUTH = {side: Cochlea(transform(as_right(side) @ MODEL.to_atlas, MODEL.mean.vertices)) for side in ("left", "right")}
POSE = affine(Rotation.from_rotvec((15, -8, 10), degrees=True).as_matrix(), (12, -40, 700))


def error_mm(anatomy, cochlea):
    return np.median(np.linalg.norm(anatomy.cochlea.surface - cochlea.surface, axis=1))


def points_of(cochlea, **changes):
    return replace(Points(*(cochlea.point(name) for name in ("round_window", "base", "apex"))), **changes)


def left_ear(scan):
    return cochlearct.analyze(scan, cochleae={"left": TRUTH["left"].centre}).ears["left"]


@pytest.fixture(scope="module")
def left(sample):
    return sample.crop(TRUTH["left"].centre, 22)


def test_both_ears_of_the_sample_fit_the_cochlea_that_it_was_made_from(sample):
    ears = cochlearct.analyze(sample).ears
    assert (ears["left"].anatomy.source, ears["right"].anatomy.source) == ("scan", "synthetic_pre_ct")
    for side, ear in ears.items():
        assert error_mm(ear.anatomy, TRUTH[side]) < 0.12
        assert np.linalg.det(ear.anatomy.cochlea.frame) == pytest.approx(1 if side == "right" else -1)


@pytest.mark.parametrize("stretch", [0.92, 1.08])
def test_a_follows_the_image(left, stretch):
    frame = TRUTH["left"].frame
    scan = Volume(left.array, frame @ np.diag([stretch, 1, 1, 1]) @ np.linalg.inv(frame) @ left.affine)
    assert left_ear(scan).anatomy.measures.a_mm / left_ear(left).anatomy.measures.a_mm == pytest.approx(
        stretch, abs=0.025
    )


def test_a_cochlea_that_is_solid_hollow_short_or_cut_is_withheld(left):
    at = positions(left.grid.moved(np.linalg.inv(TRUTH["left"].frame))).numpy()
    duct = blur(tensor(label_map(TRUTH["left"], left.grid).array > 0), 0.8).numpy() > 0.15
    cavity = np.linalg.norm((at - (1, 0, 0.8)) / (4.8, 3.6, 2.2), axis=-1) < 1
    for where, hu in (
        (duct, 1500),
        (cavity, 30),
        (duct & (at[..., 2] > 1.2) & (np.hypot(at[..., 0], at[..., 1]) < 2.8), 2100),
    ):
        ear = left_ear(Volume(np.where(where, hu, left.array), left.affine))
        assert ear.anatomy is None
        assert "by eye" in ear.withheld
    centre = TRUTH["left"].centre
    assert "cuts this cochlea" in left_ear(left.crop([centre - (22, 22, 2.2), centre + 22])).withheld


def test_rough_points_only_start_the_fit_and_held_ones_correct_it(left):
    window = TRUTH["left"].point("round_window") + TRUTH["left"].frame[:3, :3] @ (0.5, 0.4, 0)
    started, held = (
        cochlearct.analyze(left, points={"left": points_of(TRUTH["left"], round_window=window, hold=hold)})
        .ears["left"]
        .anatomy
        for hold in (False, True)
    )
    assert error_mm(started, TRUTH["left"]) < 0.1
    assert (started.held, held.held) == (False, True)
    assert np.linalg.norm(held.cochlea.point("round_window") - window) < 0.1


@pytest.mark.parametrize("hold", [False, True])
def test_points_given_for_the_wrong_side_are_not_fitted(left, hold):
    ear = cochlearct.analyze(left, points={"right": points_of(TRUTH["left"], hold=hold)}).ears["right"]
    assert ear.anatomy is None
    assert "winds as a left one" in ear.withheld


@pytest.mark.parametrize(
    "changes", [{"apex": TRUTH["left"].point("base")}, {"round_window": (0, 0, 0)}, {"base": (1, np.nan, 2)}]
)
def test_points_that_no_cochlea_has_are_refused(changes):
    with pytest.raises(Refusal, match="round window"):
        points_of(TRUTH["left"], **changes)


def test_a_real_pre_ct_is_registered_and_gives_the_anatomy(sample, atlas):
    ear = cochlearct.analyze(sample, pre=Volume(atlas.volume.array, POSE @ atlas.volume.affine)).ears["right"]
    assert ear.anatomy.source == "pre_ct"
    assert error_mm(ear.anatomy, TRUTH["right"]) < 0.12
    assert transform(ear.to_pre_ct, TRUTH["right"].centre) == pytest.approx(
        transform(POSE, TRUTH["right"].centre), abs=0.1
    )


def test_an_ear_of_the_pre_ct_that_may_hold_an_implant_is_not_used_and_the_note_says_so(left, monkeypatch):
    monkeypatch.setattr("cochlearct.restoring.pipeline.implant_logit", lambda cells: 0.5)
    (note,) = cochlearct.analyze(left, pre=left).notes
    assert note.startswith("The Pre-CT's left ear was not used: it is unclear whether the metal")


def test_an_ear_of_the_pre_ct_that_holds_an_implant_is_not_used(sample):
    analysis = cochlearct.analyze(sample, pre=Volume(sample.array, POSE @ sample.affine))
    assert [analysis.ears[side].anatomy.source for side in ("left", "right")] == ["pre_ct", "synthetic_pre_ct"]
    assert analysis.notes == ("The Pre-CT's right ear was not used: it already holds an implant.",)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("train/pcir-c", "does not register"),
        ("check/nasalseg-029", "does not register"),
        ("check/ear-mri", "no inner ear"),
        ("absent", "Pre-CT: "),
    ],
)
def test_a_pre_ct_that_is_not_this_patients_ct_is_refused(shared_data, name, cause):
    with pytest.raises(Refusal, match=cause):
        cochlearct.analyze(shared_data / "train/pcir-a-soft.nrrd", pre=shared_data / f"{name}.nrrd")


def test_a_real_heads_two_scans_register_and_its_cochleae_fit_its_labels(shared_data, labels):
    soft, bone = (shared_data / f"train/pcir-a-{kernel}.nrrd" for kernel in ("soft", "bone"))
    for side, ear in cochlearct.analyze(soft, pre=bone).ears.items():
        window = transform(ear.to_pre_ct, ear.anatomy.cochlea.point("round_window"))
        assert np.linalg.norm(window - labels("train/pcir-a-bone")[side]["round_window"]) < 1.2
        assert ear.anatomy.score > 0.95


@pytest.mark.parametrize("folder", ["tilt-uneven", "tilt-two-series"])
def test_thick_real_heads_are_withheld(shared_data, folder):
    ears = cochlearct.analyze(shared_data / "dicom" / folder).ears
    assert [(ear.anatomy, "too coarse" in ear.withheld) for ear in ears.values()] == [(None, True)] * 2


# The mask of f11 is drawn well inside its wall: see docs/accuracy.md.
@pytest.mark.parametrize(("name", "inside"), [("f11", 0.78), ("f14", 0.9), ("t07", 0.9)])
def test_three_points_start_a_fit_on_an_unseen_bare_labyrinth(shared_data, labels, name, inside):
    published, mask = (
        labels(f"check/labyrinths/{name}"),
        sitk.ReadImage(str(shared_data / f"check/labyrinths/{name}-mask.nrrd")),
    )
    rough = np.array([published[key] for key in ("round_window", "basal_turn_centre", "apex")]) + np.eye(3) * 0.6
    scan = cochlearct.read(shared_data / f"check/labyrinths/{name}.nrrd")
    cochlea = cochlearct.analyze(scan, points={"right": Points(*rough)}).ears["right"].anatomy.cochlea
    assert (sitk.GetArrayFromImage(mask)[np.isin(label_map(cochlea, scan.grid).array, (1, 2))] > 0).mean() > inside
    assert np.linalg.norm(cochlea.point("round_window") - published["round_window"]) < 0.6


def test_the_command_writes_a_segmentation_and_takes_its_points_back(sample, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(
            app, ["analyze", str(cochlearct.SAMPLE_SCAN), *map(str, arguments)], catch_exceptions=False
        )

    assert "inferred" in run("-o", tmp_path).output
    anatomy = json.loads((tmp_path / "result.json").read_text())["ears"]["right"]["anatomy"]
    image = sitk.ReadImage(str(tmp_path / anatomy["segmentation"]))
    assert image.GetMetaData("Segment0_Name") == "Scala tympani"
    assert image[image.TransformPhysicalPointToIndex(TRUTH["right"].tubes[0][25].mean(0).tolist())] == 1
    assert np.dot(anatomy["modiolar_axis"], TRUTH["right"].axis) > 0.995
    assert all((tmp_path / name).stat().st_size > 1000 for name in anatomy["meshes"].values())

    points = tmp_path / "right-anatomy-points.mrk.json"
    assert "would be replaced" in run("-o", tmp_path, "--right-points", points).output
    assert run("-o", tmp_path / "again", "--right-points", points, "--hold-points").exit_code == 0
    again = json.loads((tmp_path / "again/result.json").read_text())["ears"]["right"]["anatomy"]
    assert again["held_by_points"]
    assert again["round_window"] == pytest.approx(anatomy["round_window"], abs=0.05)
