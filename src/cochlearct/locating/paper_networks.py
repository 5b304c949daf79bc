"""The networks of Zhang et al. 2020 as published. They take (batch, 1, k, j, i), stretched to -1 to 1."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from cochlearct.landmarks import CONTENTS, LANDMARKS, SIDES
from cochlearct.networks.unet import block

SPACING_MM, SIZE = 2.25, 96
_HIDDEN = 500


def _classifier(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, len(CONTENTS)))


def _pooled(levels: Sequence[torch.Tensor], axes: tuple[int, ...]) -> torch.Tensor:
    return torch.cat([pool(level, axes) for level in levels for pool in (torch.amax, torch.mean)], 1)


class PaperHeadLocNet(nn.Module):
    """The 3D U-Net of Çiçek et al. 2016, with a heat map for each landmark of each ear. By default, HeadLocNet-MC.

    `width` is the first convolution's. `pair_model` holds HeadLocNet-1's shape constraint.
    """

    def __init__(
        self,
        *,
        width: int = 32,
        landmarks: Sequence[str] = LANDMARKS,
        classifies: bool = True,
        spacing_mm: float = SPACING_MM,
        size: int = SIZE,
        pair_model: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.landmarks, self.spacing_mm, self.size, self.pair_model = tuple(landmarks), spacing_mm, size, pair_model
        halves = [width, 2 * width, 4 * width, 8 * width]
        self.down = nn.ModuleList(
            nn.Sequential(block(half if level else 1, half), block(half, 2 * half)) for level, half in enumerate(halves)
        )
        self.up = nn.ModuleList(nn.ConvTranspose3d(2 * half, 2 * half, 2, 2) for half in halves[:0:-1])
        self.merge = nn.ModuleList(nn.Sequential(block(3 * half, half), block(half, half)) for half in halves[:0:-1])
        self.heat = nn.Conv3d(2 * width, len(SIDES) * len(landmarks), 1)  # linear, since targets go below zero
        nn.init.normal_(self.heat.weight, std=0.01)
        nn.init.zeros_(self.heat.bias)  # type: ignore[arg-type]
        self.content = _classifier(4 * sum(halves)) if classifies else None

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        """Heat maps, (batch, side, landmark, k, j, i), and the logits of `CONTENTS` if it classifies."""
        skips: list[torch.Tensor] = []
        for down in self.down:
            skips.append(down(F.max_pool3d(skips[-1], 2) if skips else x))
        levels = [skips.pop()]
        for up, merge in zip(self.up, self.merge):
            levels.append(merge(torch.cat([up(levels[-1]), skips.pop()], 1)))
        heat = self.heat(levels[-1]).float().unflatten(1, (len(SIDES), -1))
        return heat, self.content(_pooled(levels, (2, 3, 4))).float() if self.content else None


class SliceClassifier(nn.Module):
    """A 2D network that classes each axial slice, seen with its two neighbours."""

    def __init__(self, *, width: int = 32, spacing_mm: float = SPACING_MM, size: int = SIZE) -> None:
        super().__init__()
        self.spacing_mm, self.size = spacing_mm, size
        layers: list[nn.Module] = []
        for level in range(4):  # the U-Net's way down; kernels one slice thick make it 2D
            half = width << level
            layers += [nn.MaxPool3d((1, 2, 2))] if level else []
            for inputs, outputs in ((half if level else 1, half), (half, 2 * half)):
                depth = 3 if not layers else 1
                convolution = nn.Conv3d(inputs, outputs, (depth, 3, 3), padding=(depth // 2, 1, 1), bias=False)
                layers.append(nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True)))
        self.layers, self.content = nn.Sequential(*layers), _classifier(32 * width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """The logits of `CONTENTS`, (batch, k, 4)."""
        return self.content(_pooled([self.layers(x)], (3, 4)).transpose(1, 2)).float()
