"""Train one HeadLocNet pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from cochlearct.intensity import AIR_HU
from cochlearct.locating.network import HeadLocNet
from cochlearct.networks.devices import mixed_precision
from training import loop
from training.journal import side_by_side
from training.locator.loss import locator_loss
from training.locator.survey import Sample
from training.mixing import Mix
from training.randomness import Rng


def train_pass(
    settings: Mapping[str, Any],
    batches: Mix[Callable[[Rng, int], list[Sample]]],
    checkpoint: Path,
    device: torch.device,
) -> HeadLocNet:
    network = loop.started(HeadLocNet, settings, device)
    optimiser, shared = loop.adamw(network, settings), loop.parallel(network)

    def step(rng: Rng, _done: float) -> dict[str, torch.Tensor]:
        batch = batches.pick(rng)(rng, settings["batch"])
        hu, landmarks, present = (torch.stack(part).to(device) for part in zip(*batch))
        with mixed_precision(device, training=True):
            maps = shared(hu)
        losses = locator_loss(maps, landmarks, present, settings["sigma_mm"])
        loop.descend(loop.weighted(losses, settings["loss_weights"]), optimiser)
        heat = maps.heat[0].detach().sigmoid().amax((0, 3, 4))
        return losses | {"input": side_by_side(hu[0], low=AIR_HU, high=2000), "heat maps": heat}

    parts = {"network": network, "optimiser": optimiser}
    loop.run(step, parts, settings, checkpoint)
    return network.eval()
