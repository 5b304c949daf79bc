"""What analysing returns, and the points with which a user starts or corrects a fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cochlearct.anatomy.measures import Measures, measure
from cochlearct.anatomy.shape import Cochlea, centre_between, frame_through
from cochlearct.electrodes.result import Electrodes, Prediction
from cochlearct.errors import Refusal
from cochlearct.restoring.result import Restoration
from cochlearct.volume import Volume

POINT_NAMES = ("round_window", "base", "apex")
INFERRED = "The boundary between the scalae is inferred from the shape model; CT does not show it."
SOURCES = {"scan": "the scan", "synthetic_pre_ct": "the synthetic Pre-CT", "pre_ct": "the real Pre-CT"}
COLOURS = {"scala_tympani": (0.9, 0.1, 0.1), "scala_vestibuli": (0.15, 0.35, 0.95), "modiolus": (0.1, 0.75, 0.2)}
"""As in Wang et al. 2019."""


@dataclass(frozen=True, eq=False)
class Points:
    """Three points of a cochlea, in LPS mm. They start the fit; with `hold` the fit must also pass through them."""

    round_window: ArrayLike
    base: ArrayLike
    """The centre of the basal turn, on the modiolar axis."""
    apex: ArrayLike
    hold: bool = False

    def __post_init__(self) -> None:
        if any(point.shape != (3,) or not np.isfinite(point).all() for point in self.by_name().values()):
            raise Refusal("The round window, base and apex must each be three numbers, in LPS mm.")
        window, base, apex = self.by_name().values()
        height_mm = np.linalg.norm(apex - base)
        reach_mm = np.linalg.norm(np.cross(window - base, apex - base)) / max(float(height_mm), 1e-9)
        if not (1 <= height_mm <= 7 and 3 <= reach_mm <= 9):
            raise Refusal(
                f"The apex is {height_mm:.1f} mm from the base and the round window {reach_mm:.1f} mm from the axis, "
                "where a cochlea has about 3 and 6; check the three points."
            )

    def by_name(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(getattr(self, name), float) for name in POINT_NAMES}

    @property
    def centre(self) -> np.ndarray:
        return centre_between(np.asarray(self.base, float), np.asarray(self.apex, float))

    def pose(self, side: str) -> np.ndarray:
        return frame_through(*self.by_name().values(), mirrored=side == "left")


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A cochlea fitted to an image, in the analysed scan's LPS millimetres."""

    cochlea: Cochlea
    source: str
    """What it was fitted to: the `scan` itself, its `synthetic_pre_ct`, or the real `pre_ct`."""
    score: float
    """The correlation of that image with the fitted model's; 1 is a perfect match."""
    held: bool = False
    """Whether a user's points held the fit."""

    @property
    def measures(self) -> Measures:
        return measure(self.cochlea)


@dataclass(frozen=True, eq=False)
class AnalysedEar:
    side: str
    anatomy: Anatomy | None
    withheld: str | None
    """Why there is no anatomy."""
    to_pre_ct: np.ndarray | None = None
    """The rigid 4 x 4 transform from this ear to the real Pre-CT, where one was registered."""
    electrodes: Electrodes | None = None
    """None for an ear that holds no implant. Where the contacts are withheld it has none, and says why."""
    predictions: tuple[Prediction, ...] = ()
    """For an ear that holds no implant: how far each array would reach."""
    image: Volume | None = None
    """The scan around this ear, for the report's pictures."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """Every ear of a scan, restored where implanted, with its anatomy and electrodes."""

    restoration: Restoration
    ears: dict[str, AnalysedEar]
    model: str
    notes: tuple[str, ...] = ()
    """Sentences for the user, those of `restoration` included."""

    @property
    def device(self) -> str:
        return self.restoration.device
