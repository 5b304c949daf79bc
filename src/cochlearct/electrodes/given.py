"""What the user says of one ear's implant."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from cochlearct.electrodes.bands import misfit
from cochlearct.electrodes.catalogue import MOST_CONTACTS, Catalogue
from cochlearct.electrodes.devices import ElectrodeArray
from cochlearct.electrodes.result import Band
from cochlearct.errors import Refusal
from cochlearct.landmarks import SIDES


@dataclass(frozen=True, eq=False)
class Given:
    array: ElectrodeArray | None = None
    table: Mapping[int, Band] | None = None
    disabled: Collection[int] = ()
    contacts: np.ndarray | None = None
    entry: np.ndarray | None = None


def by_side(
    catalogue: Catalogue,
    arrays: Mapping | None,
    tables: Mapping | None,
    disabled: Mapping | None,
    contacts: Mapping | None,
    entries: Mapping | None,
) -> dict[str, Given]:
    """Gather `analyze`'s options for each side that has any, and refuse what is wrong whatever the scan shows."""
    options = [each or {} for each in (arrays, tables, disabled, contacts, entries)]
    for side in (side for each in options for side in each if side not in SIDES):
        raise Refusal(f"There is no side {side!r}; say left or right.")
    return {
        side: _checked(side, catalogue, *(each.get(side) for each in options))
        for side in SIDES
        if any(each.get(side) is not None for each in options)
    }


def _checked(
    side: str,
    catalogue: Catalogue,
    name: str | None,
    table: Mapping[int, Band] | None,
    disabled: Collection[int] | None,
    contacts: np.ndarray | None,
    entry: np.ndarray | None,
) -> Given:
    array, disabled = catalogue.find(name) if name else None, tuple(disabled or ())
    if not all(isinstance(number, (int, np.integer)) for number in (*disabled, *(table or ()))):
        raise Refusal(f"The {side} ear's table and disabled contacts go by E-number; give whole numbers, as 1 for E1.")
    if not all(len(band) == 2 and 0 < band[0] < band[1] < np.inf for band in (table or {}).values()):
        raise Refusal(f"A band of the {side} ear's table does not rise; give each as (low, high) in Hz.")
    if array and (obstacle := misfit(table, disabled, array.maker, array.contacts)):
        raise Refusal(f"The {side} ear's map does not suit a {array.name}: {obstacle}; check the map and the array.")
    contacts, entry = (None if points is None else np.array(points, float) for points in (contacts, entry))
    if contacts is not None and not (_are_points(contacts) and 1 <= len(contacts) <= MOST_CONTACTS):
        raise Refusal(f"The {side} contacts must be 1 to {MOST_CONTACTS} points of three numbers each, in LPS mm.")
    if entry is not None and not _are_points(entry[None]):
        raise Refusal(f"The {side} entry point must be three numbers, in LPS mm.")
    return Given(array, table, disabled, contacts, entry)


def _are_points(points: np.ndarray) -> bool:
    return points.shape[1:] == (3,) and bool(np.isfinite(points).all())
