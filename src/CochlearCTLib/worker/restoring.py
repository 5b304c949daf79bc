"""CochlearMAR's job."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import cochlearct
from cochlearct import Refusal
from cochlearct.geometry import affine
from cochlearct.progress import Progress, part
from cochlearct.volume import Volume
from CochlearCTLib.worker.points import CENTRE, Points, fit
from CochlearCTLib.worker.warping import WarpedVolume, straighten

_SAME_EAR_MM = 20.0


def restore(
    *,
    scan: Volume | WarpedVolume,
    landmarks: dict[str, Points] | None,
    check_sides: bool,
    pre_ct: Volume | WarpedVolume | None,
    device: str,
    model: str,
    progress: Progress,
) -> dict[str, Any]:
    """Restore the ears at `landmarks`, or all that are found, and compare each with the real `pre_ct`."""
    progress(0.0, "Loading PyTorch")
    volume = straighten(scan)
    if landmarks and check_sides:
        landmarks = {side: _checked(volume, side, points, device) for side, points in landmarks.items()}
    restoration = cochlearct.restore(
        volume,
        cochleae={side: points[CENTRE] for side, points in landmarks.items()} if landmarks else None,
        device=device,
        model=Path(model) if model else None,
        progress=part(progress, 0.1, 1.0 if pre_ct is None else 0.5),
    )
    if restoration.location:
        landmarks = {side: ear.landmarks for side, ear in restoration.location.ears.items()}

    @cache
    def real() -> tuple[Volume, dict[str, Any]]:
        assert pre_ct is not None
        straight = straighten(pre_ct)
        return straight, cochlearct.locate(straight, device=device).ears

    ears, volumes = {}, {}
    for index, (side, ear) in enumerate(restoration.ears.items()):
        comparison, registered = None, None
        if pre_ct is not None and ear.pre_ct is not None and landmarks:
            progress(0.5 + 0.25 * index, f"Comparing the {side} ear with the real Pre-CT")
            try:
                registered = _register(volume, side, landmarks[side], *real(), ear.pre_ct, device)
                comparison = _score(registered, {"post": volume, "synthetic": ear.pre_ct}, ear.centre)
            except Refusal as refusal:
                comparison, registered = {"withheld": str(refusal)}, None
        ears[side] = {"centre": ear.centre, "withheld": ear.withheld, "comparison": comparison}
        volumes[side] = {"synthetic": ear.pre_ct, "real": registered}
    return {
        "model": restoration.model,
        "device": restoration.device,
        "notes": restoration.notes,
        "ears": ears,
        "volumes": volumes,
    }


def _checked(volume: Volume, side: str, points: Points, device: str) -> Points:
    """The user's point, joined by the ear's other landmarks where HeadLocNet finds it too."""
    ears = {}
    with suppress(Refusal):  # a point is also the way in for a scan that HeadLocNet cannot read
        ears = cochlearct.locate(volume, device=device).ears
    for ear in ears.values():
        if np.linalg.norm(ear.landmarks[CENTRE] - points[CENTRE]) < _SAME_EAR_MM:
            if ear.side != side:
                raise Refusal(f"The point is in the patient's {ear.side} ear, not the {side}; choose that side.")
            return {**ear.landmarks, **points}
    return points


def _register(
    post_ct: Volume, side: str, points: Points, pre_ct: Volume, pre_ears: dict[str, Any], patch: Volume, device: str
) -> Volume:
    """The part of the real Pre-CT that covers `patch`, moved onto the Post-CT with its voxels untouched."""
    from cochlearct.registration import register_pre_ct

    if side not in pre_ears:
        raise Refusal(f"The Pre-CT shows no {side} ear; give a scan that does.")
    target = pre_ears[side].landmarks
    before = cochlearct.restore(pre_ct, cochleae={side: target[CENTRE]}, device=device).ears[side]
    if before.implanted is None:
        raise Refusal(f"The Pre-CT is not fit for it. {before.withheld}")
    if before.implanted:
        raise Refusal(f"The Pre-CT's {side} ear already holds an implant; give a scan from before the surgery.")
    start = fit(points, target)
    if start is None:
        start = affine(offset=target[CENTRE] - points[CENTRE])
    to_pre_ct = register_pre_ct(post_ct, pre_ct, points[CENTRE], start).matrix
    return replace(pre_ct, affine=np.linalg.inv(to_pre_ct) @ pre_ct.affine).crop(patch.grid.corners)


def _score(truth: Volume, candidates: dict[str, Volume], centre: np.ndarray) -> dict[str, Any]:
    from cochlearct.similarity import mssim

    scores = {name: mssim(truth, candidate, centre) for name, candidate in candidates.items()}
    return {name: {"box": score.box, "cochlea": score.cochlea} for name, score in scores.items()}
