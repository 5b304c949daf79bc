"""How well contacts are found and measured, with the array not named."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

import cochlearct
from cochlearct.anatomy.pipeline import analyze_restored
from cochlearct.anatomy.segmenting import starting_pose
from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.finding.pipeline import find_contacts
from cochlearct.electrodes.result import ABSENT, FINDINGS, NOT_ASSESSED, PRESENT, Electrodes
from cochlearct.geometry import nearest_rotation, transform
from cochlearct.intensity import grey_scale
from cochlearct.volume import Volume
from training.evaluation.setting import Setting, out_of, rough_pose, table
from training.simulation.cases import Case
from training.simulation.insertion import STEP_MM, Insertion
from training.simulation.real_scans import implant_scan

_ASTRAY = ("vestibule", "middle_ear")
_FAR_OFF_MM = 0.75
_OUTCOME_OF = {
    "tip_fold_over": "fold_over",
    "translocation": "translocation",
    "scala_vestibuli_insertion": "scala_vestibuli",
}


@dataclass(frozen=True, eq=False)
class Trial:
    scanner: str
    insertion: Insertion
    electrodes: Electrodes | None
    """None if the ear was called unimplanted."""
    peaks: np.ndarray
    """The control's contacts."""
    angles_deg: np.ndarray | None = None
    """The true ones."""

    @property
    def positions(self) -> np.ndarray:
        return self.electrodes.positions if self.electrodes else np.zeros((0, 3))

    @property
    def is_counted(self) -> bool:
        return len(self.positions) == self.insertion.design.contacts

    @property
    def errors_mm(self) -> np.ndarray:
        """Contact by contact in order. A wrong count or a withheld array misses every one."""
        truth = self.insertion.contacts
        return np.linalg.norm(self.positions - truth, axis=1) if self.is_counted else np.full(len(truth), np.inf)

    @property
    def angle_errors_deg(self) -> np.ndarray:
        """Of the contacts inside the cochlea; one that got no angle is a miss."""
        if self.angles_deg is None:
            return np.zeros(0)
        found = [c.angle_deg for c in self.electrodes.contacts] if self.electrodes and self.is_counted else np.nan
        errors = np.nan_to_num(np.abs(np.array(found, float) - self.angles_deg), nan=np.inf)
        return errors[~np.isnan(self.angles_deg)]

    def has(self, finding: str) -> bool | None:
        """The truth; None where the finding has no meaning."""
        astray = self.insertion.outcome in _ASTRAY
        if finding == "misplaced_array" or astray:
            return astray if finding == "misplaced_array" else None
        if finding == "extracochlear_contacts":
            return bool(self.insertion.design.offsets_mm()[-1] > self.insertion.depth_mm)
        return self.insertion.outcome == _OUTCOME_OF[finding]


def bright_peaks(scan: Volume, centre: np.ndarray) -> np.ndarray:
    """The control: local maxima near the cochlea that are brighter than bone and than a third of the brightest."""
    block = scan.crop(centre, 14)
    hu = ndimage.gaussian_filter(grey_scale(scan.array).to_hu(block.array), 0.2 / block.grid.spacing_mm[::-1])
    labels, count = ndimage.label((hu == ndimage.maximum_filter(hu, 3)) & (hu > max(2400, hu.max() / 3)))
    peaks = ndimage.center_of_mass(hu, labels, range(1, count + 1))
    return transform(block.affine, np.reshape(peaks, (-1, 3))[:, ::-1])


def true_angles_deg(insertion: Insertion, cochlea: Cochlea) -> np.ndarray | None:
    """Unwrapped along the whole simulated path from its entry, on the true cochlea; NaN outside."""
    if insertion.outcome in _ASTRAY:
        return None
    from_tip_mm = np.arange(insertion.depth_mm, 0, -STEP_MM)
    x, y, _ = transform(np.linalg.inv(cochlea.frame), insertion.at(from_tip_mm)).T
    angles_deg = np.degrees(np.unwrap(np.arctan2(y, x)))
    return np.interp(insertion.design.offsets_mm(), from_tip_mm[::-1], angles_deg[::-1], right=np.nan)


def _trial(setting: Setting, number: int, case: Case) -> Trial:
    """The field is too small for the locator, so its centre and pose are given with errors like its own."""
    assert case.insertion
    rng = setting.rng(11, number)
    restoration = setting.restore(rng, case)
    (side,) = restoration.ears
    to_atlas = nearest_rotation(starting_pose(side, np.zeros(3))[:3, :3] @ rough_pose(rng, case)[:3, :3].T)
    options = {"to_atlas": {side: to_atlas}, "contact_model": setting.finder, **setting.models}
    ear = analyze_restored(case.post, restoration, **options).ears[side]
    peaks, angles_deg = bright_peaks(case.post, case.cochlea.centre), true_angles_deg(case.insertion, case.cochlea)
    return Trial(case.scanner.kind, case.insertion, ear.electrodes, peaks, angles_deg)


def _percentile(values: Sequence[np.ndarray], share: float, decimals: int) -> str:
    joined = np.concatenate(values)
    figure = np.percentile(joined, share, method="nearest") if len(joined) else np.nan
    return f"{figure:.{decimals}f}" if np.isfinite(figure) else "–"


def _row(name: str, trials: list[Trial]) -> list[object]:
    given = [trial for trial in trials if len(trial.positions)]
    errors_mm = [trial.errors_mm for trial in trials]
    to_peaks_mm = [cdist(trial.insertion.contacts, trial.peaks).min(1, initial=np.inf) for trial in trials]
    return [
        name.replace("_", " "),
        out_of(trial.is_counted for trial in trials),
        len(trials) - len(given),
        sum(not trial.is_counted for trial in given),
        sum(trial.is_counted and trial.errors_mm.mean() > _FAR_OFF_MM for trial in given),
        _percentile(errors_mm, 50, 3),
        _percentile([each[np.isfinite(each)] for each in errors_mm], 95, 2),
        _percentile([trial.angle_errors_deg for trial in trials], 50, 1),
        sum(len(trial.peaks) == trial.insertion.design.contacts for trial in trials),
        _percentile(to_peaks_mm, 50, 2),
    ]


def _localisation(trials: list[Trial], in_real_scans: list[Trial]) -> str:
    groups = {"all": trials}
    for trial in trials:
        groups.setdefault(trial.scanner, []).append(trial)
    for trial in sorted(trials, key=lambda each: each.insertion.design.contacts):
        groups.setdefault(f"{trial.insertion.design.contacts} contacts", []).append(trial)
    groups["folded"] = [trial for trial in trials if trial.insertion.outcome == "fold_over"]
    groups["missed the cochlea"] = [trial for trial in trials if trial.insertion.outcome in _ASTRAY]
    groups["real scans, from the locator on"] = in_real_scans
    header = ["", "count right", "withheld", "wrong count", f"over {_FAR_OFF_MM} mm off", "median error, mm"]
    header += ["95th percentile of those counted", "median angle error, °", "control: count right", "control: error"]
    return table("Contacts", header, [_row(name, group) for name, group in groups.items() if group])


def _findings(trials: list[Trial]) -> str:
    rows = []
    for finding, title in FINDINGS.items():
        calls = Counter(
            (trial.has(finding), trial.electrodes.findings[finding].status if trial.electrodes else NOT_ASSESSED)
            for trial in trials
        )
        there, not_there = ([calls[truth, call] for call in (PRESENT, ABSENT, NOT_ASSESSED)] for truth in (True, False))
        sensitivity, specificity = there[0] / max(sum(there), 1), 1 - not_there[0] / max(sum(not_there), 1)
        counts = (" / ".join(map(str, each)) for each in (there, not_there))
        rows.append([title, *counts, f"{sensitivity:.0%}", f"{specificity:.1%}"])
    header = ["", "when there: present / absent / not assessed", "when not there", "sensitivity", "specificity"]
    return table("Findings", header, rows)


def _real_scans(setting: Setting) -> tuple[list[Trial], str]:
    """Whole analyses of real heads with a simulated implant, and of the same heads as they are."""
    trials, analysed, forced = [], [], []
    known = [array.offsets_mm for array in load_catalogue().arrays]
    for number, head in enumerate(setting.data.heads):
        scan = setting.scan(head)
        clean = cochlearct.analyze(scan, contact_model=setting.finder, **setting.models)
        for side, ear in clean.restoration.ears.items():
            electrodes = clean.ears[side].electrodes
            analysed.append(electrodes and electrodes.contacts)
            pose = starting_pose(side, ear.centre)
            forced.append(
                len(find_contacts(scan, grey_scale(scan.array), pose, known=known, model=setting.finder).positions)
            )
        for index, host in enumerate(host for host in setting.data.hosts if host.head is head):
            if head.field.depth_mm(head.cochlea(host.side)) > 4.5:
                post, _, insertion = implant_scan(setting.rng(5, number, index), setting.data, host, scan)
                found = cochlearct.analyze(post, contact_model=setting.finder, **setting.models).ears.get(host.side)
                peaks = bright_peaks(post, head.cochlea(host.side))
                trials.append(Trial("", insertion, found.electrodes if found else None, peaks))
    rows = [["as analysed", out_of(analysed)], ["searched although no implant was detected", out_of(forced)]]
    return trials, table("Real ears with no implant that yield a contact", ["", "ears"], rows)


def evaluate(setting: Setting) -> Iterator[str]:
    trials = [_trial(setting, number, case) for number, case in enumerate(setting.implants(200))]
    in_real_scans, unimplanted = ([], None) if setting.independent else _real_scans(setting)
    yield _localisation(trials, in_real_scans)
    yield _findings(trials)
    if unimplanted:
        yield unimplanted
