"""The training loop: seeded by step, so that a killed run resumes exactly."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from cochlearct.networks.devices import Network, for_device
from training.randomness import Rng

_log = logging.getLogger(__name__)
_CHECKPOINT_STEPS = 100

Step = Callable[[Rng, float], Mapping[str, torch.Tensor]]
"""Draws a batch, updates the weights and returns the losses. It is also told the fraction of training done."""


def rate_factor(step: int, steps: int, decay: float) -> float:
    """Warm up, hold, then fall to zero over the last `decay` of the steps; until then a run can be made longer."""
    return min((step + 1) / 60, 1.0, (steps - step) / max(decay * steps, 1))


def seeded(build: Callable[[], Network], seed: int, device: torch.device) -> Network:
    torch.manual_seed(seed)
    return for_device(build(), device)


def weighted(losses: Mapping[str, torch.Tensor], weights: Mapping[str, float]) -> torch.Tensor:
    return torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()


def adamw(network: nn.Module, settings: Mapping[str, Any]) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": settings["weight_decay"]},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, settings["rate"], betas=(0.9, 0.98), fused=True)


def descend(loss: torch.Tensor, *optimisers: torch.optim.Optimizer) -> None:
    for optimiser in optimisers:
        optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_([p for each in optimisers for group in each.param_groups for p in group["params"]], 2.0)
    for optimiser in optimisers:
        optimiser.step()


def run(step: Step, parts: Mapping[str, Any], settings: Mapping[str, Any], checkpoint: Path) -> None:
    """Train for the settings' `steps`, carrying the networks and optimisers in `parts` on from any `checkpoint`."""
    steps, seed, decay = settings["steps"], settings["seed"], settings.get("decay", 0.4)
    start = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        start = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    optimisers = [part for part in parts.values() if isinstance(part, torch.optim.Optimizer)]
    history = defaultdict(list)
    for index in range(start, steps):
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * rate_factor(index, steps, decay)
        for name, loss in step(np.random.default_rng([seed, index]), index / steps).items():
            history[name].append(loss.item())
        if (index + 1) % _CHECKPOINT_STEPS == 0 or index + 1 == steps:
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": index + 1} | {name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(checkpoint)
            means = "  ".join(f"{name} {np.mean(values):.4g}" for name, values in history.items())
            _log.info("%s %d/%d  %s", checkpoint.stem, index + 1, steps, means)
            history.clear()
