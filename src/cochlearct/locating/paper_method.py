"""How Zhang et al. 2020 prepare a scan for their networks, and read the networks' answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from cochlearct.intensity import GreyScale
from cochlearct.landmarks import CONTENTS, SIDES
from cochlearct.locating.paper_networks import PaperHeadLocNet, SliceClassifier
from cochlearct.locating.result import Answer, FoundEar
from cochlearct.networks.devices import mixed_precision
from cochlearct.networks.stretch import limits, stretch
from cochlearct.resampling import resample_hu
from cochlearct.volume import Grid, Volume

THRESHOLD = 0.5
_RUN_SLICES = 3
_HOLDS = torch.tensor([[0.0, 0], [1, 0], [0, 1], [1, 1]])  # (content, side)


def window(scan: Volume, scale: GreyScale, spacing_mm: float, size: int) -> tuple[torch.Tensor, Grid]:
    """The scan cropped or padded about its middle, its brightest 0.1% cut off, and stretched to -1 to 1."""
    grid = Grid.around(scan.grid.centre, (size,) * 3, spacing_mm)
    hu = resample_hu(scan, grid, scale, fill=torch.nan)
    inside = hu[hu.isfinite()]
    return (stretch(hu, *limits(inside, 0, 99.9)) if len(inside) else hu).nan_to_num(-1), grid


def pair_distance(pair_model: Mapping[str, Any], left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The Mahalanobis distance of a pair of ears from the training pairs."""
    offset = left - right - pair_model["mean"]
    return np.sqrt((offset @ np.linalg.inv(pair_model["covariance"]) * offset).sum(-1))


def read_maps(network: PaperHeadLocNet, heat: torch.Tensor, logits: torch.Tensor | None, grid: Grid) -> Answer:
    """Each landmark is its map's maximum. The classification branch says which ears there are, or else a vote does."""
    peaks, places = (part.numpy() for part in heat.flatten(2).max(-1))
    points = np.stack(np.unravel_index(places, grid.shape)[::-1], -1) @ grid.affine[:3, :3].T + grid.affine[:3, 3]
    probabilities = None
    if logits is None:
        scores = np.median(peaks, axis=1)  # above the threshold just when four of seven are, or the only one is
        present = scores > THRESHOLD
        pair = network.pair_model
        if pair and present.all() and pair_distance(pair, *points[:, 0]) > pair["limit"]:
            present[scores.argmin()] = False
    else:
        probabilities = dict(zip(CONTENTS, logits.softmax(0).tolist()))
        scores, present = (logits.softmax(0) @ _HOLDS).numpy(), _HOLDS[logits.argmax()].numpy() > 0
    ears = {
        side: FoundEar(
            landmarks=dict(zip(network.landmarks, points[index])),
            confidence=float(min(scores[index], 1)),
            heat=Volume(heat[index].amax(0).clamp(0, 1).numpy(), grid.affine),
            unseen=tuple(name for name, peak in zip(network.landmarks, peaks[index]) if peak <= THRESHOLD),
        )
        for index, side in enumerate(SIDES)
        if present[index]
    }
    return Answer(ears, probabilities)


def read_slices(logits: torch.Tensor) -> Answer:
    """An ear is present if three slices in a row hold it with a mean probability above the threshold."""
    scores = F.avg_pool1d((logits.softmax(-1) @ _HOLDS).T, _RUN_SLICES, 1).amax(1).tolist()
    return Answer({side: FoundEar({}, score) for side, score in zip(SIDES, scores) if score > THRESHOLD}, None)


def ask(network: PaperHeadLocNet | SliceClassifier, scan: Volume, scale: GreyScale) -> Answer:
    image, grid = window(scan, scale, network.spacing_mm, network.size)
    device = next(network.parameters()).device
    with mixed_precision(device):
        output = network(image[None, None].to(device))
    if isinstance(network, SliceClassifier):
        answer = read_slices(output[0].cpu())
    else:
        heat, logits = output
        answer = read_maps(network, heat[0].cpu(), None if logits is None else logits[0].cpu(), grid)
    reach_mm = network.size * network.spacing_mm
    if len(answer.ears) < 2 and np.ptp(scan.grid.corners, axis=0).max() > reach_mm:
        note = f"This model sees only the middle {reach_mm:.0f} mm of a scan, and misses an ear beyond that."
        return answer._replace(notes=(note,))
    return answer
