"""CochlearMAR's job."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import cochlearct
from cochlearct import Refusal
from cochlearct.anatomy import result as anatomy
from cochlearct.atlas import atlas_landmarks
from cochlearct.electrodes.result import Electrodes
from cochlearct.progress import Progress, part
from cochlearct.restoring.result import RestoredEar
from cochlearct.volume import Volume
from CochlearCTLib.worker.contacts import catalogue_of
from CochlearCTLib.worker.points import CENTRE, Points, fit, named
from CochlearCTLib.worker.warping import WarpedVolume, straighten

_SAME_EAR_MM = 20.0
_COPY_MARGIN_MM = 19.0  # as much of the real Pre-CT as a synthetic one shows


def restore(
    *,
    scan: Volume | WarpedVolume,
    landmarks: dict[str, Points] | None,
    check_sides: bool,
    segment: bool,
    held: dict[str, Points],
    arrays: dict[str, str],
    catalogue: str | None,
    moved_by: np.ndarray,
    pre_ct: Volume | WarpedVolume | None,
    device: str,
    model: str,
    progress: Progress,
) -> dict[str, Any]:
    """Restore and `segment` the ears at `landmarks`, or all that are found, and compare each with the real `pre_ct`.

    A round window, base and apex among an ear's `landmarks` start its fit; it must pass through those in `held`.
    All of these, and the reply, lie where the scan does once it is `moved_by` that matrix.
    """
    progress(0.0, "Loading PyTorch")
    from cochlearct.anatomy.pipeline import analyze_restored

    volume, real = straighten(scan), None if pre_ct is None else straighten(pre_ct)
    volume = replace(volume, affine=moved_by @ volume.affine)
    known = {
        side: _checked(volume, side, points, device) if check_sides else points
        for side, points in (landmarks or {}).items()
    }
    networks: dict[str, Any] = {"device": device, "model": Path(model) if model else None}
    cochleae = {side: points[CENTRE] for side, points in known.items()} or None
    restoration = cochlearct.restore(volume, cochleae=cochleae, progress=part(progress, 0.1, 0.5), **networks)
    models = {"restore": restoration.model}
    if restoration.location:
        models = {"locate": restoration.location.model, **models}
        known = {side: ear.landmarks for side, ear in restoration.location.ears.items()}
    analysed, notes = {}, restoration.notes
    implanted = [side for side, ear in restoration.ears.items() if ear.implanted is not False]
    if segment or real is not None:  # registration starts from the fitted poses
        analysis = analyze_restored(
            volume,
            restoration,
            pre=real,
            points=_three_points(known, hold=False) | _three_points(held, hold=True),
            to_atlas=_poses(known),
            arrays={side: name for side, name in arrays.items() if side in implanted},
            catalogue=catalogue_of(catalogue),
            progress=part(progress, 0.5, 0.95),
            **networks,
        )
        analysed, notes, models["anatomy"] = analysis.ears, analysis.notes, analysis.model
    ears, volumes = {}, {}
    for side, ear in restoration.ears.items():
        registered = None if real is None else _registered(real, analysed[side].to_pre_ct, ear.centre)
        ears[side] = {
            "centre": ear.centre,
            "landmarks": known[side],
            "held": held.get(side),
            "implanted": ear.implanted,
            "withheld": ear.withheld,
            "comparison": _scores(registered, volume, ear),
            "anatomy": _described(analysed[side]) if segment else {},
            "contacts": _search(analysed[side].electrodes, arrays.get(side)) if segment else None,
        }
        volumes[side] = {"synthetic": ear.pre_ct, "real": registered}
    reply = {"model": restoration.model, "device": restoration.device, "models": models, "notes": notes}
    return {**reply, "ears": ears, "volumes": volumes}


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


def _three_points(ears: dict[str, Points], *, hold: bool) -> dict[str, anatomy.Points]:
    return {
        side: anatomy.Points(**{name: points[name] for name in anatomy.POINT_NAMES}, hold=hold)
        for side, points in ears.items()
        if points.keys() >= set(anatomy.POINT_NAMES)
    }


def _poses(ears: dict[str, Points]) -> dict[str, np.ndarray]:
    """To the shipped atlas, whichever one HeadLocNet was given: the shape model's pose is known only there."""
    fitted = {side: fit(points, named(atlas_landmarks()[side])) for side, points in ears.items()}
    return {side: matrix for side, matrix in fitted.items() if matrix is not None}


def _registered(real: Volume, to_pre_ct: np.ndarray | None, centre: np.ndarray) -> Volume | None:
    """The real Pre-CT around an ear, moved onto the scan with its voxels untouched."""
    if to_pre_ct is None:
        return None
    return replace(real, affine=np.linalg.inv(to_pre_ct) @ real.affine).crop(centre, _COPY_MARGIN_MM)


def _scores(truth: Volume | None, post_ct: Volume, ear: RestoredEar) -> dict[str, Any]:
    from cochlearct.similarity import mssim

    if truth is None or ear.pre_ct is None:
        return {}
    images = {"post": post_ct, "synthetic": ear.pre_ct}
    return {name: asdict(mssim(truth, image, ear.centre)) for name, image in images.items()}


def _described(ear: anatomy.AnalysedEar) -> dict[str, Any]:
    if ear.anatomy is None:
        return {"withheld": ear.withheld}
    fitted = ear.anatomy
    return {
        "vertices": fitted.cochlea.vertices,
        "points": {name: fitted.cochlea.point(name) for name in anatomy.POINT_NAMES},
        "measures": {**asdict(fitted.measures), "score": fitted.score, "source": fitted.source},
    }


def _search(electrodes: Electrodes | None, array: str | None) -> dict[str, Any] | None:
    """Only what the image gave. Slicer measures the rest itself, so that edits count."""
    if electrodes is None:
        return None
    return {
        **{name: getattr(electrodes, name) for name in ("withheld", "count_sure", "error_mm", "model")},
        "positions": electrodes.positions.tolist(),
        "array": array,
        "contradicts_named": bool(electrodes.identity.contradiction),
    }
