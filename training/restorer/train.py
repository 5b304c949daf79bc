"""Train the generator against its discriminator, and the implant detector."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as F

from cochlearct.networks.devices import mixed_precision
from cochlearct.restoring.networks import Detector, Generator, implant_logit
from cochlearct.restoring.patch import SPACING_MM
from training import loop
from training.randomness import Rng, chance
from training.restorer import losses, pool
from training.restorer.pool import Pair
from training.restorer.samples import batch

_ON_ARRAY_MM, _OFF_ARRAY_MM = 1.3, 2.4


def train_generator(
    settings: Mapping[str, Any], pairs: list[Pair], checkpoint: Path, device: torch.device
) -> Generator:
    generator = loop.seeded(lambda: Generator(**settings["network"]), settings["seed"], device)
    critic = loop.seeded(lambda: losses.PatchGan(**settings["discriminator"]), settings["seed"], device)
    optimiser = loop.adamw(generator, settings)
    critic_optimiser = torch.optim.Adam(critic.parameters(), settings["discriminator_rate"], betas=(0.5, 0.999))
    # A few ears without an implant teach the generator to leave clean anatomy alone.
    pairs = [pair for number, pair in enumerate(pairs) if len(pair.contacts) or number % 3 == 0]
    box = settings["box_voxels"]

    def step(rng: Rng, done: float) -> dict[str, torch.Tensor]:
        size, count = settings["crops"][rng.integers(len(settings["crops"]))]
        post, pre, from_cochlea_mm, _ = batch(rng, pairs, size, count, device)
        with mixed_precision(device, training=True):
            fake = generator(post)
        weights = losses.box_weights(from_cochlea_mm < box * SPACING_MM / 2, box**3, pool.SIZE**3)
        terms = {
            "l1": losses.weighted_l1(pre, fake, weights),
            "ssim": losses.weighted_dissimilarity(pre, fake, weights),
        }
        report = {}
        if done >= settings["adversarial_from"]:
            judged = slice(max(1, count // 3))
            post, pre, fake = post[judged], pre[judged], fake[judged]
            on_real, on_fake = critic(torch.cat([post, post]), torch.cat([pre, fake.detach()])).chunk(2)
            report["critic"] = (losses.adversarial(on_real, real=True) + losses.adversarial(on_fake, real=False)) / 2
            loop.descend(critic_optimiser, report["critic"])
            terms["adversarial"] = losses.adversarial(critic(post, fake), real=True)
        loop.descend(optimiser, loop.weighted(terms, settings["loss_weights"]))
        return terms | report

    parts = {"network": generator, "optimiser": optimiser, "critic": critic, "critic_optimiser": critic_optimiser}
    loop.run(step, parts, steps=settings["steps"], seed=settings["seed"], checkpoint=checkpoint)
    return generator.eval()


def train_detector(settings: Mapping[str, Any], pairs: list[Pair], checkpoint: Path, device: torch.device) -> Detector:
    detector = loop.seeded(lambda: Detector(**settings["network"]), settings["seed"], device)
    optimiser = loop.adamw(detector, settings)
    pairs = [pair for pair in pairs for _ in range(1 if len(pair.contacts) else 3)]

    def step(rng: Rng, _done: float) -> dict[str, torch.Tensor]:
        post, pre, _, from_array_mm = batch(rng, pairs, settings["crop"], settings["batch"], device)
        if chance(rng, 0.5):  # the same ear without its array, and with bone that is dense enough to saturate
            post[0], from_array_mm[0] = (
                (pre[0] * (1 + rng.uniform(0, 0.9) * (pre[0] > 0))).clamp(max=rng.uniform(2800, 4500)),
                1e3,
            )
        with mixed_precision(device, training=True):
            cells = detector(post)
        on, off = from_array_mm < _ON_ARRAY_MM, from_array_mm > _OFF_ARRAY_MM
        by_cell = F.binary_cross_entropy_with_logits(cells, on.float(), reduction="none")
        length = on.flatten(1).sum(1)
        by_ear = F.binary_cross_entropy_with_logits(implant_logit(cells), (length > 0).float(), reduction="none")
        terms = {
            "cells": (by_cell * (on | off)).sum() / len(post) / 30,
            "ear": (by_ear * ((length == 0) | (length > 8))).mean(),
        }
        loop.descend(optimiser, loop.weighted(terms, settings["loss_weights"]))
        return terms

    parts = {"network": detector, "optimiser": optimiser}
    loop.run(step, parts, steps=settings["steps"], seed=settings["seed"], checkpoint=checkpoint)
    return detector.eval()
