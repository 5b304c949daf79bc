"""The tracer, which sees where an array runs, and the reader, which finds the contacts along that line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from cochlearct.electrodes.finding.tube import CHANNELS
from cochlearct.networks.unet import UNet
from cochlearct.restoring.networks import features

SPACING_MM = 0.3
TIP_DECAY_MM = 4.0
MOST_CONTACTS = 24


class Cells(NamedTuple):
    """For each cell of two voxels a side, about the nearest point of the array. Vectors are along i, j and k."""

    line: torch.Tensor
    """The logit that the array or its lead passes through the cell."""
    active: torch.Tensor
    """The same for the stretch from the first contact to the last."""
    tip: torch.Tensor
    """The logit of exp(-distance from the tip contact / `TIP_DECAY_MM`)."""
    offset_mm: torch.Tensor
    heading: torch.Tensor
    """The array's direction, away from the tip; shorter than 1 where that is uncertain."""
    contact: torch.Tensor
    """The logit that a contact's centre lies in or next to the cell."""
    to_contact_mm: torch.Tensor


class Tracer(nn.Module):
    """Takes HU, shaped (batch, k, j, i), in about the cochlear frame."""

    def __init__(self, *, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(2, widths)
        self.head = nn.Conv3d(widths[0], 13, 1)

    def forward(self, hu: torch.Tensor) -> Cells:
        out = self.head(self.unet(features(hu))[-1]).float().movedim(1, -1)
        line, active, tip, offset, heading, contact, to_contact = out.split([1, 1, 1, 3, 3, 1, 3], -1)
        return Cells(
            line[..., 0] - 4,
            active[..., 0] - 4,
            tip[..., 0] - 2,
            0.4 * offset,
            heading,
            contact[..., 0] - 4,
            0.4 * to_contact,
        )


class Reading(NamedTuple):
    """For each section of a tube, then for the tube as a whole."""

    contact: torch.Tensor
    """The logit that a contact's centre lies in the section."""
    first: torch.Tensor
    """The log probability that the tip contact's does."""
    last: torch.Tensor
    offset_mm: torch.Tensor
    """From the line to the array's own, along the two normals."""
    log_error_mm: torch.Tensor
    """The expected error of that offset."""
    counts: torch.Tensor
    """The log probability of each number of contacts; 0 says that the line does not follow one whole array."""
    log_growth: torch.Tensor
    """Of the basal pitch over the apical."""


def _layer(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs))


class _Block(nn.Module):
    """Looks `dilation` sections either way, and at the mean of all: pitch and brightness hold for a whole array."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.near, self.whole = _layer(width, width, 3, dilation), nn.Conv1d(width, width, 1)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.mix((self.near(x) + self.whole(x.mean(2, keepdim=True))).relu())


class Reader(nn.Module):
    """Takes tubes from `tube.straighten`."""

    def __init__(self, *, width: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(CHANNELS, 2 * width, 1), nn.ReLU(), _layer(2 * width, width, 3))
        self.body = nn.Sequential(*(_Block(width, dilation) for dilation in dilations), nn.BatchNorm1d(width))
        self.head = nn.Conv1d(width, 6, 1)
        self.gather = nn.Sequential(_layer(width, width, 1), nn.ReLU())
        self.summary = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, MOST_CONTACTS + 2)
        )

    def forward(self, tubes: torch.Tensor) -> Reading:
        x = self.body(self.stem(tubes))
        out, pooled = self.head(x).float(), self.gather(x)
        whole = self.summary(torch.cat([3 * pooled.mean(2), pooled.amax(2) / 2], 1)).float()
        first, last = (2 * out[:, 1:3]).log_softmax(2).unbind(1)
        offset_mm = 0.1 * out[:, 3:5].transpose(1, 2)
        count = whole[:, :-1].log_softmax(1)
        return Reading(2 * out[:, 0] - 3, first, last, offset_mm, out[:, 5] / 2 - 2.5, count, 0.2 * whole[:, -1])
