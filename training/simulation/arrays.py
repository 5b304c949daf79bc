"""The catalogue's arrays as the simulator builds them.

The figures added here shape training data only. They are recalled, and are not the makers' specifications.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cochlearct.electrodes.catalogue import load_catalogue


@dataclass(frozen=True)
class ArrayDesign:
    name: str
    contacts: int
    active_mm: float
    """From the first contact's centre to the last one's."""
    insert_mm: float
    """From the tip to the marker or stopper."""
    tip_mm: float
    diameters_mm: tuple[float, float]
    """At the tip and at the base."""
    hug: float = 0.0
    """0 for a straight array, which rides the lateral wall; 1 for one curved to hug the modiolus."""
    contact_shape: str = "band"
    """`band` (half a ring), `ring`, `pad` (flat), `pair` (two pads; single towards the tip of a FLEX) or `ball`."""
    marker_mm: float | None = None
    """How far an inactive contact lies behind the last one."""
    pitch_growth: float = 1.0
    """Basal pitch over apical pitch."""

    def offsets_mm(self) -> np.ndarray:
        """From the tip to each contact, tip first."""
        pitches = np.linspace(1, self.pitch_growth, self.contacts - 1)
        return self.tip_mm + np.r_[0, np.cumsum(pitches / pitches.sum() * self.active_mm)]


def _design(name: str, diameters_mm: tuple[float, float], **build: Any) -> ArrayDesign:
    array = load_catalogue().find(name)
    figures = {key: getattr(array, key) for key in ("contacts", "active_mm", "insert_mm", "tip_mm", "pitch_growth")}
    return ArrayDesign(name, diameters_mm=diameters_mm, **figures | build)


ARRAYS = (
    _design("Contour Advance", (0.5, 0.8), hug=0.9),
    _design("Slim Modiolar", (0.38, 0.48), hug=1.0),
    *(_design(name, (0.3, 0.6)) for name in ("Slim Straight", "Slim 20")),
    *(_design(name, (0.4, 0.8), contact_shape="pair") for name in ("FLEX20", "FLEX24", "FLEX26")),
    _design("FLEX28", (0.45, 0.8), contact_shape="pair"),
    *(_design(name, (0.45, 1.3), contact_shape="pair") for name in ("FLEXSOFT", "FLEX34")),
    _design("STANDARD", (0.5, 1.3), contact_shape="pair"),
    _design("HiFocus 1J", (0.4, 0.8), hug=0.15, contact_shape="pad", marker_mm=2.5, insert_mm=23.0),
    _design("Mid-Scala", (0.5, 0.7), hug=0.6, contact_shape="pad", marker_mm=3.0),
    _design("SlimJ", (0.38, 0.7), contact_shape="pad", marker_mm=3.0),
    _design("EVO", (0.4, 0.5), contact_shape="ring"),
    _design("Classic", (0.5, 1.07), contact_shape="ring"),
)
