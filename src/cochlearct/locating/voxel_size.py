"""Catch a wrong voxel size by its effect: the ears look more like ears once it is corrected."""

from __future__ import annotations

from functools import cache

import numpy as np

from cochlearct.atlas import atlas_landmarks
from cochlearct.errors import Refusal
from cochlearct.geometry import affine, transform
from cochlearct.intensity import GreyScale
from cochlearct.locating.network import HeadLocNet
from cochlearct.locating.plausibility import fit_atlas
from cochlearct.locating.search import Sighting, close_up
from cochlearct.volume import Volume

# How much too large the pixels and the slice gap may be, and the logit that correcting them must gain.
_MISTAKES = {
    (2.0, 2.0): ("too large", 4.5),
    (0.5, 0.5): ("too small", 4.5),
    (2.0, 1.0): ("too large within the slices", 4.5),
    (0.5, 1.0): ("too small within the slices", 4.5),
    (1.0, 2.0): ("too large between the slices", 2.0),
    (1.0, 0.5): ("too small between the slices", 2.0),
}
_SMALL_HEAD = (0.75, 0.75)
_WEAK_LOGIT, _CLEAR_LOGIT = 5.0, 10.0
_LEAST_LEAN = 0.1  # the network pulls landmarks towards the usual size, so they show a small part of a mistake


def check_voxel_size(network: HeadLocNet, scan: Volume, scale: GreyScale, ears: dict[str, Sighting]) -> None:
    """Raise a `Refusal` if these sightings show that the header's voxel size is not the scan's."""
    _check(network, scan, scale, ears)
    if len(ears) > 1:  # a false ear would hide what the true one gains
        for side in (side for side, seen in ears.items() if seen.likeness < _WEAK_LOGIT):
            _check(network, scan, scale, {side: ears[side]})


def _check(network: HeadLocNet, scan: Volume, scale: GreyScale, ears: dict[str, Sighting]) -> None:
    spacing_mm = scan.grid.spacing_mm
    axes = scan.affine[:3, :3] / spacing_mm
    unlike = np.abs(np.log(spacing_mm / np.median(spacing_mm)))
    is_slice_axis = np.arange(3) == (unlike.argmax() if unlike.max() > 0.01 else 2)
    as_given = np.mean([seen.likeness for seen in ears.values()])
    is_sighted = any(max(seen.logit, seen.likeness) > 0 for seen in ears.values())
    seeming = np.mean([np.log(_stretch(side, seen.landmarks, axes)) for side, seen in ears.items()], axis=0)

    @cache
    def likeness(mistake: tuple[float, float]) -> float:
        correction = affine(axes / np.where(is_slice_axis, mistake[1], mistake[0]) @ np.linalg.inv(axes))
        corrected = Volume(scan.array, correction @ scan.affine)
        looks = [close_up(network, corrected, scale, s, transform(correction, e.landmarks)) for s, e in ears.items()]
        return float(np.mean([look.logit for look in looks]))

    def is_made(mistake: tuple[float, float]) -> bool:
        logs, gain = np.log(np.where(is_slice_axis, mistake[1], mistake[0])), _MISTAKES[mistake][1]
        clear_logit = _CLEAR_LOGIT + gain * (mistake[0] == 1)  # a wrong slice gap costs an ear little
        is_suspected = (is_sighted and as_given < clear_logit) or seeming @ logs > _LEAST_LEAN * (logs @ logs)
        if not is_suspected or likeness(mistake) < max(_CLEAR_LOGIT, as_given + gain):
            return False
        return mistake[0] == mistake[1] or likeness(mistake) > likeness(_SMALL_HEAD)

    if made := list(filter(is_made, _MISTAKES)):
        size = " x ".join(f"{each:.3g}" for each in spacing_mm)
        raise Refusal(
            f"The voxel size, {size} mm, is {_MISTAKES[max(made, key=likeness)][0]} for the ears in this scan; "
            "correct the spacing in the header, or give the original DICOM."
        )


def _stretch(side: str, landmarks: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The ear's size over the atlas's, along each of the scan's axes."""
    posed = atlas_landmarks()[side] @ fit_atlas({side: landmarks}).rotation.T
    found, usual = ((points - points.mean(0)) @ np.linalg.inv(axes).T for points in (landmarks, posed))
    return np.maximum((found * usual).sum(0) / (usual**2).sum(0), 0.1)
