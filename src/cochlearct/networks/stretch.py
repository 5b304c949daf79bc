"""The papers' intensity scaling: clamp to percentiles, then stretch to -1 to 1."""

from __future__ import annotations

import numpy as np
import torch


def limits(values: torch.Tensor, low_percent: float, high_percent: float) -> tuple[float, float]:
    low, high = np.percentile(values.cpu().numpy(), [low_percent, high_percent]).tolist()
    return low, max(high, low + 1)  # a blank image becomes all -1


def stretch(values: torch.Tensor, low: float, high: float) -> torch.Tensor:
    return (values.clamp(low, high) - low) * (2 / (high - low)) - 1
