"""A tungsten tube's spectrum, and what is left of it behind water, bone and platinum."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# Linear attenuation in 1/mm [read: xraydb 4.6.2, computed; aluminium recalled]. Two bins meet at platinum's K edge.
KEV = np.array([30, 40, 50, 60, 70, 76, 80, 90, 100, 120, 140])
_EDGES_KEV = np.array([24, 35, 45, 55, 65, 73, 78, 85, 95, 110, 130, 150])
WATER, BONE, PLATINUM, _ALUMINIUM = np.array(
    [
        [0.0376, 0.0268, 0.0227, 0.0206, 0.0193, 0.0187, 0.0184, 0.0177, 0.0171, 0.0161, 0.0154],
        [0.2556, 0.1278, 0.0815, 0.0604, 0.0494, 0.0451, 0.0428, 0.0386, 0.0356, 0.0318, 0.0294],
        [56.7, 26.7, 14.9, 9.32, 6.28, 5.11, 18.8, 13.6, 10.7, 6.89, 4.61],
        [0.305, 0.153, 0.0994, 0.075, 0.0621, 0.0572, 0.0545, 0.0496, 0.046, 0.0414, 0.0384],
    ],
    np.float32,
)
_K_LINES = np.array([0, 0, 0, 0.78, 0.22, 0, 0, 0, 0, 0, 0])


@dataclass(frozen=True, eq=False)
class Beam:
    energy: np.ndarray
    """The share of the detector's signal in each bin of `KEV`, with nothing in the way."""

    @classmethod
    def of(cls, kvp: float, aluminium_mm: float) -> Beam:
        """Bremsstrahlung and tungsten's K lines; the anode itself filters like 2.5 mm more of aluminium."""
        energy = -np.diff(np.clip(kvp - _EDGES_KEV, 0, None) ** 2)
        energy = energy + _K_LINES * 0.06 * energy.sum() * max(kvp - 70, 0) / 50
        energy = energy * np.exp(-(aluminium_mm + 2.5) * _ALUMINIUM)
        return cls((energy / energy.sum()).astype(np.float32))

    def behind(self, water_mm: np.ndarray, bone_mm: np.ndarray) -> np.ndarray:
        """The signal in each bin, along a new last axis."""
        return self.energy * np.exp(-(np.stack([water_mm, bone_mm], -1) @ np.stack([WATER, BONE])))

    def as_water_mm(self, signal: np.ndarray) -> np.ndarray:
        """The scanner's water correction: the depth of water that would give this signal."""
        depths_mm = np.linspace(0, 900, 90)
        fit = np.polyfit(-np.log(self.behind(depths_mm, 0 * depths_mm).sum(-1)), depths_mm, 4)
        return np.polyval(fit.astype(np.float32), -np.log(signal))


def passed(spectra: np.ndarray, platinum_mm: np.ndarray) -> np.ndarray:
    """The share of each ray's signal that gets through platinum; tissue has already hardened `spectra`."""
    through = np.exp(-np.minimum(platinum_mm[:, None].astype(np.float32) * PLATINUM, 40))
    return np.einsum("re,re->r", spectra, through) / spectra.sum(1)
