"""A scan's landmarks from Slicer markups files, and the part of the scan that they describe."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cochlearct.atlas import atlas_landmarks
from cochlearct.errors import Refusal
from cochlearct.geometry import fit_rigid, transform
from cochlearct.landmarks import COCHLEA, LANDMARKS, SIDES
from cochlearct.volume import Volume

_MOST_RESIDUAL_MM = 10.0
_OUT_OF_VIEW_MM = 15.0


def to_atlas(side: str, landmarks: np.ndarray) -> tuple[np.ndarray, float]:
    """The rigid fit of the landmarks that are not NaN, and its residual."""
    marked = np.isfinite(landmarks[:, 0])
    return fit_rigid(landmarks[marked], atlas_landmarks()[side][marked])


def read_landmarks(side: str, path: Path) -> np.ndarray:
    """(7, 3), with NaN for a landmark that was not placed. Points with other labels are ignored."""
    from cochlearct.reading.points import read_markups

    found = [(label, point) for label, point in read_markups(path) if label in LANDMARKS]
    points = dict(found)
    if len(points) < len(found):
        raise Refusal(f"the {side} markups have two points with one label")
    if LANDMARKS[COCHLEA] not in points or len(points) < 3:
        raise Refusal(f"the {side} markups need {LANDMARKS[COCHLEA]} and at least two more of the seven landmarks")
    landmarks = np.array([points.get(name, [np.nan] * 3) for name in LANDMARKS], float)
    if not np.isfinite(list(points.values())).all() or to_atlas(side, landmarks)[1] > _MOST_RESIDUAL_MM:
        raise Refusal(f"the {side} markups do not lie as an ear's landmarks do")
    return landmarks


def labelled_part(scan: Volume, landmarks: dict[str, np.ndarray]) -> Volume:
    """The scan, cut at the midline if its other ear has no markups, or that ear would be taught as absent."""
    if len(landmarks) == len(SIDES):
        return scan
    ((side, points),) = landmarks.items()
    cochleae = [atlas_landmarks()[each][COCHLEA] for each in (side, SIDES[side == "left"])]
    own, other = transform(np.linalg.inv(to_atlas(side, points)[0]), cochleae)
    if scan.grid.depth_mm(other) < -_OUT_OF_VIEW_MM:
        return scan
    start, end = scan.grid.index([own, other])
    axis = np.abs((end - start) * scan.grid.spacing_mm).argmax()
    kept = np.array([[0, 0, 0], scan.array.shape[::-1]], float)
    kept[int(end[axis] > start[axis]), axis] = (start[axis] + end[axis]) / 2
    return scan.crop(transform(scan.affine, kept))
