"""Build a volume a slice at a time, so that it is in memory only once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np


def collect(planes: Iterable[np.ndarray], shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    """Stack the planes as `dtype`, or as float32 if that cannot hold their values."""
    array = np.empty(shape, dtype)
    for k, plane in enumerate(planes):
        with np.errstate(invalid="ignore"):
            array[k] = plane
        if array.dtype.kind != "f" and not np.can_cast(plane.dtype, dtype) and not np.array_equal(array[k], plane):
            narrow, array = array[:k], np.empty(shape, np.float32)
            array[:k], array[k] = narrow, plane
            del narrow
    return array
