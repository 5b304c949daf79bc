"""From a scan to its ears."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from scipy.special import expit

from cochlearct import DATA
from cochlearct.atlas import Atlas, atlas_landmarks
from cochlearct.errors import Refusal
from cochlearct.geometry import fit_rigid
from cochlearct.intensity import grey_scale
from cochlearct.landmarks import CONTENTS, LANDMARKS, SIDES
from cochlearct.locating.network import HeadLocNet
from cochlearct.locating.result import Ear, Location
from cochlearct.locating.search import Sighting
from cochlearct.locating.sighting import sight_ears
from cochlearct.networks.devices import choose_device, run_on
from cochlearct.networks.model_file import Model, ModelKind, load_model
from cochlearct.progress import Progress, part, silent
from cochlearct.reading import Scan, read_with_notes
from cochlearct.volume import Volume

LOCATOR = ModelKind(
    "HeadLocNet",
    (("survey", HeadLocNet), ("close_up", HeadLocNet)),
    DATA / "headlocnet.npz",
    "air-and-tissue HU, -1000 to 3000",
)

_UNSEEN_LOGIT = -7.0


def locate(
    scan: Scan,
    *,
    device: str = "auto",
    model: str | Path | None = None,
    atlas: Atlas | None = None,
    heat_maps: bool = False,
    progress: Progress = silent,
) -> Location:
    """Say which inner ears a CT holds, and mark seven landmarks on each.

    Example:
        >>> import cochlearct
        >>> ear = cochlearct.locate(cochlearct.SAMPLE_SCAN).ears["left"]
        >>> bool(ear.landmarks["cochlear_labyrinth"][0] > 0)
        True
    """
    choose_device(device)  # refuse a wrong one before the scan is read
    volume, read_notes = read_with_notes(scan, progress=part(progress, 0, 0.4))
    scale = grey_scale(volume.array)

    def work(on: torch.device) -> tuple[Model, dict[str, Sighting]]:
        locator = load_model(LOCATOR, model, on)
        return locator, sight_ears(locator, volume, scale, part(progress, 0.4, 1))

    (locator, sightings), used, device_notes = run_on(device, work)
    left, right = (float(expit(sightings[side].logit if side in sightings else _UNSEEN_LOGIT)) for side in SIDES)
    probabilities = dict(zip(CONTENTS, np.outer([1 - right, right], [1 - left, left]).ravel().tolist()))
    present = {side: sighting for side, sighting in sightings.items() if sighting.logit > 0}
    reference = atlas.landmarks if atlas else atlas_landmarks()
    progress(1, "Located")
    return Location(
        content=CONTENTS[("left" in present) + 2 * ("right" in present)],
        probabilities=probabilities,
        ears={side: _ear(side, sighting, volume, reference) for side, sighting in present.items()},
        model=locator.name,
        device=used,
        notes=read_notes + device_notes,
        heat_maps={side: seen.heat for side, seen in present.items() if heat_maps and seen.heat},
    )


def _ear(side: str, sighting: Sighting, scan: Volume, reference: dict[str, np.ndarray]) -> Ear:
    if side not in reference:
        raise Refusal(f"The atlas has no landmarks for the {side} ear; add them, or use the shipped atlas.")
    to_atlas, residual_mm = fit_rigid(sighting.landmarks, reference[side])
    outside = scan.grid.depth_mm(sighting.landmarks) < 0
    return Ear(
        side=side,
        landmarks=dict(zip(LANDMARKS, sighting.landmarks)),
        extrapolated=tuple(name for name, beyond in zip(LANDMARKS, outside) if beyond),
        confidence=float(expit(sighting.logit)),
        to_atlas=to_atlas,
        residual_mm=residual_mm,
    )
