"""HeadLocNet's job."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

import cochlearct
from cochlearct.atlas import load_atlas
from cochlearct.progress import Progress, part
from cochlearct.volume import Volume
from CochlearCTLib.worker.points import CENTRE, Points, edited, fit
from CochlearCTLib.worker.warping import WarpedVolume, straighten

_CROP_MARGIN_MM = 12.0


def locate(
    *,
    scan: Volume | WarpedVolume,
    edits: dict[str, Points],
    atlas: Volume | WarpedVolume | None,
    atlas_points: dict[str, Points],
    refine: bool,
    crop: bool,
    heat_maps: bool,
    device: str,
    model: str,
    progress: Progress,
) -> dict[str, Any]:
    """Find the ears. The crop and the refined transform go by the landmarks after the user's `edits`."""
    progress(0.0, "Loading PyTorch")
    volume = straighten(scan)
    location = cochlearct.locate(
        volume,
        device=device,
        model=Path(model) if model else None,
        heat_maps=heat_maps,
        progress=part(progress, 0.1, 0.6 if refine else 1.0),
    )
    reference = (load_atlas().volume if atlas is None else straighten(atlas)) if refine else None
    ears, volumes = {}, {}
    for index, (side, ear) in enumerate(location.ears.items()):
        points = edited(ear.landmarks, edits.get(side, {}))
        refined = None
        if reference is not None:
            progress(0.6 + 0.2 * index, f"Registering the {side} ear to the atlas")
            refined = _refine(volume, points, reference, atlas_points.get(side, {}))
        ears[side] = {
            "found": ear.landmarks,
            "extrapolated": ear.extrapolated,
            "confidence": ear.confidence,
            "atlas": atlas_points.get(side, {}),
            "refined": refined,
        }
        around = list((points or ear.landmarks).values())
        volumes[side] = {
            "crop": volume.crop(around, _CROP_MARGIN_MM) if crop and around else None,
            "heatMap": location.heat_maps.get(side),
        }
    return {
        "content": location.content,
        "probability": location.probabilities[location.content] if location.probabilities else None,
        "model": location.model,
        "device": location.device,
        "notes": location.notes,
        "ears": ears,
        "volumes": volumes,
    }


def _refine(volume: Volume, points: Points, atlas: Volume, atlas_points: Points) -> dict[str, Any] | None:
    from cochlearct.registration import register_to_atlas

    start = fit(points, atlas_points)
    if start is None:
        return None
    centre = points.get(CENTRE, np.mean(list(points.values()), axis=0))
    try:
        return {"start": start, "matrix": register_to_atlas(volume, atlas, centre, start).matrix}
    except cochlearct.Refusal as refusal:
        return {"start": start, "withheld": str(refusal)}
