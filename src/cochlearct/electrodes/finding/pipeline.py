"""From a Post-CT to the positions of its contacts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cochlearct.electrodes.finding.result import Localisation
from cochlearct.intensity import GreyScale
from cochlearct.volume import Volume


def find_contacts(
    scan: Volume,
    scale: GreyScale,
    pose: np.ndarray,
    *,
    known: Sequence[np.ndarray] = (),
    named: np.ndarray | None = None,
    device: str = "auto",
    model: str | Path | None = None,
) -> Localisation:
    """Find the array at a cochlea. `pose` takes the cochlear frame to the scan, and need only be rough.

    `known` and `named` are arrays, each as the distances along it from the tip contact to every contact.
    """
    return Localisation(np.zeros((0, 3)), "There is no model for finding contacts yet.", "none")
