"""Tables 2 to 6 of Zhang et al. 2020, for any locators on the same volumes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from cochlearct.intensity import GreyScale
from cochlearct.landmarks import LANDMARKS, SIDES
from cochlearct.locating.pipeline import find_ears
from cochlearct.networks.model_file import Model
from training.data.heads import Head
from training.evaluation.plots import box_plots
from training.evaluation.setting import table
from training.evaluation.statistics import CLASSES, confusion, p_text, paired_t, spread_text
from training.papers.volumes import HeadVolumes

_SPACING_MM, _REACH_MM = 1.25, 256.0
_NAMES = [name.replace("_", " ") for name in LANDMARKS]


@dataclass(frozen=True, eq=False)
class Trials:
    """A row for each volume. Contents are indices into `CONTENTS`."""

    truth: np.ndarray
    groups: dict[str, np.ndarray]
    predicted: dict[str, np.ndarray]
    errors_mm: dict[str, np.ndarray]
    """(volume, side, landmark); NaN unless the volume is classed rightly and the landmark is labelled in its field."""


def run_trials(heads: list[Head], models: Mapping[str, Model], count: int) -> Trials:
    volumes, facts = HeadVolumes(heads, _SPACING_MM, _REACH_MM), []
    predicted = {name: np.zeros(count, int) for name in models}
    errors_mm = {name: np.full((count, len(SIDES), len(LANDMARKS)), np.nan) for name in models}
    for number in range(count):
        volume = volumes.draw(np.random.default_rng([1000, 20, number]))
        facts.append((volume.content, volume.implanted, volume.scanner, volume.head.has_whole_ear))
        labels = np.where(volume.scan.grid.depth_mm(volume.landmarks)[..., None] >= 0, volume.landmarks, np.nan)
        for name, model in models.items():
            ears = find_ears(model, volume.scan, GreyScale()).ears
            predicted[name][number] = ("left" in ears) + 2 * ("right" in ears)
            for side, ear in ears.items() if predicted[name][number] == volume.content else ():
                points = [ear.landmarks.get(landmark, [np.nan] * 3) for landmark in LANDMARKS]
                errors_mm[name][number, SIDES.index(side)] = np.linalg.norm(points - labels[SIDES.index(side)], axis=1)
    truth, implanted, scanner, whole = map(np.array, zip(*facts))
    groups = {
        "with an implant": implanted,
        "without": ~implanted,
        **{str(name): scanner == name for name in np.unique(scanner)},
    }
    if whole.any() and not whole.all():
        groups |= {"from scans with all seven landmarks": whole, "from others": ~whole}
    groups = {f"{name} ({each.sum()})": each for name, each in (groups | {"all": truth >= 0}).items() if each.any()}
    return Trials(truth, groups, predicted, errors_mm)


def tables(trials: Trials, folder: Path) -> Iterator[str]:
    truth, groups = trials.truth, trials.groups
    guesses = trials.predicted | {"control: the commonest class": np.full_like(truth, np.bincount(truth).argmax())}
    rows = [
        [name, *(f"{(guess != truth)[each].mean():.1%}" for each in groups.values())] for name, guess in guesses.items()
    ]
    yield table("Classification error rate", ["", *groups], rows)
    for name, guess in trials.predicted.items():
        rows = [[label, *counts] for label, counts in zip(CLASSES, confusion(truth, guess))]
        yield table(f"Confusion matrix of {name}", ["truth", *CLASSES], rows)

    errors = {name: each for name, each in trials.errors_mm.items() if np.isfinite(each).any()}
    if not errors:
        return
    rows = [[name, *(spread_text(each[group]) for group in groups.values())] for name, each in errors.items()]
    yield table("Localisation error in the volumes classed rightly, mm", ["", *groups], rows)
    columns = {name: each.reshape(-1, len(LANDMARKS)).T for name, each in errors.items()}
    rows = [[name, *map(spread_text, each)] for name, each in columns.items()]
    yield table("Localisation error by landmark, mm", ["", *_NAMES], rows)
    rows = [
        [f"{first} less {second}", *map(_difference, columns[first], columns[second])]
        for first, second in combinations(columns, 2)
    ]
    if rows:
        yield table("Paired t-tests: mean difference in mm (p)", ["", *_NAMES], rows)
    panels = {name: [each[index] for each in columns.values()] for index, name in enumerate(_NAMES)}
    box_plots(folder / "landmarks.png", panels, list(columns), "mm")
    yield "![Localisation error by landmark](landmarks.png)\n"


def _difference(first: np.ndarray, second: np.ndarray) -> str:
    shared = np.isfinite(first + second)
    return f"{(first - second)[shared].mean():+.2f} ({p_text(paired_t(first, second))})" if shared.any() else "-"
