"""Train one HeadLocNet pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from cochlearct.locating.network import HeadLocNet
from cochlearct.networks.devices import mixed_precision
from training import loop
from training.locator.loss import locator_loss
from training.locator.survey import Sample
from training.randomness import Rng


def train_pass(
    settings: Mapping[str, Any], batch: Callable[[Rng, int], list[Sample]], checkpoint: Path, device: torch.device
) -> HeadLocNet:
    network = loop.seeded(lambda: HeadLocNet(**settings["network"]), settings["seed"], device)
    optimiser = loop.adamw(network, settings)

    def step(rng: Rng, _done: float) -> dict[str, torch.Tensor]:
        hu, landmarks, present = (torch.stack(part).to(device) for part in zip(*batch(rng, settings["batch"])))
        with mixed_precision(device, training=True):
            maps = network(hu)
        losses = locator_loss(maps, landmarks, present, settings["sigma_mm"])
        loop.descend(loop.weighted(losses, settings["loss_weights"]), optimiser)
        return losses

    parts = {"network": network, "optimiser": optimiser}
    loop.run(step, parts, settings, checkpoint)
    return network.eval()
