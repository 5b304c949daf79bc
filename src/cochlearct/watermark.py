"""A mark in the voxels of a synthetic image, for programs that save a volume without its header's fields."""

from __future__ import annotations

import numpy as np

_MASK, _MARK = np.uint32(0b1111), np.uint32(0b1011)
_SAMPLES = 4096


def watermarked(array: np.ndarray) -> np.ndarray:
    """A float32 copy in which every value ends in the same four bits, which changes it by two millionths at most."""
    return (array.astype(np.float32).view(np.uint32) & ~_MASK | _MARK).view(np.float32)


def is_watermarked(array: np.ndarray) -> bool:
    """True also after cropping, flipping or painting on a part; not after resampling or a change of type."""
    if array.dtype != np.float32 or not array.size:
        return False
    # Distinct values, since a measured scan's padding may end in these bits by chance.
    values = np.unique(array.flat[np.linspace(0, array.size - 1, _SAMPLES).astype(int)])
    return len(values) > 32 and bool(np.mean(values.view(np.uint32) & _MASK == _MARK) > 0.9)
