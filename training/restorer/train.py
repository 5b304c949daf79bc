"""Train the generator against its discriminator, and the implant detector."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as F

from cochlearct.intensity import AIR_HU
from cochlearct.networks.devices import mixed_precision
from cochlearct.restoring.networks import Detector, Generator, implant_logit
from cochlearct.restoring.patch import SPACING_MM
from training import loop
from training.journal import side_by_side
from training.mixing import Mix
from training.muon import Muon
from training.randomness import Rng, chance
from training.restorer import losses, pool
from training.restorer.pool import Pair
from training.restorer.samples import batch

_DUCT_MM = 2.2
_ON_ARRAY_MM, _OFF_ARRAY_MM = 1.3, 2.4


def train_generator(
    settings: Mapping[str, Any], pairs: Mix[list[Pair]], checkpoint: Path, device: torch.device
) -> Generator:
    """First learn to clean the whole patch; then, against the discriminator, to rebuild the duct under the metal."""
    generator = loop.started(Generator, settings, device)
    # A few ears without an implant teach the generator to leave clean anatomy alone.
    pairs = pairs.map(lambda each: [pair for number, pair in enumerate(each) if len(pair.contacts) or number % 3 == 0])
    _train_phase(generator, settings, pairs, checkpoint, device)
    # Batch statistics of a few crops are noise in an image's grey values, so they are frozen from here on.
    generator.eval()
    if "refinement" in settings:
        _train_phase(
            generator, {**settings, **settings["refinement"]}, pairs, checkpoint.with_stem("refinement"), device
        )
    return generator


def _optimisers(generator: Generator, settings: Mapping[str, Any]) -> dict[str, torch.optim.Optimizer]:
    if "muon_rate" not in settings:
        return {"optimiser": loop.adamw(generator, settings)}
    kernels = {kernel for kernel in generator.unet.parameters() if kernel.ndim > 1}
    return {
        "optimiser": torch.optim.Adam([p for p in generator.parameters() if p not in kernels], settings["rate"]),
        "muon": Muon([p for p in generator.parameters() if p in kernels], settings["muon_rate"]),
    }


def _train_phase(
    generator: Generator, settings: Mapping[str, Any], pairs: Mix[list[Pair]], checkpoint: Path, device: torch.device
) -> None:
    critic = loop.seeded(lambda: losses.PatchGan(**settings["discriminator"]), settings["seed"], device)
    critic_optimiser = torch.optim.Adam(critic.parameters(), settings["discriminator_rate"], betas=(0.5, 0.999))
    optimisers, box = _optimisers(generator, settings), settings["box_voxels"]
    shared, shared_critic = loop.parallel(generator), loop.parallel(critic)

    def step(rng: Rng, done: float) -> dict[str, torch.Tensor]:
        size, count = settings["crops"][rng.integers(len(settings["crops"]))]
        repainted = settings["repainted"] * (done >= settings["repainted_from"])
        crops = batch(
            rng, pairs.pick(rng), count, device, size=size, spread=settings["spread_voxels"], repainted=repainted
        )
        with mixed_precision(device, training=True, cpu_too=True):
            fake = shared(crops.post)
        weights = losses.box_weights(crops.from_cochlea_mm < box * SPACING_MM / 2, box**3, pool.SIZE**3)
        weights = weights + settings["duct_weight"] * ((_DUCT_MM - crops.from_duct_mm) / 0.8).clamp(0, 1)
        terms = {
            "l1": losses.weighted_l1(crops.pre, fake, weights),
            "ssim": losses.weighted_dissimilarity(crops.pre, fake, weights),
        }
        report = {
            "Post-CT, synthetic, Pre-CT": side_by_side(crops.post[0], fake[0], crops.pre[0], low=AIR_HU, high=3000)
        }
        if done >= settings["adversarial_from"]:
            post, pre, fake = (images[: max(1, count // 3)] for images in (crops.post, crops.pre, fake))
            on_real, on_fake = shared_critic(torch.cat([post, post]), torch.cat([pre, fake.detach()])).chunk(2)
            report["critic"] = losses.critic_loss(on_real, on_fake)
            loop.descend(report["critic"], critic_optimiser)
            terms["adversarial"] = losses.adversarial(critic(post, fake), real=True)
        loop.descend(loop.weighted(terms, settings["loss_weights"]), *optimisers.values())
        return terms | report

    parts = {"network": generator, "critic": critic, "critic_optimiser": critic_optimiser, **optimisers}
    loop.run(step, parts, settings, checkpoint)


def _without_metal(rng: Rng, pre: torch.Tensor) -> torch.Tensor:
    """What is most easily taken for an array: bone dense enough to saturate, or a dried specimen's bright walls."""
    if chance(rng, 0.45):
        pre = (pre - 1030 * (1 - pre / 2200).clamp(0, 1)).clamp(min=AIR_HU).permute(rng.permutation(3).tolist())
        pre = pre.flip([axis for axis in range(3) if chance(rng, 0.5)])
    return (pre * (1 + rng.uniform(0, 0.9) * (pre > 0))).clamp(max=rng.uniform(2800, 4500))


def train_detector(
    settings: Mapping[str, Any], pairs: Mix[list[Pair]], checkpoint: Path, device: torch.device
) -> Detector:
    detector = loop.started(Detector, settings, device)
    optimiser, shared = loop.adamw(detector, settings), loop.parallel(detector)
    pairs = pairs.map(lambda each: [pair for pair in each for _ in range(1 if len(pair.contacts) else 3)])

    def step(rng: Rng, _done: float) -> dict[str, torch.Tensor]:
        post, pre, *_, from_array_mm = batch(
            rng,
            pairs.pick(rng),
            settings["batch"],
            device,
            size=settings["crop"],
            spread=4,
            repainted=settings["repainted"],
        )
        if chance(rng, 0.7):
            post[0], from_array_mm[0] = _without_metal(rng, pre[0]), 1e3
        with mixed_precision(device, training=True):
            cells = shared(post)
        on, off = from_array_mm < _ON_ARRAY_MM, from_array_mm > _OFF_ARRAY_MM
        by_cell = F.binary_cross_entropy_with_logits(cells, on.float(), reduction="none")
        length = (on | from_array_mm.isnan()).flatten(1).sum(1)  # a real array is there, but no cell is known
        by_ear = F.binary_cross_entropy_with_logits(implant_logit(cells), (length > 0).float(), reduction="none")
        terms = {
            "cells": (by_cell * (on | off)).sum() / len(post) / 30,
            "ear": (by_ear * ((length == 0) | (length > 8))).mean(),
        }
        loop.descend(loop.weighted(terms, settings["loss_weights"]), optimiser)
        return terms

    parts = {"network": detector, "optimiser": optimiser}
    loop.run(step, parts, settings, checkpoint)
    return detector.eval()
