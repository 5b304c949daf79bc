"""The papers' plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def box_plots(path: Path, panels: Mapping[str, Sequence[np.ndarray]], methods: Sequence[str], unit: str) -> None:
    """A panel for each title, with a box for each method."""
    figure = Figure(figsize=(2 + 2.2 * len(panels), 1.2 + 0.4 * len(methods)), layout="constrained")
    for axes, (title, columns) in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items()):
        axes.boxplot([values[np.isfinite(values)] for values in columns], orientation="horizontal", widths=0.6)
        axes.set_yticks(range(1, len(methods) + 1), methods, parse_math=False)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set(xlabel=unit, ylim=(len(methods) + 0.5, 0.5))
        axes.grid(axis="x", alpha=0.3)
    figure.savefig(path, dpi=100)
