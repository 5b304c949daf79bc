"""Parallel-beam projection and filtered back-projection of a small region, about its k axis.

Sinograms are (view, column, slice). With slices last, both operators are a weighted gather of whole rows, which
`embedding_bag` does quickly on the CPU and on CUDA.
"""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional as F

_GATHER_LIMIT = 1 << 22


class Tomograph:
    """Detector columns are as wide as the pixels, and all lengths are in pixels."""

    def __init__(self, shape: tuple[int, ...], views: int, start: float, device: torch.device) -> None:
        self.shape, self.views, self.device = shape, views, device
        self.columns = int(np.hypot(shape[1], shape[2])) + 10
        self.angles = start + torch.arange(views, device=device) * (np.pi / views)
        self.across = torch.stack([self.angles.cos(), self.angles.sin()])  # (2, views), along i and j
        self.middle = (torch.tensor(shape[:0:-1], device=device) - 1) / 2

    def column(self, ij: torch.Tensor) -> torch.Tensor:
        """Where points fall on the detector, (points, views)."""
        return (ij - self.middle) @ self.across + (self.columns - 1) / 2

    def project(self, volume: torch.Tensor) -> torch.Tensor:
        """Line integrals at half resolution, which is enough for beam hardening and photon counts."""
        coarse = F.avg_pool2d(volume, 2, ceil_mode=True)
        rows = F.pad(coarse, (1, 1, 1, 1)).permute(1, 2, 0).contiguous()
        u = torch.arange(0, self.columns, 2, device=self.device) + 0.5 - (self.columns - 1) / 2
        along = torch.stack([-self.across[1], self.across[0]])
        ij = self.across.T[:, None, None] * u[:, None, None] + along.T[:, None, None] * u[:, None] + self.middle
        i, j = ((ij - 0.5) / 2 + 1).round().long().unbind(-1)
        index = j.clamp(0, rows.shape[0] - 1) * rows.shape[1] + i.clamp(0, rows.shape[1] - 1)
        sums = F.embedding_bag(index.flatten(0, 1), rows.flatten(0, 1), mode="sum").unflatten(0, (self.views, -1))
        return 2 * F.interpolate(sums[None], scale_factor=(2, 1), mode="bilinear")[0, :, : self.columns]

    def ramp(self, sigma: float, overshoot: float) -> torch.Tensor:
        """The ramp filter as a matrix over columns. Edge values carry on, since the detector sees only the region."""
        size = 4 * self.columns
        offsets = torch.fft.fftfreq(size, 1 / size)
        kernel = torch.where(offsets.round() % 2 == 1, -1 / (np.pi * offsets) ** 2, 0.25 * (offsets == 0))
        frequency = torch.fft.rfftfreq(size)
        window = (-2 * (np.pi * sigma * frequency) ** 2).exp() * (
            1 + overshoot * (2.5 * np.pi * frequency).clamp(max=np.pi / 2).sin() ** 2
        )
        kernel = torch.fft.irfft(torch.fft.rfft(kernel) * window, size)
        sources = torch.arange(size) - (size - self.columns) // 2
        matrix = kernel[(torch.arange(self.columns)[:, None] - sources) % size]
        folded = torch.zeros(self.columns, self.columns).index_add_(1, sources.clamp(0, self.columns - 1), matrix)
        return (folded - folded.mean(1, keepdim=True)).to(self.device)

    def back_project(self, filtered: torch.Tensor) -> torch.Tensor:
        j, i = torch.meshgrid(*(torch.arange(n, device=self.device) for n in self.shape[1:]), indexing="ij")
        rows = filtered.flatten(0, 1).contiguous()
        first_column = torch.arange(self.views, device=self.device) * self.columns
        parts = []
        for pixels in torch.stack([i, j], -1).flatten(0, 1).float().split(_GATHER_LIMIT // self.views):
            column = self.column(pixels)
            index, fraction = column.long() + first_column, column.frac()
            parts.append(
                F.embedding_bag(index, rows, mode="sum", per_sample_weights=1 - fraction)
                + F.embedding_bag(index + 1, rows, mode="sum", per_sample_weights=fraction)
            )
        return torch.cat(parts).T.reshape(self.shape) * (np.pi / self.views)
