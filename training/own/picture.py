"""The picture by which a person checks a registered pair."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cochlearct.volume import Volume

_BONE_HU = 700


def draw_pair(path: Path, post: Volume, pre: Volume, title: str) -> None:
    """Three planes through the cochlea. The Pre-CT's outline of bone should follow the Post-CT's bone."""
    figure = Figure(figsize=(9, 9.3), facecolor="black")
    figure.suptitle(title, color="white", wrap=True)
    rows = figure.subplots(
        3, 3, gridspec_kw={"left": 0, "right": 1, "bottom": 0, "top": 0.9, "wspace": 0, "hspace": 0.02}
    )
    for axis, row in enumerate(rows):
        after, before = (np.take(scan.array, len(scan.array) // 2, axis) for scan in (post, pre))
        for axes, image, name in zip(
            row, (after, before, after), ("Post-CT", "Pre-CT", "Pre-CT's bone on the Post-CT")
        ):
            axes.imshow(image, cmap="gray", vmin=-1000, vmax=3000, origin="lower" if axis else "upper")
            axes.set_title("" if axis else name, color="white")
            axes.set_axis_off()
        row[-1].contour(before, [_BONE_HU], colors="orange", linewidths=0.7)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
