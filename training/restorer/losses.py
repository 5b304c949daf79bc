"""The cGAN's objectives (Wang et al. 2019, equations 1 to 4), and its discriminator."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F

from cochlearct.intensity import AIR_HU
from cochlearct.restoring.networks import features
from cochlearct.similarity import ssim_map

_UNIT_HU = 1500.0  # about what one unit of the paper's -1 to 1 range spans


class PatchGan(nn.Module):
    """For each overlapping patch, the logit that the candidate is the real Pre-CT of this Post-CT."""

    def __init__(self, *, widths: Sequence[int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in zip([3, *widths], widths):
            layers += [nn.Conv3d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers, nn.Conv3d(widths[-1], 1, 3, 1, 1))

    def forward(self, post: torch.Tensor, candidate: torch.Tensor) -> torch.Tensor:
        pair = torch.cat([features(post), candidate[:, None] / _UNIT_HU], 1)
        return self.layers(pair.contiguous(memory_format=torch.channels_last_3d)).float()


def adversarial(logits: torch.Tensor, *, real: bool) -> torch.Tensor:
    return F.softplus(-logits if real else logits).mean()


def critic_loss(on_real: torch.Tensor, on_fake: torch.Tensor) -> torch.Tensor:
    """Equation 1 for the discriminator, halved as in pix2pix."""
    return (adversarial(on_real, real=True) + adversarial(on_fake, real=False)) / 2


def box_weights(inside: torch.Tensor, box_voxels: int, patch_voxels: int) -> torch.Tensor:
    """(N_in + N_out) / N_in in the box around the cochlea, and 1 outside it."""
    return torch.where(inside, patch_voxels / box_voxels, 1.0)


def weighted_l1(
    truth: torch.Tensor, candidate: torch.Tensor, weights: torch.Tensor, unit: float = _UNIT_HU
) -> torch.Tensor:
    return (weights * (truth - candidate).abs()).mean() / unit


def weighted_dissimilarity(truth: torch.Tensor, candidate: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (weights * (1 - ssim_map(truth - AIR_HU, candidate - AIR_HU, 2 * _UNIT_HU))).mean()
