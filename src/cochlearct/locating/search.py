"""The two passes of HeadLocNet: survey the whole scan for candidates, then take a close-up of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import affine, as_right, fit_rigid, transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.locating.network import HeadLocNet, Maps
from cochlearct.networks.devices import mixed_precision
from cochlearct.resampling import resample_hu
from cochlearct.volume import Grid, Volume

CLOSE_UP_SHAPE = (32, 32, 40)
_CANDIDATES = 2
_LEAST_HEAT = 0.03


@dataclass(frozen=True, eq=False)
class Sighting:
    """Seven landmarks that may be an ear, and the logit that they are."""

    landmarks: np.ndarray
    logit: float
    heat: Volume | None = None


def _look(network: HeadLocNet, hu: torch.Tensor) -> Maps:
    device = next(network.parameters()).device
    with mixed_precision(device):
        maps = network(hu[None].to(device))
    return Maps(maps.heat[0].cpu(), maps.votes[0].cpu(), maps.cells.cpu(), maps.content[0].cpu())


def _tally(maps: Maps, ear: int, peak: torch.Tensor, reach_mm: float) -> np.ndarray:
    """The cells around one peak of the cochlea's map place all seven landmarks; cells at each then refine it."""
    distance = (maps.cells - peak).norm(dim=-1)
    nearby = distance < 50
    heat, votes = maps.heat[..., ear, :][nearby].sigmoid(), maps.votes[..., ear, :, :][nearby]
    central = (heat[:, COCHLEA] * (distance[nearby] < reach_mm))[:, None] ** 2
    rough = (central[..., None] * votes).sum(0) / central.sum()
    weights = (0.3 * central + heat**2 * ((votes - rough).norm(dim=-1) < reach_mm))[..., None]
    return ((weights * votes).sum(0) / weights.sum(0)).numpy().astype(float)


def survey(network: HeadLocNet, scan: Volume, scale: GreyScale) -> dict[str, list[Sighting]]:
    """Each side's likeliest places, best first. All carry the classification branch's logit for that side."""
    corners = scan.grid.corners
    size = np.ceil((np.ptp(corners, axis=0) / network.spacing_mm + 2) / network.multiple).astype(int) * network.multiple
    grid = Grid.around(corners.mean(0), tuple(np.maximum(size, 3 * network.multiple)[::-1]), network.spacing_mm)
    maps = _look(network, resample_hu(scan, grid, scale))
    found = {}
    for ear, side in enumerate(SIDES):
        heat = maps.heat[..., ear, COCHLEA].sigmoid()
        peaks = heat * (heat == F.max_pool3d(heat[None], 3, 1, 1)[0])
        holds = (torch.arange(len(maps.content)) >> ear) & 1 == 1
        logit = float(maps.content[holds].logsumexp(0) - maps.content[~holds].logsumexp(0))
        found[side] = [
            Sighting(_tally(maps, ear, maps.cells.reshape(-1, 3)[index], 12) + grid.centre, logit)
            for height, index in zip(*peaks.flatten().topk(_CANDIDATES))
            if height > _LEAST_HEAT
        ]
    return found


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
    peak = maps.cells.reshape(-1, 3)[maps.heat[..., 0, COCHLEA].argmax()]
    heat = Volume(maps.heat[..., 0, :].amax(-1).sigmoid().numpy(), pose @ network.cell_grid(CLOSE_UP_SHAPE).affine)
    return Sighting(transform(pose, _tally(maps, 0, peak, 6)), float(maps.content[1] - maps.content[0]), heat)
