"""Frequencies in charts: place against channel, and distance against frequency."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cochlearct.electrodes.result import Contact, Curves

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#8e44ad")
_OCTAVES_HZ = 125 * 2 ** np.arange(8)


def place_and_channel(contacts: Sequence[Contact]) -> Figure:
    """Base at the top, frequency rising to the right as on an audiogram."""
    figure, rows = Figure((3.0, 4.3)), np.arange(len(contacts))
    axes = figure.add_axes((0.13, 0.1, 0.84, 0.8))
    axes.set_xscale("log")
    place_hz, error = (
        np.array([getattr(each, name) for each in contacts], float) for name in ("frequency_hz", "error_semitones")
    )
    low, high = np.array([each.current_band or (np.nan, np.nan) for each in contacts]).T
    if np.isfinite(low).any():
        axes.hlines(rows, low, high, "#c4c9cf", linewidth=7, label="Channel band")
    axes.hlines(rows, place_hz / 2 ** (error / 12), place_hz * 2 ** (error / 12), _COLOURS[0], linewidth=1)
    axes.plot(place_hz, rows, "o", color=_COLOURS[0], markersize=3.5, label="Place (spiral ganglion)")
    axes.set(ylim=(-0.7, len(contacts) - 0.3), yticks=[])
    for row, contact in enumerate(contacts):  # far quicker than ticks
        axes.text(-0.02, row, contact.label, transform=axes.get_yaxis_transform(), ha="right", va="center", fontsize=7)
    _in_octaves(axes.xaxis, "Hz")
    axes.set_xlim(55, 20000)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 0.99), fontsize=7)
    return figure


def distance_against_frequency(contacts: Sequence[Contact], curves: Curves) -> Figure:
    figure = Figure((7.3, 2.9))
    axes = figure.add_axes((0.08, 0.14, 0.91, 0.84))
    axes.set_xscale("log")
    own_mm = np.where(curves.own_turn, curves.distance_mm, np.nan)
    drawn, lowest_hz = np.flatnonzero(curves.own_turn.any(1)).tolist(), curves.frequency_hz[-1]
    for index in drawn:
        contact, colour = contacts[index], "#888888" if contacts[index].disabled else _COLOURS[index % len(_COLOURS)]
        style = ":" if contact.disabled else "--" if contact.switch_off else "-"
        axes.plot(curves.frequency_hz, curves.distance_mm[index], color=colour, linewidth=0.4, alpha=0.3)
        axes.plot(curves.frequency_hz, own_mm[index], style, color=colour, linewidth=1.1)
        site = np.nanargmin(own_mm[index])
        at, lowest_hz = (curves.frequency_hz[site], own_mm[index, site]), min(lowest_hz, curves.frequency_hz[site])
        axes.plot(*at, ".", color=colour, clip_on=False)
        axes.text(
            at[0], at[1] - 0.06, contact.label[1:], color=colour, ha="center", va="top", weight="bold", fontsize=7
        )
    _in_octaves(axes.xaxis, "Place frequency of the nerve site (Hz, spiral ganglion)")
    nearest_mm = np.nanmin(own_mm[drawn], axis=1)
    axes.set_xlim(max(lowest_hz / 2.2, curves.frequency_hz[0] / 1.05), 1.08 * curves.frequency_hz[-1])
    axes.set(ylim=(max(nearest_mm.min() - 0.45, 0), nearest_mm.max() + 0.9), ylabel="Distance (mm)")
    return figure


def _in_octaves(axis: Axis, title: str) -> None:
    axis.set_ticks(_OCTAVES_HZ, [f"{hz // 1000}k" if hz >= 1000 else str(hz) for hz in _OCTAVES_HZ])
    axis.set_minor_locator(NullLocator())
    axis.set_label_text(title)
    axis.grid(color="#e3e6e9", linewidth=0.5)
    axis.set_zorder(0)
