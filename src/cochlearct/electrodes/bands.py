"""Frequency tables. Edges rise, so they run from the apex to the base."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from cochlearct.electrodes.devices import Maker
from cochlearct.electrodes.result import Band

_NARROWEST, _WIDEST = 0.5, 3.0  # times an equal share of the range in octaves; the default tables stay about within it


def default_edges_hz(maker: Maker, channels: int) -> np.ndarray | None:
    """The catalogue's table for that many channels; for any other number, its full table stretched over them."""
    if not maker.band_edges_hz or not channels:
        return None
    if channels in maker.tables_hz:
        return np.array(maker.tables_hz[channels], float)
    full = np.log(maker.band_edges_hz)
    return _on_grid(np.exp(np.interp(np.linspace(0, len(full) - 1, channels + 1), range(len(full)), full)), maker)


def place_edges_hz(place_hz: np.ndarray, range_hz: tuple[float, ...], maker: Maker) -> np.ndarray:
    """Edges halfway between neighbours' place frequencies, as far as the whole range and usable widths allow."""
    count, place, (low, high) = len(place_hz), np.log(place_hz), np.log(range_hz)
    narrowest, widest = np.array([_NARROWEST, _WIDEST]) * (high - low) / count
    edges = [low]
    for number, wanted in enumerate((place[:-1] + place[1:]) / 2, 1):
        least = max(edges[-1] + narrowest, high - (count - number) * widest)
        most = min(edges[-1] + widest, high - (count - number) * narrowest)
        edges.append(min(max(wanted, least), most))
    return _on_grid(np.exp([*edges, high]), maker)


def _on_grid(edges_hz: np.ndarray, maker: Maker) -> np.ndarray:
    """Rounded to the processor's steps, with at least one step to each band."""
    steps, rank = np.rint((edges_hz - edges_hz[0]) / maker.band_step_hz), np.arange(len(edges_hz))
    if steps[-1] < rank[-1]:
        return edges_hz.round()
    steps = np.minimum(np.maximum.accumulate(steps - rank), steps[-1] - rank[-1]) + rank
    return np.r_[edges_hz[0] + steps[:-1] * maker.band_step_hz, edges_hz[-1]].round()


def misfit(table: Mapping[int, Band] | None, disabled: Collection[int], maker: Maker, count: int) -> str | None:
    """Why the patient's table or disabled contacts cannot belong to an array of this maker and count."""
    strange = [number for number in (*disabled, *(table or ())) if not 1 <= number <= count]
    if strange:
        return f"there is no E{strange[0]} on an array of {count} contacts"
    lows = [table[number][0] for number in maker.numbers(count) if number in table] if table else []
    if len(lows) > 1 and np.median(np.diff(lows)) < 0:
        return (
            f"the table has its low frequencies at the base, as E1 is {maker.name}'s most {maker.first_contact} contact"
        )
    return None
