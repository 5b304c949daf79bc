"""The statistics that the papers report."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from cochlearct.landmarks import CONTENTS

CLASSES = ("both", "left", "right", "neither")  # in the paper's order
FIVE: dict[str, Callable[[np.ndarray], float]] = {
    "Max": np.max,
    "Median": np.median,
    "Mean": np.mean,
    "STD": np.std,
    "Min": np.min,
}
SIGNIFICANT = 0.05


def confusion(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Counts of indices into `CONTENTS`, with the truth in rows, both in the order of `CLASSES`."""
    order = [CONTENTS.index(name) for name in CLASSES]
    return stats.contingency.crosstab(truth, predicted, levels=(order, order)).count


def five_statistics(first: np.ndarray, second: np.ndarray) -> list[float]:
    """Of the distances between corresponding vertices."""
    return [float(statistic(np.linalg.norm(first - second, axis=1))) for statistic in FIVE.values()]


def paired_t(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p-value over the cases that both have; NaN if they cannot be tested."""
    differences = (first - second)[np.isfinite(first - second)]
    return float(stats.ttest_1samp(differences, 0).pvalue) if len(set(differences)) > 1 else np.nan


def wilcoxon_holm(differences: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a family of paired tests: two-sided and one-sided p-values, corrected by Holm, and whether each is positive.

    As in the paper, the one-sided test takes the direction that the data show.
    """
    less, greater = np.array(
        [
            [stats.wilcoxon(each, alternative=way).pvalue if each.any() else 1.0 for each in differences]
            for way in ("less", "greater")
        ]
    )
    one_sided = np.minimum(less, greater)
    corrected = [multipletests(p, method="holm")[1] for p in (np.minimum(2 * one_sided, 1), one_sided)]
    return corrected[0], corrected[1], greater < less


def p_text(p: float) -> str:
    return "-" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def spread_text(values: np.ndarray) -> str:
    values = values[np.isfinite(values)]
    return f"{values.mean():.2f} ± {values.std():.2f}" if values.size else "-"
