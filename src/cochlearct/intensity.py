"""Put any scanner's grey values on a Hounsfield-like scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cochlearct.errors import Refusal

AIR_HU = -1000.0
TISSUE_HU = 30.0
_SAMPLES = 200_000
_BINS = 128


@dataclass(frozen=True)
class GreyScale:
    """The stored values of air and soft tissue. The default is true HU."""

    air: float = AIR_HU
    tissue: float = TISSUE_HU

    @property
    def hu_per_unit(self) -> float:
        return (TISSUE_HU - AIR_HU) / (self.tissue - self.air)

    def to_hu(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(np.float32) - self.air) * self.hu_per_unit + AIR_HU

    def from_hu(self, hu: np.ndarray) -> np.ndarray:
        return (hu - AIR_HU) / self.hu_per_unit + self.air


def grey_scale(array: np.ndarray) -> GreyScale:
    """Read air and soft tissue off the histogram, so that gain, offset and padding do not change a result."""
    step = max(2, round((array.size / _SAMPLES) ** (1 / 3)))
    ends = (slice(0, -1, step), slice(1, None, step))
    return _scale_of(b"".join(array[::step, j, i].copy().tobytes() for j in ends for i in ends), array.dtype)


@lru_cache(maxsize=2)  # every stage asks; keyed by the sampled voxels, it is still right after an array is edited
def _scale_of(squares: bytes, dtype: np.dtype) -> GreyScale:
    values, floor = _samples(np.frombuffer(squares, dtype).reshape(4, -1))
    values = _with_less_air(values)
    darkest, low, bone, high = np.percentile(values, [0.02, 0.2, 95, 99.5]).tolist()
    if 0 < 2 * (bone - low) < high - bone:  # in a tight field, an implant on an extended scale fills over 0.5%
        high = bone + (bone - low) / 4
    if low == high:
        raise Refusal("The scan has only two grey values, like a mask; give the CT itself.")
    peak = _tissue_peak(values, low, high)
    tissue = low + (high - low) / 3 if peak is None else peak  # a dry bone: the usual ratio of tissue to dense bone
    air = _air_peak(values[values < tissue - (high - tissue) / 5], tissue, len(values))
    if air is None and floor is not None and tissue - floor > max(8 * (darkest - floor), (high - tissue) / 4):
        air = floor  # what looked like padding is air, clipped or cleaned to one value
    if air is not None and peak is not None and not (abs(air - AIR_HU) < 60 and peak > 700):  # in HU that peak is bone
        return GreyScale(air, tissue)
    # A tight field may hold no pure air, and a dried specimen no tissue. If the values could be HU, they are.
    for offset in (0.0, 1024.0):
        level = (tissue if air is None else air) - offset
        if darkest - offset > -1250 and (abs(level - AIR_HU) < 200 or (air is None and abs(level - TISSUE_HU) < 120)):
            return GreyScale(AIR_HU + offset, TISSUE_HU + offset)
    return GreyScale(min(darkest, tissue - (high - tissue) / 2.2) if air is None else air, tissue)


def _samples(squares: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Means of four neighbours, which have half the noise, without the padding; and the padding's value, if any."""
    floor = np.quantile(squares, 0.003, method="lower")
    is_padding = (squares == floor).mean() > 0.003
    values = squares.mean(0, np.float64)[squares.min(0) > floor if is_padding else slice(None)]
    if values.size == 0:
        raise Refusal("The scan is blank (its voxels have one value); export it again from the scanner.")
    return values, float(floor) if is_padding else None


def _with_less_air(values: np.ndarray) -> np.ndarray:
    """Thin out the air of a mostly empty field, beside which tissue's peak would be lost."""
    low, middle, bright = np.percentile(values, [0.2, 60, 98.5])
    if middle - low >= 0.15 * (bright - low):
        return values
    is_air = values < low + 0.3 * (bright - low)
    return np.concatenate([values[~is_air], values[is_air][:: int(is_air.sum() / (~is_air).sum())]])


def _air_peak(dark: np.ndarray, tissue: float, samples: int) -> float | None:
    """The level at which dark voxels pile up, if they do."""
    if dark.size < 0.03 * samples:
        return None
    steps = np.percentile(dark, np.arange(0, 101, 5))
    start = int(np.argmin(steps[8:] - steps[:-8]))  # of the narrowest range that holds 40% of them
    level = float(steps[start + 4])
    return level if steps[start + 8] - steps[start] < (tissue - level) / 9 else None


def _tissue_peak(values: np.ndarray, low: float, high: float) -> float | None:
    """The brightest clear peak below bone."""
    counts, edges = np.histogram(values, _BINS, (low, high))
    smooth = np.convolve(counts, np.hanning(11), "same")
    for peak in range(int(0.8 * _BINS), 0, -1):
        is_summit = smooth[peak] == smooth[max(0, peak - 10) : peak + 11].max()
        taller = np.flatnonzero(smooth[:peak] > smooth[peak])
        valley = smooth[taller[-1] : peak].min() if taller.size else 0
        if is_summit and smooth[peak] > 0.04 * smooth.max() and valley < smooth[peak] / 2:
            near = values[np.abs(values - (edges[peak] + edges[peak + 1]) / 2) < (high - low) / 25]
            return float(np.median(near))
    return None
