"""How well HeadLocNet finds ears and landmarks, and how it answers scans that must give none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import cochlearct
from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import transform
from cochlearct.intensity import grey_scale
from cochlearct.landmarks import COCHLEA, LANDMARKS, SIDES
from cochlearct.locating.result import Ear
from cochlearct.volume import Volume
from training.data.heads import Head, read_labels
from training.evaluation.poses import MISTAKES, POSES, Labelled, varied
from training.evaluation.setting import Setting, out_of, table
from training.simulation.real_scans import implant_scan

_CUT_MM = 4.5
_CROPS = 2000
_DICOM_TWINS = {"tilt-uneven": "dcmqa-ge", "tilt-two-series": "pcir-b"}
_NO_EARS = {
    "MRI of an inner ear": "check/ear-mri",
    "abdomen": "check/abdomen",
    "chest (trained on)": "train/chest",
    "artificial skull (trained on)": "train/skull-phantom",
}
_PLAIN, _RANDOM, _IMPLANTED = "scans as they are", "random crops and poses", "of those, with implants"


@dataclass(frozen=True, eq=False)
class Trial:
    whole: np.ndarray
    out: np.ndarray
    """For each side; an ear that is neither is cut by the edge of the field, and either answer is right."""
    found: np.ndarray
    errors_mm: np.ndarray
    """(side, landmark) for the whole ears that were found; NaN elsewhere, and where the label is outside the field."""
    swapped: bool

    @property
    def correct(self) -> bool:
        return bool(self.found[self.whole].all() and not self.found[self.out].any())


def _ears(setting: Setting, scan: Volume) -> dict[str, Ear] | None:
    """None if the scan is refused."""
    try:
        return cochlearct.locate(scan, model=setting.locator, device=setting.device).ears
    except cochlearct.Refusal:
        return None


def run_trial(setting: Setting, case: Labelled, in_view: tuple[str, ...] | None = None) -> Trial:
    """A refusal counts as finding neither ear."""
    ears = _ears(setting, case.scan) or {}
    placed = np.full((2, 7, 3), np.nan)
    for side, ear in ears.items():
        placed[SIDES.index(side)] = [ear.landmarks.get(name, [np.nan] * 3) for name in LANDMARKS]
    return _judged(case, np.array([side in ears for side in SIDES]), placed, in_view)


def _judged(case: Labelled, found: np.ndarray, placed: np.ndarray, in_view: tuple[str, ...] | None) -> Trial:
    depth_mm = case.scan.grid.depth_mm(case.landmarks)
    whole, out = depth_mm[:, COCHLEA] >= _CUT_MM, ~(depth_mm[:, COCHLEA] > -_CUT_MM)
    if in_view:
        whole, out = np.array(in_view) == "whole", np.array(in_view) == "out"
    errors_mm = np.where(whole[:, None] & (depth_mm >= 0), np.linalg.norm(placed - case.landmarks, axis=-1), np.nan)
    swapped = bool((np.linalg.norm(placed[::-1, COCHLEA] - case.landmarks[:, COCHLEA], axis=-1) < 15).any())
    return Trial(whole, out, found, errors_mm, swapped)


def _control(scan: Volume) -> np.ndarray:
    """The atlas's landmarks, centred on the scan's densest bone."""
    hu = grey_scale(scan.array).to_hu(scan.array[::2, ::3, ::3])
    densest = np.argwhere(hu >= np.percentile(hu, 99.8))[:, ::-1] * (3, 3, 2)
    return np.array([atlas_landmarks()[side] for side in SIDES]) + transform(scan.affine, densest.mean(0))


def _versions(setting: Setting, number: int, head: Head, scan: Volume) -> list[Volume]:
    """The scan as it is, then with an implant in one ear, then in both."""
    versions = [scan]
    for host in (host for host in setting.data.hosts if host.head is head):
        versions.append(implant_scan(setting.rng(1, number, len(versions)), setting.data, host, versions[-1])[0])
    return versions


def _content_row(trials: list[Trial]) -> list[object]:
    guesses = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    control = max(([guess[t.whole].all() and not guess[t.out].any() for t in trials] for guess in guesses), key=sum)
    return [
        out_of(t.correct for t in trials),
        out_of(np.concatenate([t.found[t.whole] for t in trials])),
        out_of(np.concatenate([~t.found[t.out] for t in trials])),
        sum(t.swapped for t in trials),
        out_of(control),
    ]


def _landmark_row(trials: list[Trial]) -> list[str]:
    errors = np.concatenate([t.errors_mm for t in trials])
    return [f"{np.nanmean(each):.2f}" if np.isfinite(each).any() else "-" for each in (errors, *errors.T)]


def _not_heads(setting: Setting) -> dict[str, Volume]:
    scans = {name: cochlearct.read(setting.scans / f"{file}.nrrd") for name, file in _NO_EARS.items()}
    noise = setting.rng(4).normal(0, 500, (100, 100, 100))
    return scans | {"blank": Volume(np.zeros_like(noise), np.eye(4)), "noise": Volume(noise, np.eye(4))}


def evaluate(setting: Setting) -> Iterator[str]:
    heads, controls = setting.data.heads, []
    groups: dict[str, list[Trial]] = {name: [] for name in (_PLAIN, _RANDOM, _IMPLANTED, *POSES)}
    answers = defaultdict(list, {name: [_ears(setting, scan)] for name, scan in _not_heads(setting).items()})
    weights = np.array([8 if head.is_whole else 2 if head.ears else 1 for head in heads])
    counts = np.diff(np.r_[0, np.round(_CROPS * weights.cumsum() / weights.sum())]).astype(int)
    for number, (head, count) in enumerate(zip(heads, counts)):
        cases = [Labelled(scan, head.landmarks) for scan in _versions(setting, number, head, setting.scan(head))]
        groups[_PLAIN].append(run_trial(setting, cases[0], head.in_view))
        controls.append(_judged(cases[0], np.ones(2, bool), _control(cases[0].scan), head.in_view))
        for index in range(setting.count(count)):
            trial = run_trial(setting, varied(setting.rng(2, number, index), cases[index % len(cases)]))
            groups[_RANDOM].append(trial)
            groups[_IMPLANTED] += [trial] * bool(index % len(cases))
        if "whole" not in head.in_view:
            continue
        for kind, (name, (usual, pose)) in enumerate(POSES.items()):
            for index in range(setting.count(usual)):
                case = pose(setting.rng(3, number, kind, index), cases[(number + index) % len(cases)])
                groups[name].append(run_trial(setting, case))
        for name, mistake in MISTAKES.items():
            answers[name].append(_ears(setting, mistake(cases[0])))

    groups = {name: trials for name, trials in groups.items() if trials}
    yield table(
        "Content",
        ["", "right class", "whole ears found", "absent ears not found", "sides swapped", "control: commonest class"],
        [[name, *_content_row(trials)] for name, trials in groups.items()],
    )
    groups["control, on the scans as they are"] = controls
    yield table(
        "Mean landmark error, mm",
        ["", "all", *(name.replace("_", " ") for name in LANDMARKS)],
        [[name, *_landmark_row(trials)] for name, trials in groups.items()],
    )
    yield table(
        "Abnormal scans",
        ["", "refused", "neither", "ears"],
        [[name, each.count(None), each.count({}), sum(map(bool, each))] for name, each in answers.items()],
    )
    yield _tilted_dicom(setting)


def _tilted_dicom(setting: Setting) -> str:
    rows = []
    for folder, twin in _DICOM_TWINS.items():
        scan, labels = cochlearct.read(setting.scans / "dicom" / folder), setting.scans / "train" / f"{twin}.json"
        trial = run_trial(setting, Labelled(scan, read_labels(labels)[1]))
        errors_mm = trial.errors_mm
        rows.append([folder, out_of(trial.found), f"{np.nanmean(errors_mm):.2f}", f"{np.nanmax(errors_mm):.2f}"])
    return table("Geometry of tilted DICOM (training subjects), mm", ["", "ears", "mean error", "largest"], rows)
