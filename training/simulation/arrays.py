"""Electrode arrays as the simulator builds them.

These figures shape training data only. They are second-hand or recalled, and are not the makers' specifications.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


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


ARRAYS = (
    ArrayDesign("Contour Advance", 22, 14.25, 19.2, 0.4, (0.5, 0.8), hug=0.9, pitch_growth=1.7),
    ArrayDesign("Slim Modiolar", 22, 14.0, 18.4, 0.35, (0.38, 0.48), hug=1.0),
    ArrayDesign("Slim Straight", 22, 19.1, 25.0, 0.35, (0.3, 0.6)),
    ArrayDesign("Slim 20", 22, 19.1, 20.0, 0.35, (0.3, 0.6)),
    ArrayDesign("FLEX20", 12, 15.4, 20.0, 1.2, (0.4, 0.8), contact_shape="pair"),
    ArrayDesign("FLEX24", 12, 20.9, 24.0, 1.2, (0.4, 0.8), contact_shape="pair"),
    ArrayDesign("FLEX26", 12, 20.9, 26.0, 1.2, (0.4, 0.8), contact_shape="pair"),
    ArrayDesign("FLEX28", 12, 23.1, 28.0, 1.2, (0.45, 0.8), contact_shape="pair"),
    ArrayDesign("FLEXSOFT", 12, 26.4, 31.5, 1.2, (0.45, 1.3), contact_shape="pair"),
    ArrayDesign("FLEX34", 12, 28.6, 34.0, 1.2, (0.45, 1.3), contact_shape="pair"),
    ArrayDesign("STANDARD", 12, 26.4, 31.5, 1.2, (0.5, 1.3), contact_shape="pair"),
    ArrayDesign("HiFocus 1J", 16, 16.5, 23.0, 0.5, (0.4, 0.8), hug=0.15, contact_shape="pad", marker_mm=2.5),
    ArrayDesign("Mid-Scala", 16, 14.6, 18.5, 0.5, (0.5, 0.7), hug=0.6, contact_shape="pad", marker_mm=3.0),
    ArrayDesign("SlimJ", 16, 19.5, 23.0, 0.5, (0.38, 0.7), contact_shape="pad", marker_mm=3.0),
    ArrayDesign("EVO", 20, 22.8, 25.0, 0.5, (0.4, 0.5), contact_shape="ring"),
    ArrayDesign("Classic", 20, 22.8, 26.0, 0.5, (0.5, 1.07), contact_shape="ring"),
)
