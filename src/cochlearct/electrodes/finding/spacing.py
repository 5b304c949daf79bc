"""How many contacts lie along a straightened array, and where."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import logsumexp

from cochlearct.electrodes.finding.tube import STEP_MM

_FEWEST_CONTACTS = 6
_PITCHES_MM = (0.5, 3.2)
_LOG_GROWTHS = np.array([-0.08, 0.0, 0.08, 0.2, 0.35, 0.5, 0.65])
_FINE = 4  # places tried within a section
_CANDIDATES = 26
# The network's outputs overlap in what they know, so each counts for only a share.
_CONTACT_SHARE, _COUNT_SHARE = 0.35, 0.8
_LENGTH_ERROR = 0.022
_UNKNOWN_LOG_ODDS, _NAMED_LOG_ODDS = -4.5, 5.0  # against an array of the catalogue
_NAMED_LENGTH_ERROR = 0.028  # its figures may be second-hand


@dataclass(frozen=True, eq=False)
class Profile:
    """The reader's outputs as probabilities, section by section."""

    contact: np.ndarray
    first: np.ndarray
    last: np.ndarray
    count: np.ndarray
    log_growth: float


@dataclass(frozen=True, eq=False)
class Expected:
    """Arrays, each as the distances from its tip contact to every contact."""

    known: Sequence[np.ndarray] = ()
    named: np.ndarray | None = None

    def log_odds(self, count: int, length_mm: np.ndarray) -> np.ndarray:
        """Of an unknown array, a known one and the named one, stacked."""

        def nearest(arrays: Sequence[np.ndarray], error: float) -> np.ndarray:
            misses = [(length_mm / each[-1] - 1) / error for each in arrays if len(each) == count]
            return -np.min(np.square([np.full(length_mm.shape, np.inf), *misses]), axis=0) / 2

        named = nearest([] if self.named is None else [self.named], _NAMED_LENGTH_ERROR) + _NAMED_LOG_ODDS
        return np.stack([np.full(length_mm.shape, _UNKNOWN_LOG_ODDS), nearest(self.known, _LENGTH_ERROR), named])


@dataclass(frozen=True, eq=False)
class Layout:
    at_mm: np.ndarray
    """Each contact's distance along the tube."""
    score: float
    """The log probability of this number of contacts, but for a constant."""
    is_known: bool
    """Whether its count and length are those of an array that was expected."""
    is_named: bool


def _fine(values: np.ndarray, blur_mm: float) -> np.ndarray:
    at = np.arange(len(values) * _FINE) / _FINE
    return ndimage.gaussian_filter1d(np.interp(at, np.arange(len(values)), values), blur_mm * _FINE / STEP_MM)


def _shares(count: int, log_growth: np.ndarray) -> np.ndarray:
    """Each contact's share of the way from the first to the last, for pitches that grow evenly."""
    steps = np.cumsum(np.linspace(1, np.exp(log_growth), count - 1, axis=-1), -1)
    return np.c_[np.zeros(len(steps)), steps / steps[:, -1:]]


def layouts(profile: Profile, expected: Expected) -> list[Layout]:
    """The best regular layout for each number of contacts, likeliest first."""
    step_mm = STEP_MM / _FINE
    density = _fine(profile.contact, 0.1) / STEP_MM
    ends = [np.log(_fine(each, 0.1)[::2] + 1e-7) for each in (profile.first, profile.last)]
    first, last = (np.argsort(-each)[:_CANDIDATES] for each in ends)
    start_mm, length_mm = 2 * step_mm * first[:, None], 2 * step_mm * (last - first[:, None])
    growth = -(((_LOG_GROWTHS - profile.log_growth) / (0.07 + 0.5 * abs(profile.log_growth))) ** 2) / 2
    given = (ends[0][first, None] + ends[1][last])[..., None] + growth - logsumexp(growth)
    found = []
    for count in range(_FEWEST_CONTACTS, len(profile.count)):
        pitch_mm = length_mm / (count - 1)
        possible = (pitch_mm > _PITCHES_MM[0]) & (pitch_mm < _PITCHES_MM[1])
        if not possible.any():
            continue
        at_mm = start_mm[..., None, None] + length_mm[..., None, None] * _shares(count, _LOG_GROWTHS)
        # Against contacts spread evenly along the line, which is what a merged array looks like.
        ratio = density[np.rint(at_mm[..., 1:-1] / step_mm).astype(int)] * np.abs(pitch_mm)[..., None, None]
        fit = _CONTACT_SHARE * np.log(0.03 + 0.97 * ratio).sum(-1) + _COUNT_SHARE * np.log(profile.count[count] + 1e-4)
        evidence = np.where(possible[..., None], given + fit, -np.inf)
        odds = expected.log_odds(count, length_mm)
        score = evidence + odds.max(0)[..., None]
        best = np.unravel_index(score.argmax(), score.shape)
        kind = odds[:, best[0], best[1]].argmax()
        found.append(Layout(at_mm[best], float(logsumexp(score)), bool(kind > 0), bool(kind == 2)))
    return sorted(found, key=lambda layout: -layout.score)


def refined(profile: Profile, at_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move each contact towards its own peak, as far as that is sharp and the pitch stays even.

    Gives the places, and the standard deviation of each that the image alone leaves.
    """
    sections_mm, count = np.arange(len(profile.contact)) * STEP_MM, len(at_mm)
    odds = np.array([profile.first, *[profile.contact] * (count - 2), profile.last]) + 1e-9
    pitch_mm, regular_mm = np.gradient(at_mm), at_mm
    bends = np.diff(np.eye(count), 2, axis=0)
    stiffness = bends.T @ bends / (0.02 + 0.012 * pitch_mm.mean()) ** 2 + np.eye(count) / 0.4**2
    for _ in range(3):
        # On a circle of one pitch, an even spread has no direction and so pulls nowhere.
        phase = 2 * np.pi * (sections_mm - at_mm[:, None]) / pitch_mm[:, None]
        weights = odds * np.clip((1.5 * np.pi - np.abs(phase)) / np.pi, 0, 1)
        mean = (weights * np.exp(1j * phase)).sum(1) / (weights.sum(1) + 0.05)
        sharpness = np.abs(mean).clip(1e-3, 0.995)
        variance = (pitch_mm / (2 * np.pi)) ** 2 * (1 - sharpness**2) / sharpness**2
        precision = 1 / np.maximum(variance - STEP_MM**2 / 8, 0.03**2)
        seen_mm = at_mm + np.angle(mean) * pitch_mm / (2 * np.pi)
        at_mm = regular_mm + np.linalg.solve(stiffness + np.diag(precision), precision * (seen_mm - regular_mm))
    return at_mm, precision**-0.5
