"""The frequency that belongs to an angle from the round window (Stakhovskaya et al. 2007)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

GANGLION_END_DEG = 720.0
_GANGLION_HZ = (17225, 6193, 3174, 1539, 785, 550, 366, 215, 58)  # every 90 degrees [read: as used in openMHA]


def ganglion_hz(angle_deg: ArrayLike) -> np.ndarray:
    """By the spiral-ganglion map; NaN beyond its end."""
    at_deg = np.linspace(0, GANGLION_END_DEG, len(_GANGLION_HZ))
    return np.exp(np.interp(np.asarray(angle_deg, float), at_deg, np.log(_GANGLION_HZ), right=np.nan))


def share_of_duct(angle_deg: ArrayLike) -> np.ndarray:
    """Of the organ of Corti's length, from the base [recalled: Stakhovskaya's fit, which is poor near 0 degrees]."""
    return np.minimum(1.15 - 1.1 * np.exp(-0.002 * np.maximum(angle_deg, 0)), 1)


def organ_of_corti_hz(angle_deg: ArrayLike) -> np.ndarray:
    """By Greenwood's function [read: a summary of Stakhovskaya 2007]."""
    return 165.4 * (10 ** (2.1 * (1 - share_of_duct(angle_deg))) - 0.88)


def semitones(frequency_hz: ArrayLike, reference_hz: ArrayLike) -> np.ndarray:
    return 12 * np.log2(np.divide(frequency_hz, reference_hz))


def error_semitones(angle_deg: np.ndarray, error_deg: np.ndarray) -> np.ndarray:
    """The larger change on the spiral-ganglion map that an error of the angle makes, either way."""
    basal, apical = (ganglion_hz(np.minimum(angle_deg + way * error_deg, GANGLION_END_DEG)) for way in (-1, 1))
    return np.maximum(semitones(basal, ganglion_hz(angle_deg)), semitones(ganglion_hz(angle_deg), apical))
