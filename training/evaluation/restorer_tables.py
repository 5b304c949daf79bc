"""Tables 3 to 6 and figures 5 to 7 of Wang et al. 2019, for any generators on the same pairs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.view import View
from cochlearct.intensity import GreyScale
from cochlearct.networks.model_file import Model
from training.data.prepared import Labyrinth
from training.evaluation import baselines
from training.evaluation.plots import box_plots
from training.evaluation.setting import rough_pose, table
from training.evaluation.statistics import FIVE, SIGNIFICANT, five_statistics, p_text, wilcoxon_holm
from training.own.pairing import fit_cochlea
from training.papers.cgan import restored, similarity
from training.restorer.pool import Pair

POST_CT = "Post-CT"


@dataclass(frozen=True, eq=False)
class Trials:
    """A row for each ear."""

    scanners: np.ndarray
    mssim: dict[str, np.ndarray]
    """(ear, box or cochlea)"""
    errors_mm: dict[str, np.ndarray]
    """(ear, statistic), against the fit on the real Pre-CT."""


def run_trials(pairs: list[Pair], models: Mapping[str, Model], labyrinths: list[Labyrinth]) -> Trials:
    """Every generator gets every pair, with no detector. `labyrinths` add the baselines that need simulated ears."""
    shapes, mssim, errors_mm = load_shape_model(), defaultdict(list), defaultdict(list)
    library = baselines.Library(shapes, labyrinths)
    for number, pair in enumerate(pairs):
        rng = np.random.default_rng([1000, 21, number])
        start, other_start = rough_pose(rng, pair), rough_pose(rng, pair)  # type: ignore[arg-type]
        images = {POST_CT: pair.post} | {
            name: restored(each.networks["generator"], pair) for name, each in models.items()
        }
        fits = {}
        if labyrinths:
            post = View(pair.post, GreyScale(), start[:3, 3], pair.post.grid)
            other_ear = baselines.other_ear(rng, pair.pre, pair.cochlea.centre)
            fits["PostCTseg1"] = baselines.post_ct_seg_1(shapes, post, start, *other_ear)
            fits["PostCTseg2"] = library.post_ct_seg_2(post, start)
        for name, image in images.items():
            mssim[name].append(astuple(similarity(pair, image)))
            fits[name] = fit_cochlea(image, start)
        real = fit_cochlea(pair.pre, other_start)
        for name, fit in fits.items():
            errors_mm[name].append(five_statistics(fit.surface, real.surface))
    arrays = ({name: np.array(rows) for name, rows in each.items()} for each in (mssim, errors_mm))
    return Trials(np.array([pair.scanner.replace("_", " ") for pair in pairs]), *arrays)


def _tests(title: str, figures: Mapping[str, list[np.ndarray]], header: list[str]) -> str:
    """Every two methods, with Holm's correction along the row."""
    rows = []
    for first, second in combinations(figures, 2):
        tests = zip(*wilcoxon_holm([a - b for a, b in zip(figures[first], figures[second])]))
        cells = [
            f"**{p_text(two)}**; {'higher' if positive else 'lower'} {p_text(one)}"
            if two < SIGNIFICANT
            else p_text(two)
            for two, one, positive in tests
        ]
        rows.append([f"{first} against {second}", *cells])
    return table(f"Wilcoxon tests of {title}, corrected by Holm: two-sided p; one-sided p", ["", *header], rows)


def _medians(title: str, figures: Mapping[str, list[np.ndarray]], header: list[str]) -> str:
    rows = [[name, *(f"{np.median(column):.3f}" for column in columns)] for name, columns in figures.items()]
    return table(f"Median {title}", ["", *header], rows)


def _section(
    title: str, figures: Mapping[str, list[np.ndarray]], header: list[str], plot: Path, unit: str
) -> Iterator[str]:
    yield _medians(title, figures, header)
    yield _tests(title, figures, header)
    box_plots(plot, dict(zip(header, zip(*figures.values()))), list(figures), unit)
    yield f"![Box plots]({plot.name})\n"


def tables(trials: Trials, folder: Path) -> Iterator[str]:
    kinds = np.unique(trials.scanners)
    groups = {"all": np.ones(len(trials.scanners), bool)} | {
        kind: trials.scanners == kind for kind in kinds if len(kinds) > 1
    }
    groups = {f"{name} ({chosen.sum()})": chosen for name, chosen in groups.items()}
    for column, (region, file) in enumerate((("in the box", "mssim"), ("at the cochlea", "mssim-cochlea"))):
        figures = {name: [each[chosen, column] for chosen in groups.values()] for name, each in trials.mssim.items()}
        yield from _section(f"MSSIM {region}", figures, list(groups), folder / f"{file}.png", "MSSIM")
    for number, (group, chosen) in enumerate(groups.items()):
        figures = {name: list(each[chosen].T) for name, each in trials.errors_mm.items()}
        plot = folder / f"point-to-point{f'-{number}' if number else ''}.png"
        yield from _section(f"point-to-point errors in mm, {group}", figures, list(FIVE), plot, "mm")
