"""From ordered positions to everything that is measured. Needs only NumPy and SciPy, and takes milliseconds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes.catalogue import Catalogue
from cochlearct.electrodes.result import FINDINGS, NOT_ASSESSED, Band, Contact, Electrodes, Finding


def measure_electrodes(
    positions: ArrayLike,
    cochlea: Cochlea | None,
    side: str,
    *,
    array: str | None = None,
    disabled: Collection[int] = (),
    switched_off: Collection[int] = (),
    table: Mapping[int, Band] | None = None,
    edits: Sequence[str] = (),
    edited: Collection[int] = (),
    catalogue: Catalogue | None = None,
    withheld: str | None = None,
    count_sure: bool = True,
    contradicts_named: bool = False,
    error_mm: float = 0.0,
    model: str | None = None,
) -> Electrodes:
    """Measure contacts, given tip first in LPS mm."""
    contacts = tuple(
        Contact(f"#{index + 1}", None, position)
        for index, position in enumerate(np.asarray(positions, float).reshape(-1, 3))
    )
    return Electrodes(side, dict.fromkeys(FINDINGS, Finding(NOT_ASSESSED, "Not measured.")), contacts, withheld)
