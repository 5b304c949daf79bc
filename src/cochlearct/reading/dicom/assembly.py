"""A stack as a volume. A gantry tilt stays in the affine as a shear; only uneven gaps are interpolated."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from cochlearct.errors import Refusal
from cochlearct.geometry import affine
from cochlearct.progress import Progress
from cochlearct.reading import limits
from cochlearct.reading.dicom.pixels import Decoder
from cochlearct.reading.dicom.stacks import Stack
from cochlearct.reading.planes import collect
from cochlearct.volume import Volume

_ROUNDING_MM = 0.1  # how far rounded positions in a header may stray from the truth
_MIN_RUN = 4  # equal gaps in a row that make a block, not a slip at the join of two blocks


def assemble(stack: Stack, progress: Progress) -> tuple[Volume, tuple[str, ...]]:
    if stack.length_mm > limits.MAX_FIELD_MM:
        raise Refusal(
            f"The slices' positions span {stack.length_mm:.0f} mm; export the series again with its geometry."
        )
    heights_mm = stack.heights_mm
    is_even = _is_even(heights_mm)
    levels_mm = np.linspace(heights_mm[0], heights_mm[-1], len(heights_mm)) if is_even else _even_levels(heights_mm)
    shape = (len(levels_mm), *stack.first.shape)
    matrix = _affine(stack, levels_mm)
    limits.check_size(shape[::-1])
    limits.check_geometry(shape[::-1], matrix)
    indices = np.arange(len(heights_mm), dtype=float)
    if not is_even:
        indices = _snapped(np.interp(levels_mm, heights_mm, indices), levels_mm, heights_mm)
    array = collect(_planes(stack, indices, progress), shape, np.dtype(np.int16))
    return Volume(array, matrix, slice_gap_mm=_sampling_mm(stack, indices, is_even)), _notes(stack, levels_mm, is_even)


def _tolerance_mm(step_mm: float) -> float:
    return min(_ROUNDING_MM, step_mm / 3)


def _is_even(heights_mm: np.ndarray) -> bool:
    even_mm, step_mm = np.linspace(heights_mm[0], heights_mm[-1], len(heights_mm), retstep=True)
    return bool(np.abs(heights_mm - even_mm).max() <= _tolerance_mm(step_mm))


def _even_levels(heights_mm: np.ndarray) -> np.ndarray:
    """Levels in step with the finest block of slices, so that those are copied, not blurred."""
    blocks = [block for block in _blocks(heights_mm) if len(block) > _MIN_RUN]
    steps_mm = [np.diff(block).mean() for block in blocks]
    finest = [block for block, step_mm in zip(blocks, steps_mm) if step_mm < 1.2 * min(steps_mm)]
    block = max(finest, key=len, default=heights_mm)
    step_mm = np.diff(block).mean()
    low, high = np.round((heights_mm[[0, -1]] - block[0]) / step_mm).astype(int)
    return block[0] + step_mm * np.arange(low, high + 1)


def _blocks(heights_mm: np.ndarray) -> Iterator[np.ndarray]:
    """The runs of evenly spaced slices."""
    start = 0
    for end in range(2, len(heights_mm)):
        if not _is_even(heights_mm[start : end + 1]):
            yield heights_mm[start:end]
            start = end - 1
    yield heights_mm[start:]


def _snapped(indices: np.ndarray, levels_mm: np.ndarray, heights_mm: np.ndarray) -> np.ndarray:
    nearest = np.round(indices).astype(int)
    is_on_slice = np.abs(heights_mm[nearest] - levels_mm) <= _tolerance_mm(levels_mm[1] - levels_mm[0])
    return np.where(is_on_slice, nearest, indices)


def _affine(stack: Stack, levels_mm: np.ndarray) -> np.ndarray:
    """The slices advance along the line through their corners, which in a tilted scan is not their normal."""
    positions = np.array([each.position for each in stack.slices])
    rise_mm = stack.heights_mm - levels_mm[0]
    advance, origin = np.polyfit(rise_mm, positions, 1)
    stray_mm = np.linalg.norm(positions - origin - np.outer(rise_mm, advance), axis=1).max()
    if stray_mm > max(_ROUNDING_MM, stack.pixel_mm.min() / 2):
        raise Refusal(
            f"The slices are not stacked in a line (one lies {stray_mm:.1f} mm to the side); "
            "export a single reconstruction of the scan."
        )
    return affine(np.column_stack([*stack.first.axes, advance * (levels_mm[1] - levels_mm[0])]), origin)


def _planes(stack: Stack, indices: np.ndarray, progress: Progress) -> Iterator[np.ndarray]:
    """The slice at each index, which may lie between two."""
    decode = lru_cache(maxsize=2)(Decoder())
    for k, index in enumerate(indices):
        progress(k / len(indices), "Reading the slices")
        plane, weight = decode(stack.slices[int(index)]), np.float32(index % 1)
        if weight:
            blend = (1 - weight) * plane + weight * decode(stack.slices[int(index) + 1])
            plane = blend if plane.dtype.kind == "f" else np.rint(blend)
        yield plane


def _sampling_mm(stack: Stack, indices: np.ndarray, is_even: bool) -> np.ndarray:
    """At each level, the thickness of the slices it was made from, or the gap between them if that is more."""
    thickness_mm = np.array([each.thickness_mm for each in stack.slices])
    if is_even:
        return thickness_mm
    below, above = np.floor(indices).astype(int), np.ceil(indices).astype(int)
    gaps_mm = np.diff(stack.heights_mm)
    nearest_mm = np.minimum(np.r_[gaps_mm, np.inf], np.r_[np.inf, gaps_mm])
    own_mm = np.maximum(thickness_mm, nearest_mm)
    return np.max([own_mm[below], own_mm[above], stack.heights_mm[above] - stack.heights_mm[below]], axis=0)


def _notes(stack: Stack, levels_mm: np.ndarray, is_even: bool) -> tuple[str, ...]:
    notes = []
    if stack.repeats:
        notes.append(f"Repeated slices were left out ({stack.repeats}).")
    if not is_even:
        gaps_mm = np.diff(stack.heights_mm)
        notes.append(
            f"Slices are missing or unevenly spaced ({gaps_mm.min():.3g} to {gaps_mm.max():.3g} mm apart), "
            f"and were interpolated to {levels_mm[1] - levels_mm[0]:.3g} mm."
        )
    return tuple(notes)
