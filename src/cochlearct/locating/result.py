"""What locating returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cochlearct.volume import Volume


class FoundEar(NamedTuple):
    """An ear as a network reports it."""

    landmarks: dict[str, np.ndarray]
    confidence: float
    heat: Volume | None = None
    unseen: tuple[str, ...] = ()
    """The landmarks whose heat map is so weak that its maximum may lie anywhere."""


class Answer(NamedTuple):
    """What any kind of locator says of a scan."""

    ears: dict[str, FoundEar]
    probabilities: dict[str, float] | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Ear:
    """One inner ear. Positions are LPS millimetres."""

    side: str
    landmarks: dict[str, np.ndarray]
    """All seven from the shipped model. The papers' models may give fewer, or none."""
    extrapolated: tuple[str, ...]
    """The landmarks that lie outside the scan."""
    confidence: float
    to_atlas: np.ndarray | None
    """The rigid 4 x 4 transform that takes this ear's points to the same side of the atlas; it needs three."""
    residual_mm: float | None
    """RMS distance from the transformed landmarks to the atlas's."""


@dataclass(frozen=True, eq=False)
class Location:
    """Which inner ears a scan holds, and where."""

    content: str
    """`both`, `left`, `right` or `neither`."""
    probabilities: dict[str, float] | None
    """None if the model does not class the scan as a whole."""
    ears: dict[str, Ear]
    model: str
    device: str
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as a fall back from CUDA to the CPU."""
    heat_maps: dict[str, Volume] = field(default_factory=dict)
    """On request: for each ear, the strongest of its seven heat maps at every cell, 0 to 1."""
