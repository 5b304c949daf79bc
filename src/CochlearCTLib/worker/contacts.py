"""An ear's contacts as the scene holds them. Slicer measures them after each edit, and the worker for the report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes.catalogue import Catalogue, load_catalogue, parse_catalogue
from cochlearct.electrodes.measuring import measure_electrodes
from cochlearct.electrodes.result import Electrodes
from cochlearct.electrodes.wording import listed


@lru_cache(maxsize=8)
def catalogue_of(text: str | None) -> Catalogue:
    return load_catalogue() if text is None else parse_catalogue(text)


def in_order(found: dict[str, Any], placed: dict[str, np.ndarray]) -> list[str]:
    """The keys of `placed`: those that were `found` in that order, and each other one where it is the least detour.

    If none was found they stay as they were placed, since the shortest path would straighten a fold-over.
    """
    order = [key for key in found if key in placed]
    if not order:
        return list(placed)
    for key in (key for key in placed if key not in found):
        path = np.array([placed[each] for each in order])
        away = np.linalg.norm(path - placed[key], axis=1)
        detours = np.r_[away[0], away[:-1] + away[1:] - np.linalg.norm(np.diff(path, axis=0), axis=1), away[-1]]
        order.insert(len(order) - int(np.argmin(detours[::-1])), key)
    return order


def measured(
    side: str,
    cochlea: Cochlea | None,
    *,
    positions: Any,
    catalogue: str | None,
    table: dict[str, list[float]] | None,
    changes: dict[str, Any],
    **options: Any,
) -> Electrodes:
    """`changes` are the user's; `options` go to `measure_electrodes`."""
    electrodes = measure_electrodes(
        positions,
        cochlea,
        side,
        catalogue=catalogue_of(catalogue),
        table={int(number): (low, high) for number, (low, high) in table.items()} if table else None,
        edited=[*changes["moved"], *changes["added"]],
        switched_off=changes["off"],
        **options,
    )
    return replace(electrodes, edits=tuple(_sentences(electrodes, changes)))


def _sentences(electrodes: Electrodes, changes: dict[str, Any]) -> Iterator[str]:
    for kind, verb in (("moved", "Moved"), ("added", "Added"), ("off", "Switched off")):
        if changes[kind]:
            yield f"{verb} by the user: {listed([each.label for each in electrodes.contacts], changes[kind])}."
    if changes["deleted"]:
        yield f"Deleted by the user: {changes['deleted']} of the contacts that were found."
    if changes["reversed"]:
        yield "The order of the contacts was reversed by the user."
    if changes["entry"]:
        yield "The entry point was given by the user."
    if changes["array"]:
        yield "The user named or changed the array after the contacts were found."
