"""The generator of Wang et al. 2019 as published, and its way from HU and back."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional as F

from cochlearct.filters import blur
from cochlearct.networks.stretch import limits, stretch
from cochlearct.restoring.patch import SIZE

_BLOCKS = 6
_METAL_HU = 2500.0
_SLAB_VOXELS = 1 << 20


def extent(size: int, dimensions: int, flat: int) -> tuple[int, int, int]:
    """A kernel, stride or padding. A 2D network is a 3D one that is `flat` across slices."""
    return (size if dimensions == 3 else flat, size, size)


def initialise(network: nn.Module) -> None:
    """As pix2pix does."""
    for part in network.modules():
        if isinstance(part, (nn.Conv3d, nn.ConvTranspose3d, nn.BatchNorm3d)):
            nn.init.normal_(part.weight, float(isinstance(part, nn.BatchNorm3d)), 0.02)
            if part.bias is not None:
                nn.init.zeros_(part.bias)


def central(values: torch.Tensor, size: int) -> torch.Tensor:
    """The middle `size` voxels along each of the last three axes."""
    k, j, i = (slice(max(n - size, 0) // 2, (n + size) // 2) for n in values.shape[-3:])
    return values[..., k, j, i]


def _convolution(inputs: int, outputs: int, kernel: int, dimensions: int, *, stride: int = 1) -> nn.Conv3d:
    sizes = extent(kernel, dimensions, 1), extent(stride, dimensions, 1), extent(kernel // 2, dimensions, 0)
    return nn.Conv3d(inputs, outputs, *sizes, bias=outputs == 1, padding_mode="reflect" if stride == 1 else "zeros")


def _unit(convolution: nn.Conv3d | nn.ConvTranspose3d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, dimensions: int) -> None:
        super().__init__()
        first, second = (_convolution(width, width, 3, dimensions) for _ in range(2))
        self.layers = nn.Sequential(_unit(first), nn.Dropout(0.5), second, nn.BatchNorm3d(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.layers(x)


class PaperGenerator(nn.Module):
    """Three convolutions, six ResNet blocks and three more, from (batch, 1, k, j, i) to the same, in -1 to 1.

    `width` and `kernel` are the first and last convolutions'. It works on voxels `upsampling` times finer than 0.4 mm,
    and a patch's percentiles are those of its middle `size` voxels.
    """

    def __init__(
        self, *, width: int = 64, dimensions: int = 3, upsampling: int = 1, size: int = SIZE, kernel: int = 7
    ) -> None:
        super().__init__()
        self.dimensions, self.upsampling, self.size = dimensions, upsampling, size
        three, two, one = extent(3, dimensions, 1), extent(2, dimensions, 1), extent(1, dimensions, 0)
        self.layers = nn.Sequential(
            _unit(_convolution(1, width, kernel, dimensions)),
            *(_unit(_convolution(n, 2 * n, 3, dimensions, stride=2)) for n in (width, 2 * width)),
            *(_Residual(4 * width, dimensions) for _ in range(_BLOCKS)),
            *(_unit(nn.ConvTranspose3d(2 * n, n, three, two, one, one, bias=False)) for n in (2 * width, width)),
            _convolution(width, 1, kernel, dimensions),
            nn.Tanh(),
        )
        initialise(self)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x.contiguous(memory_format=torch.channels_last_3d)).float()

    def limits_hu(self, patch: torch.Tensor) -> tuple[float, float]:
        return limits(central(patch, self.size), 0.1, 99.9)

    def restore(self, hu: torch.Tensor) -> torch.Tensor:
        """A Post-CT patch at 0.4 mm, (k, j, i), to its Pre-CT, both in HU."""
        x = stretch(hu, *self.limits_hu(hu))[None, None]
        x = F.interpolate(x, scale_factor=self.upsampling, mode="trilinear")
        slabs = [x] if self.dimensions == 3 else x.split(max(1, _SLAB_VOXELS // x[0, 0, 0].numel()), 2)
        return _in_hu(F.avg_pool3d(torch.cat([self(slab) for slab in slabs], 2), self.upsampling)[0, 0], hu)


def _in_hu(image: torch.Tensor, post: torch.Tensor) -> torch.Tensor:
    """The Pre-CT's percentiles are unknown, so its scale is fitted to the Post-CT's, away from the metal."""
    weights = (blur((post > _METAL_HU).float(), 2) < 0.01) + 1e-9
    weights = weights / weights.sum()
    image = image - (weights * image).sum()
    return image * (weights * image * post).sum() / ((weights * image**2).sum() + 1e-12) + (weights * post).sum()
