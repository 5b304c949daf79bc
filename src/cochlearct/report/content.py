"""What the report shows of one ear."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.anatomy.result import Analysis, Anatomy
from cochlearct.electrodes.result import Electrodes, Prediction
from cochlearct.volume import Volume


@dataclass(frozen=True, eq=False)
class ReportedEar:
    """Everything lies in one space, in LPS millimetres."""

    side: str
    centre: np.ndarray
    """Of the cochlea."""
    implanted: bool | None
    scan: Volume | None
    """The original scan, whole or around this ear."""
    pre_ct: Volume | None = None
    """The synthetic Pre-CT, in the scan's grey values."""
    anatomy: Anatomy | None = None
    anatomy_withheld: str | None = None
    electrodes: Electrodes | None = None
    predictions: tuple[Prediction, ...] = ()


def reported_ears(analysis: Analysis) -> list[ReportedEar]:
    restored = analysis.restoration.ears
    return [
        ReportedEar(
            side,
            restored[side].centre,
            restored[side].implanted,
            ear.image,
            restored[side].pre_ct,
            ear.anatomy,
            ear.withheld,
            ear.electrodes,
            ear.predictions,
        )
        for side, ear in analysis.ears.items()
    ]
