"""What restoring returns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.locating.result import Location
from cochlearct.volume import Volume


@dataclass(frozen=True, eq=False)
class RestoredEar:
    side: str
    centre: np.ndarray
    """The cochlea's centre, in LPS millimetres."""
    implanted: bool | None
    """None where the scan cannot tell."""
    pre_ct: Volume | None
    """The synthetic Pre-CT in the scan's own grey values, or None if it was withheld."""
    withheld: str | None
    """Why there is no synthetic Pre-CT."""


@dataclass(frozen=True, eq=False)
class Restoration:
    """Every ear of a scan, with a synthetic Pre-CT of those that hold an implant."""

    location: Location | None
    """None if the caller said where the cochleae are."""
    ears: dict[str, RestoredEar]
    model: str
    device: str
    notes: tuple[str, ...] = ()
    """Sentences for the user, those of `location` included."""
