"""Distance against frequency (Noble et al. 2013), and a heuristic reading of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cochlearct.electrodes.duct import Duct
from cochlearct.electrodes.frequencies import GANGLION_END_DEG, ganglion_hz
from cochlearct.electrodes.result import OUTSIDE, Contact, Curves

_SITES_DEG = np.arange(GANGLION_END_DEG, -1, -3)
_FEWEST_CHANNELS = 8  # [recalled]
_CLEARLY_NEARER_MM = 0.1  # about the error of a position
_OWN_TURN_DEG = 120.0


def distance_curves(duct: Duct, points: np.ndarray, angle_deg: np.ndarray) -> Curves:
    distance_mm = np.linalg.norm(points[:, None] - duct.ganglion(_SITES_DEG), axis=-1)
    own_turn = np.abs(np.minimum(angle_deg, GANGLION_END_DEG)[:, None] - _SITES_DEG) < _OWN_TURN_DEG
    return Curves(ganglion_hz(_SITES_DEG), distance_mm, own_turn)


def reasons_to_switch_off(contacts: Sequence[Contact], curves: Curves) -> dict[int, str]:
    """By index from the tip, for the contacts that are on."""
    on = [n for n, contact in enumerate(contacts) if not contact.disabled]
    reasons = {n: "Folded back: its pitch is out of order." for n in on if contacts[n].folded}
    reasons |= {n: "Outside the cochlea." for n in on if contacts[n].scala == OUTSIDE}
    kept = [n for n in on if n not in reasons]
    while len(kept) > _FEWEST_CHANNELS:  # one at a time, since a rival that goes frees its neighbour
        distance_mm = np.where(curves.own_turn, curves.distance_mm, np.inf)[kept]
        at_own_site = distance_mm[:, distance_mm.argmin(1)]
        beaten_mm = at_own_site.diagonal() - at_own_site.min(0)
        worst = int(beaten_mm.argmax())
        if beaten_mm[worst] < _CLEARLY_NEARER_MM:
            break
        rival, site_hz = (
            contacts[kept[at_own_site[:, worst].argmin()]],
            curves.frequency_hz[distance_mm[worst].argmin()],
        )
        reasons[kept.pop(worst)] = (
            f"Competes with {rival.label}, which is {beaten_mm[worst]:.2f} mm nearer to its nearest nerve site "
            f"({float(f'{site_hz:.2g}'):.0f} Hz)."
        )
    return reasons
