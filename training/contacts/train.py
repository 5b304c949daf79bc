"""Train the tracer and the reader."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from cochlearct.electrodes.finding.networks import Cells, Reader, Reading, Tracer
from cochlearct.networks.devices import mixed_precision
from training import loop
from training.contacts import samples
from training.contacts.pool import Pool
from training.muon import Muon
from training.randomness import Rng

Terms = dict[str, torch.Tensor]


def _stacked(items: Sequence[tuple[torch.Tensor, ...]], device: torch.device) -> list[torch.Tensor]:
    return [torch.stack(part).to(device) for part in zip(*items)]


def _mean(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _cross_entropy(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Less the truth's own entropy, so that it can reach 0."""
    entropy = torch.special.entr(truth) + torch.special.entr(1 - truth)
    return F.binary_cross_entropy_with_logits(logits, truth, reduction="none") - entropy


def tracer_losses(cells: Cells, truth: samples.Crop) -> Terms:
    distance_mm = truth.offset_mm.norm(dim=-1)
    distances_mm = (distance_mm, truth.active_mm, truth.to_contact_mm.norm(dim=-1))
    on_line, on_active, on_contact = (((0.75 - each) / 0.35).clamp(0, 1) for each in distances_mm)
    counted = truth.seen & ~(truth.far_lead & (distance_mm < 1.2))
    # The tip is where a fold-over shows, and the lead need only be followed roughly.
    near = ((0.9 - distance_mm) / 0.4).clamp(0, 1) * counted * (0.3 + 0.7 * (truth.active_mm < 1) + 3 * truth.tip)
    per_crop = 100 * len(truth.hu)
    return {
        "line": (_cross_entropy(cells.line, on_line) * counted).sum() / per_crop,
        "active": (_cross_entropy(cells.active, on_active) * truth.seen).sum() / per_crop,
        "contact": (_cross_entropy(cells.contact, on_contact) * truth.seen).sum() / per_crop,
        "to_contact": _mean((cells.to_contact_mm - truth.to_contact_mm).norm(dim=-1), on_contact * truth.seen),
        "tip": _mean(_cross_entropy(cells.tip, truth.tip), near),
        "offset": _mean((cells.offset_mm - truth.offset_mm).norm(dim=-1), near),
        "heading": _mean((cells.heading - truth.heading).square().sum(-1).add(0.05).sqrt() - 0.05**0.5, near),
    }


def reader_losses(reading: Reading, truth: samples.Tube) -> Terms:
    implanted, error_mm = truth.contacts > 0, (reading.offset_mm - truth.offset_mm).norm(dim=-1)
    return {
        "contact": _mean(_cross_entropy(reading.contact, truth.contact.clamp(max=1)).sum(1), implanted) / 16,
        "ends": _mean(-(truth.first * reading.first + truth.last * reading.last).sum(1) / 2, implanted),
        "offset": _mean(error_mm, truth.active),
        "error": _mean(error_mm.detach() * (-reading.log_error_mm).exp() + reading.log_error_mm, truth.active),
        "count": F.nll_loss(reading.counts, truth.contacts),
        "growth": _mean((reading.log_growth - truth.log_growth).square(), implanted),
    }


def _train(network: nn.Module, losses: Callable[[Rng], Terms], settings: Mapping[str, Any], checkpoint: Path) -> None:
    hidden = {
        name: kernel
        for name, kernel in network.named_parameters()
        if kernel.ndim > 2 and not name.startswith("head") and "whole" not in name
    }
    rest = [each for name, each in network.named_parameters() if name not in hidden]
    optimisers = {
        "optimiser": torch.optim.Adam(rest, settings["rate"], betas=(0.9, 0.98), fused=True),
        "muon": Muon(hidden.values(), settings["muon_rate"]),
    }

    def step(rng: Rng, _done: float) -> Terms:
        terms = losses(rng)
        loop.descend(loop.weighted(terms, settings["loss_weights"]), *optimisers.values())
        return terms

    loop.run(step, {"network": network, **optimisers}, settings, checkpoint)
    network.eval()


def train_tracer(settings: Mapping[str, Any], pool: Pool, checkpoint: Path, device: torch.device) -> Tracer:
    tracer = loop.seeded(lambda: Tracer(**settings["network"]), settings["seed"], device)
    shared = loop.parallel(tracer)

    def losses(rng: Rng) -> Terms:
        *shape, count = settings["crops"][rng.integers(len(settings["crops"]))]
        crops = [samples.crop(rng, samples.draw(rng, pool), tuple(shape)) for _ in range(count)]
        truth = samples.Crop(*_stacked(crops, device))
        with mixed_precision(device, training=True, cpu_too=True):
            cells = shared(truth.hu)
        return tracer_losses(cells, truth)

    _train(tracer, losses, settings, checkpoint)
    return tracer


def train_reader(settings: Mapping[str, Any], pool: Pool, checkpoint: Path, device: torch.device) -> Reader:
    reader = loop.seeded(lambda: Reader(**settings["network"]), settings["seed"], device)
    shared = loop.parallel(reader)
    implants = samples.whole_arrays(pool)

    def losses(rng: Rng) -> Terms:
        tubes = [samples.straightened(rng, samples.draw(rng, implants)) for _ in range(settings["batch"])]
        truth = samples.Tube(*_stacked(tubes, device))
        return reader_losses(shared(truth.channels), truth)  # in float32: it is small, and its offsets are fine

    _train(reader, losses, settings, checkpoint)
    return reader
