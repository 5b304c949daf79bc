"""The two passes of HeadLocNet: survey the whole scan for candidates, then take a close-up of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import affine, as_right, fit_rigid, transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.locating.network import HeadLocNet, Maps
from cochlearct.locating.overview import TURNS, densest, pieces, turned
from cochlearct.networks.devices import mixed_precision
from cochlearct.resampling import resample_hu
from cochlearct.volume import Grid, Volume

CLOSE_UP_SHAPE = (32, 32, 40)
_CANDIDATES = 2
_LEAST_HEAT = 0.03
_CLEAR_HEAT = 0.25
_SCOUTING_TURNS = 5  # an ear warms the maps in most poses, so the other turns look only where these saw something
_HINT_HEAT, _HINT_REACH_MM = 0.15, 30.0


@dataclass(frozen=True, eq=False)
class Sighting:
    """Seven landmarks that may be an ear, and the logit that they are."""

    landmarks: np.ndarray
    logit: float
    heat: Volume | None = None
    likeness: float = 0.0
    """The last close-up's own logit, by which two poses can be compared."""
    note: str = ""
    """A sentence for the user: why this ear is withheld, or that it does not lie as the header says."""


class _Peak(NamedTuple):
    height: float
    side: str
    sighting: Sighting


def _look(network: HeadLocNet, hu: torch.Tensor) -> Maps:
    device = next(network.parameters()).device
    with mixed_precision(device):
        maps = network(hu[None].to(device))
    return Maps(maps.heat[0].cpu(), maps.votes[0].cpu(), maps.cells.cpu(), maps.content[0].cpu())


def _tally(maps: Maps, ear: int, index: torch.Tensor, reach_mm: float) -> np.ndarray:
    """The cells around one peak of the cochlea's map place all seven landmarks; cells at each then refine it."""
    logits = maps.heat[..., ear, :]
    peak = tuple(map(int, np.unravel_index(int(index), logits.shape[:3])))
    warm = (logits.amax(-1) > logits[peak][COCHLEA] - 4).nonzero(as_tuple=True)  # the rest would weigh nothing
    distance = (maps.cells[warm] - maps.cells[peak]).norm(dim=-1)[:, None]
    heat, votes = logits[warm].sigmoid() * (distance < 50), maps.votes[..., ear, :, :][warm]
    central = (heat[:, COCHLEA, None] * (distance < reach_mm)) ** 2
    rough = (central[..., None] * votes).sum(0) / central.sum()
    weights = (0.3 * central + heat**2 * ((votes - rough).norm(dim=-1) < reach_mm))[..., None]
    return ((weights * votes).sum(0) / weights.sum(0)).numpy().astype(float)


def survey(network: HeadLocNet, scan: Volume, scale: GreyScale) -> dict[str, list[Sighting]]:
    """Each side's likeliest places, best first. All carry the classification branch's logit for that side."""
    found = [each for piece in pieces(scan, scale, network.spacing_mm) for each in _peaks(network, piece, np.eye(3))]
    found.sort(key=lambda peak: -peak.height)
    return {side: [peak.sighting for peak in found if peak.side == side][:_CANDIDATES] for side in SIDES}


def survey_turned(network: HeadLocNet, scan: Volume, scale: GreyScale) -> Iterator[tuple[str, Sighting]]:
    """Clear candidates, with their sides, if the head does not lie as the header says. Slow, so it is lazy."""
    for piece in filter(None, map(densest, pieces(scan, scale, network.spacing_mm))):
        hints: list[np.ndarray] = []
        for number, turn in enumerate(TURNS):
            if number == _SCOUTING_TURNS:
                if not hints:
                    break
                piece = piece.crop(hints, _HINT_REACH_MM)
            for peak in _peaks(network, piece, turn):
                if peak.height > _HINT_HEAT:
                    hints.append(peak.sighting.landmarks[COCHLEA])
                if peak.height > _CLEAR_HEAT:
                    yield peak.side, peak.sighting


def _peaks(network: HeadLocNet, piece: Volume, turn: np.ndarray) -> Iterator[_Peak]:
    hu, centre = turned(piece, turn, network.multiple)
    maps = _look(network, hu)
    for ear, side in enumerate(SIDES):
        heat = maps.heat[..., ear, COCHLEA].sigmoid()
        if heat.max() <= _LEAST_HEAT:
            continue
        peaks = heat * (heat == F.max_pool3d(heat[None], 3, 1, 1)[0])
        holds = (torch.arange(len(maps.content)) >> ear) & 1 == 1
        logit = float(maps.content[holds].logsumexp(0) - maps.content[~holds].logsumexp(0))
        for height, index in zip(*peaks.flatten().topk(_CANDIDATES)):
            if height > _LEAST_HEAT:
                landmarks = _tally(maps, ear, index, 12) @ turn + centre
                yield _Peak(float(height), side, Sighting(landmarks, logit))


def close_up_pose(side: str, landmarks: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """From the close-up's own space, where every ear is the right ear `reference` centred on 0, to the scan."""
    mirror = as_right(side)
    centred = transform(mirror, reference - (reference.min(0) + reference.max(0)) / 2)
    pose = fit_rigid(centred, landmarks)[0]
    # The cochlea is the surest of the seven, and the same size at any age.
    return affine(offset=landmarks[COCHLEA] - transform(pose, centred[COCHLEA])) @ pose @ mirror


def close_up(network: HeadLocNet, scan: Volume, scale: GreyScale, side: str, landmarks: np.ndarray) -> Sighting:
    """Look again at a candidate, turned to the atlas's pose. The wrong side or the wrong way up looks like no ear."""
    pose = close_up_pose(side, landmarks, atlas_landmarks()["right"])
    maps = _look(
        network, resample_hu(scan, Grid.around(np.zeros(3), CLOSE_UP_SHAPE, network.spacing_mm).moved(pose), scale)
    )
    peak = maps.heat[..., 0, COCHLEA].argmax()
    heat = Volume(maps.heat[..., 0, :].amax(-1).sigmoid().numpy(), pose @ network.cell_grid(CLOSE_UP_SHAPE).affine)
    return Sighting(transform(pose, _tally(maps, 0, peak, 6)), float(maps.content[1] - maps.content[0]), heat)
