"""The patient's map, and the programming aids, laid over contacts that have their maker's numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cochlearct.electrodes.advice import reasons_to_switch_off
from cochlearct.electrodes.bands import default_edges_hz, place_edges_hz
from cochlearct.electrodes.devices import Maker
from cochlearct.electrodes.frequencies import GANGLION_END_DEG, ganglion_hz, semitones
from cochlearct.electrodes.result import Band, Contact, Curves


def with_channels(contacts: Sequence[Contact], maker: Maker, table: Mapping[int, Band] | None) -> list[Contact]:
    """Add each contact's default and current channel."""
    every, on = range(len(contacts)), [n for n, contact in enumerate(contacts) if not contact.disabled]
    default = _bands(every, default_edges_hz(maker, len(every)))
    current = _bands(on, default_edges_hz(maker, len(on)))
    if table:
        numbers = maker.numbers(len(contacts))
        current = {n: table[numbers[n]] for n in on}
    return [
        replace(
            contact,
            default_hz=_centre_hz(default[n]) if default else None,
            mismatch_semitones=_mismatch(contact, default.get(n)),
            current_band=current.get(n),
            current_mismatch_semitones=_mismatch(contact, current.get(n)),
        )
        for n, contact in enumerate(contacts)
    ]


def with_aids(contacts: Sequence[Contact], maker: Maker, curves: Curves) -> list[Contact]:
    """Add the place-based table and the reasons to consider switching a contact off."""
    angles_deg = {
        n: min(contact.angle_deg, GANGLION_END_DEG)
        for n, contact in enumerate(contacts)
        if contact.angle_deg is not None and not contact.disabled and not contact.folded
    }
    current = [edge for contact in contacts for edge in contact.current_band or ()]
    range_hz = maker.range_hz or ((min(current), max(current)) if current else ())
    edges = place_edges_hz(ganglion_hz(list(angles_deg.values())), range_hz, maker) if angles_deg and range_hz else None
    bands, reasons = _bands(list(angles_deg), edges), reasons_to_switch_off(contacts, curves)
    return [
        replace(
            contact,
            place_band=bands.get(n),
            place_mismatch_semitones=_mismatch(contact, bands.get(n)),
            switch_off=reasons.get(n),
        )
        for n, contact in enumerate(contacts)
    ]


def _bands(indices: Sequence[int], edges_hz: np.ndarray | None) -> dict[int, Band]:
    return {} if edges_hz is None else dict(zip(indices, zip(edges_hz.tolist(), edges_hz[1:].tolist())))


def _centre_hz(band: Band) -> float:
    """As the makers' tables give it: the middle, rounded down."""
    return float(sum(band) // 2)


def _mismatch(contact: Contact, band: Band | None) -> float | None:
    if band is None or contact.frequency_hz is None:
        return None
    return float(semitones(contact.frequency_hz, _centre_hz(band)))
