"""The training loop: seeded by step, so that a killed run resumes exactly."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from torch import nn

from cochlearct.errors import Refusal
from cochlearct.networks.devices import Network, for_device
from training import processes
from training.journal import Journal
from training.processes import parallel as parallel
from training.randomness import Rng

Step = Callable[[Rng, float], Mapping[str, torch.Tensor]]
"""Draws a batch, updates the weights and returns the losses, and any pictures. It is told the fraction done."""


def rate_factor(step: int, steps: int, decay: float, warm_up: int) -> float:
    """Warm up, hold, then fall to zero over the last `decay` of the steps."""
    return min((step + 1) / max(warm_up, 1), 1.0, (steps - step) / max(decay * steps, 1))


def seeded(build: Callable[[], Network], seed: int, device: torch.device) -> Network:
    torch.manual_seed(seed)
    return for_device(build(), device)


def started(build: Callable[..., Network], settings: Mapping[str, Any], device: torch.device) -> Network:
    """A new network, or the one that the settings `start` from.

    That one keeps its batch statistics: those of a few crops from a few patients would undo what it has learnt.
    """
    if "start" not in settings:
        return seeded(lambda: build(**settings["network"]), settings["seed"], device)
    network = for_device(settings["start"], device)
    for part in network.modules():
        part.training = not isinstance(part, nn.BatchNorm3d)
    return network


def weighted(losses: Mapping[str, torch.Tensor], weights: Mapping[str, float]) -> torch.Tensor:
    return torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()


def adamw(network: nn.Module, settings: Mapping[str, Any]) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": settings["weight_decay"]},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, settings["rate"], betas=(0.9, 0.98), fused=True)


def descend(loss: torch.Tensor, *optimisers: torch.optim.Optimizer, clip: bool = True) -> None:
    for optimiser in optimisers:
        optimiser.zero_grad()
    loss.backward()
    if clip:
        weights = [p for each in optimisers for group in each.param_groups for p in group["params"]]
        nn.utils.clip_grad_norm_(weights, 2.0)
    for optimiser in optimisers:
        optimiser.step()


def run(step: Step, parts: Mapping[str, Any], settings: Mapping[str, Any], checkpoint: Path) -> None:
    """Train for the settings' `steps`, carrying the networks and optimisers in `parts` on from any `checkpoint`."""
    steps, seed, rank = settings["steps"], settings["seed"], processes.rank()
    start = _load(checkpoint, parts) if checkpoint.exists() else 0
    optimisers = [part for part in parts.values() if isinstance(part, torch.optim.Optimizer)]
    with closing(Journal(checkpoint, start, steps)) as journal:
        for index in range(start, steps):
            factor = rate_factor(index, steps, settings.get("decay", 0.4), settings.get("warm_up", 60))
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = optimiser.defaults["lr"] * factor
            seeds = np.random.SeedSequence([seed, index, rank])
            torch.manual_seed(int(seeds.generate_state(1)[0]))  # for dropout
            journal.note(step(np.random.default_rng(seeds), index / steps))
            if (index + 1) % settings.get("checkpoint_steps", 100) == 0 or index + 1 == steps:
                journal.write(index + 1, factor)
                if rank == 0:
                    _save(checkpoint, parts, index + 1)
    if processes.count() > 1:  # all go on with the first process's batch statistics, as they would after a kill
        processes.wait_for_all()
        _load(checkpoint, parts)


def _load(checkpoint: Path, parts: Mapping[str, Any]) -> int:
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    except (RuntimeError, KeyError, ValueError, EOFError, OSError, UnpicklingError) as error:
        raise Refusal(f"The checkpoint {checkpoint} is damaged or is another network's; delete it.") from error
    return saved["step"]


def _save(checkpoint: Path, parts: Mapping[str, Any], step: int) -> None:
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = checkpoint.with_suffix(".partial")
    torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, partial)
    partial.replace(checkpoint)
