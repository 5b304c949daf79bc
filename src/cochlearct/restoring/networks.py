"""The cGAN's generator, and the detector that says whether there is an implant to remove."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn

from cochlearct.filters import blur
from cochlearct.networks.unet import UNet, block

TISSUE_CEILING_HU = 3071.0


def features(hu: torch.Tensor) -> torch.Tensor:
    """Two channels: tissue on a linear scale, and the whole range up to metal compressed."""
    return torch.stack([hu.clamp(max=TISSUE_CEILING_HU) / 1500, torch.asinh(hu / 2000)], 1)


class Generator(nn.Module):
    """Post-CT to Pre-CT, both in HU and shaped (batch, k, j, i).

    For each voxel it mixes the input with a smoothed copy and adds a correction, so that anatomy which the metal has
    left alone passes through without being redrawn.
    """

    def __init__(self, *, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(2, widths)
        self.head = nn.Conv3d(widths[0], 3 * 8, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, hu: torch.Tensor) -> torch.Tensor:
        cells = self.head(self.unet(features(hu))[-1]).float().unflatten(1, (3, 2, 2, 2))
        keep, smooth, correction = cells.permute(1, 0, 5, 2, 6, 3, 7, 4).reshape(3, *hu.shape)
        tissue = hu.clamp(max=TISSUE_CEILING_HU)
        return (keep + 2).sigmoid() * torch.lerp(tissue, blur(tissue, 0.9), smooth) + 1000 * correction


class Detector(nn.Module):
    """For each 1.6 mm cell, the logit that an electrode array's contacts pass through it."""

    def __init__(self, *, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = block(2, widths[0], kernel=4, stride=2)
        self.unet = UNet(widths[0], widths[1:])
        self.head = nn.Conv3d(widths[1], 1, 1)

    def forward(self, hu: torch.Tensor) -> torch.Tensor:
        stem = self.stem(features(hu).contiguous(memory_format=torch.channels_last_3d))
        return self.head(self.unet(stem)[-1])[:, 0].float() - 4


def implant_logit(cells: torch.Tensor) -> torch.Tensor:
    """An array is long, so it takes several sure cells to make an implant."""
    return cells.flatten(1).topk(5).values.mean(1)
