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
from cochlearct.intensity import GreyScale, grey_scale
from cochlearct.landmarks import CONTENTS, LANDMARKS, SIDES
from cochlearct.locating import paper_method
from cochlearct.locating.network import HeadLocNet
from cochlearct.locating.paper_networks import PaperHeadLocNet, SliceClassifier
from cochlearct.locating.result import Answer, Ear, FoundEar, Location
from cochlearct.locating.sighting import sight_ears
from cochlearct.networks.devices import choose_device, run_on
from cochlearct.networks.model_file import Model, ModelKind, load_model
from cochlearct.progress import Progress, part, silent
from cochlearct.reading import Scan, read_with_notes
from cochlearct.volume import Volume

_SHIPPED = DATA / "headlocnet.npz"
PAPER_LOCATOR = ModelKind("HeadLocNet", (("locator", PaperHeadLocNet),), _SHIPPED, "0 to 99.9% stretched, whole")
SLICE_LOCATOR = ModelKind("HeadLocNet", (("locator", SliceClassifier),), _SHIPPED, "0 to 99.9% stretched, by slice")
LOCATOR = ModelKind(
    "HeadLocNet",
    (("survey", HeadLocNet), ("close_up", HeadLocNet)),
    _SHIPPED,
    "air-and-tissue HU, -1000 to 3000",
    variants=(PAPER_LOCATOR, SLICE_LOCATOR),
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

    def work(on: torch.device) -> tuple[Model, Answer]:
        locator = load_model(LOCATOR, model, on)
        return locator, find_ears(locator, volume, scale, part(progress, 0.4, 1))

    (locator, answer), used, device_notes = run_on(device, work)
    reference = atlas.landmarks if atlas else atlas_landmarks()
    progress(1, "Located")
    return Location(
        content=CONTENTS[("left" in answer.ears) + 2 * ("right" in answer.ears)],
        probabilities=answer.probabilities,
        ears={side: _ear(side, found, volume, reference) for side, found in answer.ears.items()},
        model=locator.name,
        device=used,
        notes=read_notes + answer.notes + device_notes,
        heat_maps={side: found.heat for side, found in answer.ears.items() if heat_maps and found.heat},
    )


def find_ears(locator: Model, scan: Volume, scale: GreyScale, progress: Progress = silent) -> Answer:
    if "locator" in locator.networks:
        return paper_method.ask(locator.networks["locator"], scan, scale)
    sightings = sight_ears(locator, scan, scale, progress)
    left, right = (float(expit(sightings[side].logit if side in sightings else _UNSEEN_LOGIT)) for side in SIDES)
    return Answer(
        ears={
            side: FoundEar(dict(zip(LANDMARKS, seen.landmarks)), float(expit(seen.logit)), seen.heat)
            for side, seen in sightings.items()
            if seen.logit > 0
        },
        probabilities=dict(zip(CONTENTS, np.outer([1 - right, right], [1 - left, left]).ravel().tolist())),
        notes=tuple(dict.fromkeys(seen.note for seen in sightings.values() if seen.note)),
    )


def _ear(side: str, found: FoundEar, scan: Volume, reference: dict[str, np.ndarray]) -> Ear:
    if side not in reference:
        raise Refusal(f"The atlas has no landmarks for the {side} ear; add them, or use the shipped atlas.")
    landmarks = {name: point for name, point in found.landmarks.items() if name not in found.unseen}
    wanted = reference[side][[LANDMARKS.index(name) for name in landmarks]]
    to_atlas, residual_mm = fit_rigid(list(landmarks.values()), wanted) if len(landmarks) >= 3 else (None, None)
    return Ear(
        side=side,
        landmarks=landmarks,
        extrapolated=tuple(name for name, point in landmarks.items() if scan.grid.depth_mm(point) < 0),
        confidence=found.confidence,
        to_atlas=to_atlas,
        residual_mm=residual_mm,
    )
