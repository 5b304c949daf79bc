"""Put any scanner's grey values on a Hounsfield-like scale."""

from __future__ import annotations

from dataclasses import dataclass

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
    step = max(1, round((array.size / _SAMPLES) ** (1 / 3)))
    values = array[::step, ::step, ::step].astype(np.float64).ravel()
    floor = np.percentile(values, 0.5)
    padless = values[values > floor]  # padding is one repeated value below everything else
    if padless.size == 0:
        raise Refusal("The scan is blank (its voxels have one value); export it again from the scanner.")
    low, high = np.percentile(padless, [0.2, 99.5])
    if low == high:
        raise Refusal("The scan has only two grey values, like a mask; give the CT itself.")
    tissue = _tissue_peak(padless, low, high)
    darker = padless[padless < (low + tissue) / 2]
    air = np.percentile(darker, 25) if darker.size else floor
    # Air is at least a fifth as far below tissue as bone is above it; if not, the floor was air, not padding.
    return GreyScale(float(air if tissue - air > (high - tissue) / 5 else floor), float(tissue))


def _tissue_peak(values: np.ndarray, low: float, high: float) -> float:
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
    return low + (high - low) / 3  # a dry bone: take the usual ratio of tissue to dense bone
