"""How well HeadLocNet finds ears and landmarks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

import cochlearct
from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import grey_scale
from cochlearct.landmarks import COCHLEA, LANDMARKS, SIDES
from cochlearct.resampling import tensor
from cochlearct.volume import Volume
from training.data.heads import Head, read_labels
from training.evaluation.setting import Setting, out_of, table
from training.randomness import Rng, chance, field
from training.simulation.real_scans import implant_scan

_CUT_MM = 4.5
_DICOM_TWINS = {"tilt-uneven": "dcmqa-ge", "tilt-two-series": "pcir-b"}


@dataclass(frozen=True, eq=False)
class Trial:
    whole: np.ndarray
    out: np.ndarray
    """For each side; an ear that is neither is cut by the edge of the field, and either answer is right."""
    found: np.ndarray
    errors_mm: np.ndarray
    """(side, landmark) for the whole ears that were found; NaN elsewhere, and where the label is outside the field."""
    control_mm: np.ndarray
    swapped: bool

    @property
    def correct(self) -> bool:
        return bool(self.found[self.whole].all() and not self.found[self.out].any())


def run_trial(setting: Setting, scan: Volume, landmarks: np.ndarray, in_view: tuple[str, ...] | None = None) -> Trial:
    depth_mm = scan.grid.depth_mm(landmarks)
    whole, out = depth_mm[:, COCHLEA] >= _CUT_MM, ~(depth_mm[:, COCHLEA] > -_CUT_MM)
    if in_view:
        whole, out = np.array(in_view) == "whole", np.array(in_view) == "out"
    ears = cochlearct.locate(scan, model=setting.locator, device=setting.device).ears
    placed = np.array(
        [list(ears[side].landmarks.values()) if side in ears else np.full((7, 3), np.nan) for side in SIDES]
    )
    judged = np.where(whole[:, None] & (depth_mm >= 0) & np.isfinite(placed[..., 0]), 1, np.nan)
    errors_mm, control_mm = (np.linalg.norm(guess - landmarks, axis=-1) * judged for guess in (placed, _control(scan)))
    swapped = bool((np.linalg.norm(placed[::-1, COCHLEA] - landmarks[:, COCHLEA], axis=-1) < 15).any())
    return Trial(whole, out, np.array([side in ears for side in SIDES]), errors_mm, control_mm, swapped)


def _control(scan: Volume) -> np.ndarray:
    """The atlas's landmarks, centred on the scan's densest bone."""
    hu = grey_scale(scan.array).to_hu(scan.array[::2, ::3, ::3])
    densest = np.argwhere(hu >= np.percentile(hu, 99.8))[:, ::-1] * (3, 3, 2)
    return np.array([atlas_landmarks()[side] for side in SIDES]) + transform(scan.affine, densest.mean(0))


def varied(rng: Rng, scan: Volume, landmarks: np.ndarray) -> tuple[Volume, np.ndarray]:
    """A random crop, pose, mirror and grey scale. Each side of the crop is at least 50 mm, or all that there is."""
    size, spacing_mm = np.array(scan.array.shape[::-1]), scan.grid.spacing_mm
    kept = np.minimum(size, rng.uniform(50, rng.choice([70, 130, 400]), 3) / spacing_mm).astype(int)
    cochleae = [point for point in landmarks[:, COCHLEA] if np.isfinite(point).all()]
    middle = size * rng.random(3)
    if cochleae and chance(rng, 0.8):
        middle = scan.grid.index(cochleae[rng.integers(len(cochleae))] + rng.normal(0, 13, 3))
    low = np.clip(middle - kept / 2, 0, size - kept).astype(int)
    block = scan.crop(transform(scan.affine, [low + 0.01, low + kept - 1.01]))
    if (block.array > -300).mean() < 0.05:  # a crop of the air beside a head tests nothing
        return varied(rng, scan, landmarks)
    scan, array = block, block.array
    if chance(rng, 0.35):  # cone-beam grey values: another gain and offset, shading and noise
        shading = (0.05 * field(rng, scan.grid, 60)).exp() * tensor(np.maximum(array, -1000) + 1000)
        noisy = shading.numpy() + rng.standard_normal(array.shape, np.float32) * rng.uniform(10, 90)
        array = noisy * rng.uniform(0.5, 1.6) + rng.uniform(-1000, 200)
    pose = affine(
        Rotation.from_euler("xyz", rng.uniform(-1, 1, 3) * (30, 20, 25), degrees=True).as_matrix(),
        rng.normal(0, 100, 3),
    )
    if chance(rng, 0.5):
        pose, landmarks = pose @ MIRROR, landmarks[::-1]
    return Volume(array, pose @ scan.affine), transform(pose, landmarks)


def _versions(setting: Setting, number: int, head: Head, scan: Volume) -> list[Volume]:
    """The scan as it is, then with an implant in one ear, then in both."""
    versions = [scan]
    for host in (host for host in setting.data.hosts if host.head is head):
        versions.append(implant_scan(setting.rng(1, number, len(versions)), setting.data, host, versions[-1])[0])
    return versions


def _landmark_rows(trials: list[Trial]) -> tuple[list[str], list[str]]:
    rows = []
    for errors in (np.concatenate([t.errors_mm for t in trials]), np.concatenate([t.control_mm for t in trials])):
        each = [f"{np.nanmean(column):.2f}" if np.isfinite(column).any() else "-" for column in errors.T]
        rows.append([f"{np.nanmean(errors):.2f}", *each])
    return rows[0], rows[1]


def evaluate(setting: Setting) -> Iterator[str]:
    heads, plain, random, implanted = setting.data.heads, [], [], []
    weights = np.array([8 if head.is_whole else 2 if head.ears else 1 for head in heads])
    for number, (head, weight) in enumerate(zip(heads, weights)):
        scan = setting.scan(head)
        plain.append(run_trial(setting, scan, head.landmarks, head.in_view))
        versions = _versions(setting, number, head, scan)
        for index in range(setting.count(round(400 * weight / weights.sum()))):
            rng, version = setting.rng(2, number, index), index % len(versions)
            trial = run_trial(setting, *varied(rng, versions[version], head.landmarks))
            random.append(trial)
            implanted += [trial] * bool(version)
    groups = {"scans as they are": plain, "random crops and poses": random, "of those, with implants": implanted}
    yield table(
        "Content",
        ["", "right class", "whole ears found", "absent ears not found", "sides swapped", "control: commonest class"],
        [
            [
                name,
                out_of(t.correct for t in trials),
                out_of(np.concatenate([t.found[t.whole] for t in trials])),
                out_of(np.concatenate([~t.found[t.out] for t in trials])),
                sum(t.swapped for t in trials),
                max(
                    (
                        out_of(guess[t.whole].all() and not guess[t.out].any() for t in trials)
                        for guess in np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
                    ),
                    key=lambda text: int(text.split()[0]),
                ),
            ]
            for name, trials in groups.items()
        ],
    )
    rows = [[name, *_landmark_rows(trials)[0]] for name, trials in groups.items()]
    rows.append(["control, on the scans as they are", *_landmark_rows(plain)[1]])
    yield table("Mean landmark error, mm", ["", "all", *(name.replace("_", " ") for name in LANDMARKS)], rows)

    rows = []
    for folder, twin in _DICOM_TWINS.items():
        trial = run_trial(
            setting,
            cochlearct.read(setting.scans / "dicom" / folder),
            read_labels(setting.scans / "train" / f"{twin}.json")[1],
        )
        rows.append(
            [folder, out_of(trial.found), f"{np.nanmean(trial.errors_mm):.2f}", f"{np.nanmax(trial.errors_mm):.2f}"]
        )
    yield table("Geometry of tilted DICOM (training subjects), mm", ["", "ears", "mean error", "largest"], rows)
