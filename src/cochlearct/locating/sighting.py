"""Which of the survey's candidates are ears."""

from __future__ import annotations

import numpy as np

from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import fit_rigid, transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.locating.network import HeadLocNet
from cochlearct.locating.search import Sighting, close_up, survey
from cochlearct.networks.model_file import Model
from cochlearct.progress import Progress
from cochlearct.volume import Volume

_SURVEY_SHARE = 0.25
_PAIR_TOLERANCE_MM = 40.0


def sight_ears(locator: Model, scan: Volume, scale: GreyScale, progress: Progress) -> dict[str, Sighting]:
    """The best sighting of each side that has one."""
    progress(0, "Surveying the scan")
    best: dict[str, Sighting] = {}
    for number, (side, candidates) in enumerate(survey(locator.networks["survey"], scan, scale).items()):
        progress(0.6 + 0.2 * number, f"Looking at the {side} ear")
        for candidate in candidates:
            sighting = _examine(locator.networks["close_up"], scan, scale, side, candidate)
            if side not in best or sighting.logit > best[side].logit:
                best[side] = sighting
            if sighting.logit > 0:
                break
    if len(best) == 2 and min(seen.logit for seen in best.values()) > 0 and not _of_one_head(best):
        del best[min(best, key=lambda side: best[side].logit)]
    return best


def _examine(network: HeadLocNet, scan: Volume, scale: GreyScale, side: str, candidate: Sighting) -> Sighting:
    """Two close-ups, the second posed by the first. A cochlea outside the field is no ear, however sure they are."""
    first = close_up(network, scan, scale, side, candidate.landmarks)
    second = close_up(network, scan, scale, side, first.landmarks)
    logit = (1 - _SURVEY_SHARE) * (first.logit + 2 * second.logit) / 3 + _SURVEY_SHARE * candidate.logit
    depth_mm = float(scan.grid.depth_mm(second.landmarks[COCHLEA]))
    return Sighting(second.landmarks, min(logit, 2 * depth_mm), second.heat)


def _of_one_head(sightings: dict[str, Sighting]) -> bool:
    """Whether the two ears lie as a head's do: apart, and each about where the other expects it."""
    found, reference = (
        np.concatenate([ears[side] for side in SIDES])
        for ears in ({s: v.landmarks for s, v in sightings.items()}, atlas_landmarks())
    )
    matrix, _ = fit_rigid(reference, found)
    return bool(np.linalg.norm(transform(matrix, reference) - found, axis=1).max() < _PAIR_TOLERANCE_MM / 2)
