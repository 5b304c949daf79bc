"""How many contacts lie along a straightened array, and where."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import logsumexp, softmax

from cochlearct.electrodes.finding.tube import STEP_MM

_FEWEST_CONTACTS = 6
_PITCHES_MM = (0.5, 3.2)
_LOG_GROWTHS = np.arange(-1, 9) * 0.085
_SLACKS_MM = (0.0, 0.5, 1.0, 1.6)  # by which a line may have cut a hairpin short
_FINE = 4  # places tried within a section
_CANDIDATES = 26
# The network's outputs overlap in what they know, so each counts for only a share.
_CONTACT_SHARE, _COUNT_SHARE = 0.35, 0.8
_LENGTH_ERROR, _GROWTH_ERROR = 0.022, 0.15
_UNKNOWN_LOG_ODDS, NAMED_LOG_ODDS = -4.5, 5.0  # against an array of the catalogue
_NAMED_LENGTH_ERROR = 0.028  # its figures may be second-hand


@dataclass(frozen=True, eq=False)
class Profile:
    """The reader's outputs as probabilities, section by section."""

    contact: np.ndarray
    first: np.ndarray
    last: np.ndarray
    count: np.ndarray
    log_growth: float
    hairpin_mm: float | None = None
    """Where the line turns back on itself."""


@dataclass(frozen=True, eq=False)
class Expected:
    """Arrays, each as the distances from its tip contact to every contact."""

    known: Sequence[np.ndarray] = ()
    named: np.ndarray | None = None

    def log_odds(self, count: int, length_mm: np.ndarray) -> np.ndarray:
        """Of an unknown array, a known one and the named one, stacked, for each length and growth."""
        shape = np.broadcast_shapes(length_mm.shape, _LOG_GROWTHS.shape)

        def fit(array: np.ndarray, error: float) -> np.ndarray:
            log_growth = np.log((array[-1] - array[-2]) / array[1])
            growth_misfit = np.minimum(((_LOG_GROWTHS - log_growth) / _GROWTH_ERROR) ** 2, 4)
            return -(((length_mm / array[-1] - 1) / error) ** 2 + growth_misfit) / 2

        known, named = np.full(shape, -np.inf), np.full(shape, -np.inf)
        for array in (each for each in self.known if len(each) == count):
            known = np.maximum(known, fit(array, _LENGTH_ERROR))
        if self.named is not None and len(self.named) == count:
            named = fit(self.named, _NAMED_LENGTH_ERROR) + NAMED_LOG_ODDS
        return np.stack([np.full(shape, _UNKNOWN_LOG_ODDS), known, named])

    def longer_mm(self, count: int, length_mm: float) -> set[float]:
        """The lengths of the arrays that begin as these contacts do, and go on."""
        misfits = self._misfits(count, length_mm)
        return {float(array[-1]) for misfit, array in misfits if len(array) > count and misfit < 3 * _LENGTH_ERROR}

    def begins_a_longer(self, count: int, length_mm: float) -> bool:
        """Whether these contacts are clearly more like the beginning of an array than like a whole one."""
        misfits = self._misfits(count, length_mm)
        whole = min((misfit for misfit, array in misfits if len(array) == count), default=np.inf)
        return any(misfit < min(whole - _LENGTH_ERROR, 2 * _LENGTH_ERROR) for misfit, _ in misfits)

    def _misfits(self, count: int, length_mm: float) -> list[tuple[float, np.ndarray]]:
        """By what share the length is off that of each known array's first `count` contacts."""
        return [(abs(length_mm / array[count - 1] - 1), array) for array in self.known if len(array) >= count]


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


def _shares(count: int) -> np.ndarray:
    """Each contact's share of the way from the first to the last, for pitches that grow evenly."""
    steps = np.cumsum(np.linspace(1, np.exp(_LOG_GROWTHS), count - 1, axis=-1), -1)
    return np.c_[np.zeros(len(steps)), steps / steps[:, -1:]]


def _likeliest(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places for an end of the array, as indices of `_fine`, and their log probabilities."""
    logs = np.log(_fine(probabilities, 0.1)[::2] + 1e-7)
    best = np.argsort(-logs)[:_CANDIDATES]
    best = best[logs[best] > logs.max() - 8]
    return 2 * best, logs[best]


def layouts(profile: Profile, expected: Expected) -> list[Layout]:
    """The best regular layout for each number of contacts, likeliest first."""
    slacks_mm = _SLACKS_MM[: 1 if profile.hairpin_mm is None else None]
    found = sorted((each for mm in slacks_mm for each in _layouts(profile, expected, mm)), key=lambda each: each.score)
    return sorted({len(each.at_mm): each for each in found}.values(), key=lambda each: -each.score)


def _layouts(profile: Profile, expected: Expected, slack_mm: float) -> Iterator[Layout]:
    step_mm, density = STEP_MM / _FINE, _fine(profile.contact, 0.1) / STEP_MM
    (first, first_logs), (last, last_logs) = _likeliest(profile.first), _likeliest(profile.last)
    start_mm, length_mm = step_mm * first[:, None, None], step_mm * (last - first[:, None])[..., None] + slack_mm
    growth = -(((_LOG_GROWTHS - profile.log_growth) / (0.07 + 0.35 * abs(profile.log_growth))) ** 2) / 2
    given = (first_logs[:, None] + last_logs)[..., None] + growth - logsumexp(growth)  # by first, last and growth
    for count in range(_FEWEST_CONTACTS, len(profile.count)):
        pitch_mm = length_mm / (count - 1)
        possible = (pitch_mm > _PITCHES_MM[0]) & (pitch_mm < _PITCHES_MM[1])
        if not possible.any():
            continue
        at_mm = start_mm[..., None] + length_mm[..., None] * _shares(count)
        if profile.hairpin_mm is not None:
            turning_mm = np.maximum(profile.hairpin_mm - 0.8, start_mm[..., None])
            at_mm -= slack_mm * ((at_mm - turning_mm) / (1.6 + slack_mm)).clip(0, 1)
        # Against contacts spread evenly along the line, which is what a merged array looks like.
        ratios = np.log(0.03 + 0.97 * density * pitch_mm[possible][0])
        fit = (
            _CONTACT_SHARE * ratios.take(np.rint(at_mm[..., 1:-1] / step_mm).astype(int), mode="clip").sum(-1)
            - slack_mm
        )
        fit += _COUNT_SHARE * np.log(profile.count[count] + 1e-4)
        fit -= min((count / profile.contact.sum().clip(1) - 1) ** 2 / 0.05, 3)  # every other contact would fit too
        odds = expected.log_odds(count, length_mm)
        score = np.where(possible, given + fit + odds.max(0), -np.inf)
        best = np.unravel_index(score.argmax(), score.shape)
        kind, mean_mm = odds.argmax(0)[best], softmax(score[best[:2]]) @ at_mm[best[:2]]
        yield Layout(mean_mm, float(logsumexp(score)), bool(kind > 0), bool(kind == 2))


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
