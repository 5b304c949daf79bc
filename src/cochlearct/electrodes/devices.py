"""Makers and their electrode arrays, each figure with its source."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Source:
    text: str
    verified: bool = False
    """True only for a figure that was read in the maker's own material."""

    def __str__(self) -> str:
        return f"{self.text} ({'verified' if self.verified else 'unverified'})"


@dataclass(frozen=True)
class Maker:
    name: str
    first_contact: str
    """Which contact is E1: the most `apical` or the most `basal`."""
    aliases: tuple[str, ...] = ()
    band_edges_hz: tuple[float, ...] = ()
    """The default frequency table, from the apex; empty where it is not known."""
    fewer_band_edges_hz: tuple[tuple[float, ...], ...] = ()
    """The default tables for fewer channels, where they are known."""
    band_step_hz: float = 1.0
    """Band edges lie a multiple of this above the lowest."""
    range_hz: tuple[float, ...] = ()
    """The lowest and highest frequency that the processor takes."""
    sources: dict[str, Source] = field(default_factory=dict, compare=False)

    @property
    def tables_hz(self) -> dict[int, tuple[float, ...]]:
        """The default edges for each number of channels for which they are known."""
        return {len(edges) - 1: edges for edges in (*self.fewer_band_edges_hz, self.band_edges_hz) if edges}

    def numbers(self, count: int) -> list[int]:
        """The E-number of each contact, tip first."""
        return list(range(1, count + 1))[:: 1 if self.first_contact == "apical" else -1]


@dataclass(frozen=True)
class ElectrodeArray:
    name: str
    maker: Maker
    contacts: int
    active_mm: float
    """From the first contact's centre to the last one's."""
    insert_mm: float
    """From the tip to the marker or stopper."""
    tip_mm: float = 0.5
    """From the tip to the first contact's centre."""
    precurved: bool = False
    pitch_growth: float = 1.0
    """Basal pitch over apical pitch."""
    aliases: tuple[str, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict, compare=False)
    """By the name of the figure."""

    @property
    def verified(self) -> bool:
        return bool(self.sources) and all(source.verified for source in self.sources.values())

    @property
    def pitch_mm(self) -> float:
        return self.active_mm / (self.contacts - 1)

    @property
    def offsets_mm(self) -> np.ndarray:
        """Along the array from the tip contact to every contact."""
        pitches = np.linspace(1, self.pitch_growth, self.contacts - 1)
        return np.r_[0, np.cumsum(pitches / pitches.sum() * self.active_mm)]
