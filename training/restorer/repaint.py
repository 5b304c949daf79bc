"""Bloom painted straight onto an image.

It follows no physics, on purpose: real scanners filter and correct metal in ways that the simulator does not, and the
networks must not lean on the look of one reconstruction.
"""

from __future__ import annotations

import numpy as np
import torch

from cochlearct.filters import blur
from training.randomness import Rng, chance, log_uniform, white
from training.simulation.scanners import EXTENDED_HU, TWELVE_BIT_HU


def _blobs(index: np.ndarray, size: int, sigma: np.ndarray) -> torch.Tensor:
    """A Gaussian of unit volume at each (i, j, k)."""
    offsets = (np.arange(size)[:, None, None] - index) / sigma
    i, j, k = torch.from_numpy(np.exp(-(offsets**2).clip(max=40) / 2) / sigma / 2.5).float().unbind(-1)
    return torch.einsum("kn,jn,in->kji", k, j, i)


def repaint(rng: Rng, post: torch.Tensor, pre: torch.Tensor, contacts_index: np.ndarray) -> torch.Tensor:
    """Add bloom at the contacts, given in voxels, to the Post-CT or to a noisy copy of the Pre-CT."""
    clipped = float(post.max()) <= TWELVE_BIT_HU
    if chance(rng, 0.5):
        noise = blur(white(rng, pre.shape), rng.uniform(0, 0.8))
        post = blur(pre, rng.uniform(0, 1.1) * chance(rng, 0.6)) + noise / noise.std() * log_uniform(rng, 10, 150)
        clipped = chance(rng, 0.6)
    sigma = rng.uniform(0.6, 1.6) * np.array([1, 1, rng.uniform(1, 1.4)])
    bloom = _blobs(contacts_index, len(post), sigma)
    if chance(rng, 0.5):
        bloom = bloom - rng.uniform(0.1, 0.7) * _blobs(contacts_index, len(post), sigma * (2.2, 2.2, 1))
    ceiling_hu = (TWELVE_BIT_HU if chance(rng, 0.7) else rng.uniform(2500, 4500)) if clipped else EXTENDED_HU
    return (post + log_uniform(rng, 6e4, 5e5) * bloom).clamp(-1000, ceiling_hu)
