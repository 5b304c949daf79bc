"""Train the cGANs of Wang et al. 2019, and keep the epoch with the best median validation MSSIM."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from cochlearct.networks.devices import mixed_precision
from cochlearct.resampling import tensor
from cochlearct.restoring.paper_generator import PaperGenerator, extent, initialise
from cochlearct.restoring.pipeline import synthesise
from cochlearct.similarity import Mssim, mssim
from cochlearct.volume import Volume
from training import loop, processes
from training.journal import side_by_side
from training.papers.patches import Patches
from training.papers.schedule import in_steps
from training.randomness import Rng
from training.restorer import losses
from training.restorer.pool import Pair


def patch_gan(*, width: int = 64, dimensions: int = 3) -> nn.Module:
    """pix2pix's discriminator: from a Post-CT and a candidate, a logit for each 70-voxel patch."""
    four, one, layers = extent(4, dimensions, 1), extent(1, dimensions, 0), []
    for level, stride in enumerate((2, 2, 2, 1)):
        inputs, outputs = (width << level) // 2 if level else 2, width << level
        layers += [
            nn.Conv3d(inputs, outputs, four, extent(stride, dimensions, 1), one, bias=not level),
            nn.BatchNorm3d(outputs) if level else nn.Identity(),
            nn.LeakyReLU(0.2),
        ]
    critic = nn.Sequential(*layers, nn.Conv3d(8 * width, 1, four, 1, one))
    initialise(critic)
    return critic


def restored(generator: Any, pair: Pair) -> Volume:
    with torch.no_grad():
        post = tensor(pair.post.array, next(generator.parameters()).device)
        return Volume(synthesise(generator, post), pair.post.affine, synthetic=True)


def similarity(pair: Pair, candidate: Volume) -> Mssim:
    return mssim(pair.pre, candidate, pair.cochlea.centre)


class BestEpoch:
    """The weights with the highest score so far. It is saved with the checkpoint."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {}

    def offer(self, network: nn.Module, epoch: int, score: float) -> None:
        if score > self.state.get("score", -np.inf):
            self.state = {"weights": deepcopy(network.state_dict()), "epoch": epoch, "score": score}

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state = state


def train_cgan(
    settings: Mapping[str, Any],
    draw: Callable[[Rng], Pair],
    validation: list[Pair],
    checkpoint: Path,
    device: torch.device,
) -> tuple[PaperGenerator, dict[str, float]]:
    """The generator, and the epoch and score that it was chosen by. With no `validation`, it is the last epoch's."""
    settings = in_steps(settings)
    generator = loop.started(PaperGenerator, settings, device)
    critic = loop.seeded(
        lambda: patch_gan(**settings["discriminator"], dimensions=generator.dimensions), settings["seed"] + 1, device
    )
    optimiser, critic_optimiser = (
        torch.optim.Adam(network.parameters(), settings["rate"], (settings["momentum"], 0.999), fused=True)
        for network in (generator, critic)
    )
    shared, shared_critic = loop.parallel(generator), loop.parallel(critic)
    patches, best = Patches(generator, settings), BestEpoch()

    def judge(network: nn.Module, post: torch.Tensor, candidate: torch.Tensor) -> torch.Tensor:
        with mixed_precision(device, training=True):
            return network(torch.cat([post, candidate], 1).contiguous(memory_format=torch.channels_last_3d)).float()

    def step(rng: Rng, done: float) -> dict[str, torch.Tensor]:
        batch = torch.stack([patches.draw(rng, draw(rng)) for _ in range(settings["batch"])])
        post, pre, weights = batch.to(device).split(1, 1)
        with mixed_precision(device, training=True):
            fake = shared(post)
        critic.requires_grad_(True)
        critic_loss = losses.critic_loss(judge(shared_critic, post, pre), judge(shared_critic, post, fake.detach()))
        loop.descend(critic_loss, critic_optimiser, clip=False)
        critic.requires_grad_(False)
        fooling = losses.adversarial(judge(critic, post, fake), real=True)
        l1 = losses.weighted_l1(pre, fake, weights, unit=1)
        loop.descend(fooling + settings["alpha"] * l1, optimiser, clip=False)
        picture = side_by_side(post[0, 0], fake[0, 0], pre[0, 0], low=-1, high=1)
        report = {"l1": l1, "adversarial": fooling, "critic": critic_loss, "Post-CT, synthetic, Pre-CT": picture}

        epoch, part = divmod(round(done * settings["steps"]) + 1, settings["epoch_steps"])
        due = part == 0 and (epoch % settings["validation_epochs"] == 0 or epoch == settings["epochs"])
        if due and validation and processes.rank() == 0:
            trial = deepcopy(generator).eval()
            score = float(np.median([similarity(pair, restored(trial, pair)).box for pair in validation]))
            best.offer(trial, epoch, score)
            report["validation_mssim"] = torch.tensor(score)
        return report

    parts = {"network": generator, "critic": critic, "optimiser": optimiser, "critic_optimiser": critic_optimiser}
    loop.run(step, parts | {"best": best}, settings, checkpoint)
    if not best.state:
        return generator.eval(), {}
    generator.load_state_dict(best.state["weights"])
    scores = {"pairs": len(validation), "epoch": best.state["epoch"], "median_mssim_box": round(best.state["score"], 3)}
    return generator.eval(), scores
