"""HeadLocNet-MC: heat maps, sub-voxel votes and a classification branch on one U-Net."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from cochlearct.landmarks import COCHLEA, LANDMARKS
from cochlearct.networks.unet import UNet
from cochlearct.resampling import positions
from cochlearct.volume import Grid

_HEAT_PRIOR = -5.0  # a logit: nearly every cell is background
_VOTE_UNIT_MM = 10.0


class Maps(NamedTuple):
    """What the network says. Positions are millimetres from the input's centre, along its axes."""

    heat: torch.Tensor  # logits, (batch, k, j, i, ears, 7)
    votes: torch.Tensor  # each cell's estimate of each landmark, (batch, k, j, i, ears, 7, 3)
    cells: torch.Tensor  # (k, j, i, 3)
    content: torch.Tensor  # logits, (batch, 2 ** ears): bit n is set when ear n is present


class HeadLocNet(nn.Module):
    """With two ears it surveys a whole scan; with one it takes a close-up of a right ear in the atlas's pose."""

    def __init__(self, *, ears: int, spacing_mm: float, widths: Sequence[int], hidden: int = 64) -> None:
        super().__init__()
        self.ears, self.spacing_mm, self.multiple = ears, spacing_mm, 2 ** len(widths)
        self.unet = UNet(1, widths)
        self.head = nn.Conv3d(widths[0], ears * len(LANDMARKS) * 4, 1)
        self.classifier = nn.Sequential(
            nn.Linear((1 + ears) * sum(widths), hidden), nn.ReLU(), nn.Linear(hidden, 2**ears)
        )

    def cell_grid(self, shape: Sequence[int]) -> Grid:
        """Where the output cells of an input of this shape lie."""
        return Grid.around(np.zeros(3), tuple(n // 2 for n in shape), 2 * self.spacing_mm)

    def forward(self, hu: torch.Tensor) -> Maps:
        """Look at a batch of volumes in HU, shaped (batch, k, j, i)."""
        features = self.unet(hu[:, None].clamp(-1000, 2500) / 1000)
        out = self.head(features[-1]).float().permute(0, 2, 3, 4, 1).unflatten(-1, (self.ears, len(LANDMARKS), 4))
        heat, cells = out[..., 0] + _HEAT_PRIOR, positions(self.cell_grid(hu.shape[1:]), hu.device)
        votes = cells[..., None, None, :] + _VOTE_UNIT_MM * out[..., 1:]
        return Maps(heat, votes, cells, self.classifier(_pool(features, heat[..., COCHLEA].detach())).float())


def _pool(features: list[torch.Tensor], cochlea_heat: torch.Tensor) -> torch.Tensor:
    """Each level's maximum and its mean around each cochlea; a global mean would depend on the field of view."""
    weights = cochlea_heat.permute(0, 4, 1, 2, 3)
    pooled = []
    for level in features:
        attention = (2 * nn.functional.max_pool3d(weights, weights.shape[2] // level.shape[2])).flatten(2).softmax(-1)
        flat = level.float().flatten(2)
        pooled += [flat.max(-1).values, (attention @ flat.transpose(1, 2)).flatten(1)]
    return torch.cat(pooled, 1)
