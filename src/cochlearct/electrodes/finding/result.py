"""What the search for contacts returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Localisation:
    """The active contacts of one ear, without lead or marker."""

    positions: np.ndarray
    """LPS mm, tip first, shaped (contacts, 3); empty if withheld."""
    withheld: str | None
    """Why there are no positions."""
    model: str
    count_sure: bool = False
    """False where another number of contacts could also explain the image."""
    contradicts_named: bool = False
    """Whether the image speaks against the array that was named. The positions are then the image's own reading."""
    error_mm: float = 0.0
    """The expected error of a position."""
