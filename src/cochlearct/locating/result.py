"""What locating returns."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cochlearct.volume import Volume


@dataclass(frozen=True, eq=False)
class Ear:
    """One inner ear. Positions are LPS millimetres."""

    side: str
    landmarks: dict[str, np.ndarray]
    extrapolated: tuple[str, ...]
    """The landmarks that lie outside the scan."""
    confidence: float
    to_atlas: np.ndarray
    """The rigid 4 x 4 transform that takes this ear's points to the same side of the atlas."""
    residual_mm: float
    """RMS distance from the transformed landmarks to the atlas's."""


@dataclass(frozen=True, eq=False)
class Location:
    """Which inner ears a scan holds, and where."""

    content: str
    """`both`, `left`, `right` or `neither`."""
    probabilities: dict[str, float]
    ears: dict[str, Ear]
    model: str
    device: str
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as a fall back from CUDA to the CPU."""
    heat_maps: dict[str, Volume] = field(default_factory=dict)
    """On request: for each ear, the strongest of its seven heat maps at every cell, 0 to 1."""
