"""The README's picture, drawn from the sample scan."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import cochlearct
from cochlearct.anatomy.meshes import label_map
from cochlearct.anatomy.result import COLOURS
from cochlearct.atlas import load_atlas
from cochlearct.resampling import regrid, tensor
from cochlearct.volume import Grid

_ALONG_THE_AXIS = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])


def before_and_after(path: Path) -> None:
    scan = cochlearct.read(cochlearct.SAMPLE_SCAN)
    analysis = cochlearct.analyze(scan)
    synthetic, anatomy = analysis.restoration.ears["right"].pre_ct, analysis.ears["right"].anatomy
    assert synthetic is not None
    assert anatomy is not None
    columns = {
        "Simulated implant": scan,
        "Synthetic Pre-CT": synthetic,
        "Truth": load_atlas().volume,
        "Fitted anatomy": synthetic,
    }
    basal_turn = Grid.around((1.2, 0, -0.15), (1, 260, 320), 0.05)
    mid_modiolar = Grid.around((0, 0.3, 0.8), (1, 170, 320), 0.05, _ALONG_THE_AXIS)
    figure = Figure(figsize=(10, 3.65), layout="constrained", facecolor="black")
    for row, plane in zip(figure.subplots(2, 4, height_ratios=(260, 170)), (basal_turn, mid_modiolar)):
        grid = plane.moved(anatomy.cochlea.frame)
        for axes, (title, volume) in zip(row, columns.items()):
            axes.imshow(
                regrid(tensor(volume.array), volume.grid, grid)[0], cmap="gray", vmin=-600, vmax=3400, origin="lower"
            )
            axes.set_title(title if plane is basal_turn else "", color="white")
            axes.set_axis_off()
        labels = label_map(anatomy.cochlea, grid).array[0]
        for value, colour in enumerate(COLOURS.values(), 1):
            row[-1].contour(labels == value, [0.5], colors=[colour], linewidths=1.2)
    figure.savefig(path, dpi=100)
