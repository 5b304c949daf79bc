"""The lean 3D U-Net under every network here."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn


class _Conv3d(nn.Conv3d):
    """Left to itself, torch gives one small volume to a convolution that is three times slower than oneDNN's."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.is_cpu and min(x.shape[2:]) < self.kernel_size[0]:
            with torch.autocast("cpu", enabled=False):  # oneDNN's bfloat16 gradients are wrong for so small a volume
                return super().forward(x.float())
        if torch.is_grad_enabled() or not (
            x.is_cpu and x.dtype == torch.float32 and torch.backends.mkldnn.is_available()
        ):
            return super().forward(x)
        return torch.mkldnn_convolution(x, self.weight, self.bias, self.padding, self.stride, self.dilation, 1)  # type: ignore[arg-type]


def block(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = _Conv3d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """A U-Net that never works at full resolution, where most of a plain U-Net's time goes.

    A stride-2 stem gives the first level. Each side of the input must be a multiple of `2 ** len(widths)`.
    """

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        pairs = list(zip(widths, widths[1:]))
        self.stem = nn.Sequential(block(inputs, widths[0], kernel=4, stride=2), block(widths[0], widths[0]))
        self.down = nn.ModuleList(nn.Sequential(block(a, b, stride=2), block(b, b)) for a, b in pairs)
        self.up = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2) for a, b in reversed(pairs))
        self.merge = nn.ModuleList(block(a, a) for a, _ in reversed(pairs))

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        """The decoder's feature maps, coarsest first."""
        skips = [self.stem(x.contiguous(memory_format=torch.channels_last_3d))]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = [skips.pop()]
        for up, merge in zip(self.up, self.merge):
            features.append(merge(up(features[-1]) + skips.pop()))
        return features


def fold_norms(network: nn.Module) -> nn.Module:
    """Fold each block's batch norm into its convolution, which saves a pass over the features at inference."""
    for part in network.modules():
        if isinstance(part, nn.Sequential) and isinstance(part[0], nn.Conv3d) and isinstance(part[1], nn.BatchNorm3d):
            part[0], part[1] = nn.utils.fuse_conv_bn_eval(part[0], part[1]), nn.Identity()
    return network
