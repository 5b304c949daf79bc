"""Separable filters as matrix products, which beat convolutions on small volumes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

FWHM_PER_SIGMA = 2.3548


def along_axes(values: torch.Tensor, matrices: Sequence[torch.Tensor]) -> torch.Tensor:
    """Multiply the last three axes (k, j, i) by one matrix each."""
    k, j, i = (matrix.to(values) for matrix in matrices)
    with torch.autocast(values.device.type, enabled=False):  # grey values need more than half precision
        planes = j @ (values @ i.T)
        return (k @ planes.flatten(-2)).unflatten(-1, planes.shape[-2:])


def gaussian_matrix(size: int, sigma: float) -> torch.Tensor:
    index = torch.arange(size, dtype=torch.float32)
    exponent = ((index[:, None] - index) / max(sigma, 1e-3)) ** 2 / 2
    weights = torch.where(exponent < 12, (-exponent).exp(), 0)  # tiny weights would be slow denormal numbers
    return weights / weights.sum(1, keepdim=True)


def blur(values: torch.Tensor, sigma_voxels: ArrayLike) -> torch.Tensor:
    """Gaussian blur of the last three axes; sigma is one number, or one each for i, j and k."""
    sigmas = np.broadcast_to(sigma_voxels, 3)[::-1]
    return along_axes(values, [gaussian_matrix(n, float(s)) for n, s in zip(values.shape[-3:], sigmas)])
