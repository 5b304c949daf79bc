"""The papers' networks at the widths of the work that they cite, as yardsticks for the benchmark."""

from __future__ import annotations

import torch
from torch import nn


def _unit(convolution: nn.Conv3d | nn.ConvTranspose3d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU())


def _pair(inputs: int, middle: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        _unit(nn.Conv3d(inputs, middle, 3, padding=1)), _unit(nn.Conv3d(middle, outputs, 3, padding=1))
    )


class PaperHeadLocNet(nn.Module):
    """HeadLocNet-MC on the 3D U-Net of Çiçek et al. 2016."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            _pair(*widths) for widths in ((1, 32, 64), (64, 64, 128), (128, 128, 256), (256, 256, 512))
        )
        self.up = nn.ModuleList(nn.ConvTranspose3d(width, width, 2, 2) for width in (512, 256, 128))
        self.merge = nn.ModuleList(_pair(3 * width, width, width) for width in (256, 128, 64))
        self.heat = nn.Conv3d(64, 14, 1)
        self.content = nn.Sequential(nn.Linear(1920, 500), nn.ReLU(), nn.Linear(500, 4))

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        skips: list[torch.Tensor] = []
        for down in self.down:
            skips.append(down(nn.functional.max_pool3d(skips[-1], 2) if skips else x))
        levels = [skips.pop()]
        for up, merge in zip(self.up, self.merge):
            levels.append(merge(torch.cat([up(levels[-1]), skips.pop()], 1)))
        pooled = [pool(level, (2, 3, 4)) for level in levels for pool in (torch.amax, torch.mean)]
        return self.heat(levels[-1]), self.content(torch.cat(pooled, 1))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv3d(width, width, 3, padding=1, padding_mode="reflect") for _ in range(2))
        self.layers = nn.Sequential(_unit(first), nn.Dropout(0.5), second, nn.BatchNorm3d(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.layers(x)


def paper_generator() -> nn.Module:
    """The six-block ResNet generator at pix2pix's widths."""
    return nn.Sequential(
        _unit(nn.Conv3d(1, 64, 7, padding=3, padding_mode="reflect")),
        *(_unit(nn.Conv3d(width, 2 * width, 3, 2, 1)) for width in (64, 128)),
        *(_Residual(256) for _ in range(6)),
        *(_unit(nn.ConvTranspose3d(2 * width, width, 3, 2, 1, 1)) for width in (128, 64)),
        nn.Conv3d(64, 1, 7, padding=3, padding_mode="reflect"),
        nn.Tanh(),
    )
