"""Train HeadLocNet-1, -M and -MC, and the slice-wise classifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from cochlearct.errors import Refusal
from cochlearct.geometry import transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA, CONTENTS, LANDMARKS
from cochlearct.locating.paper_method import pair_distance, window
from cochlearct.locating.paper_networks import PaperHeadLocNet, SliceClassifier
from cochlearct.networks.devices import mixed_precision
from cochlearct.volume import Grid
from training import loop
from training.journal import side_by_side
from training.papers.heat_maps import regression_loss, targets
from training.papers.schedule import in_steps
from training.papers.volumes import HeadVolumes, Labelled
from training.randomness import Rng

Source = Callable[[Rng], HeadVolumes]
Losses = Callable[[Any, list[Labelled], Grid], dict[str, torch.Tensor]]
_PAIRS = 650  # a quarter of the paper's training volumes hold both ears
_ON_EAR_MM, _OFF_EAR_MM = 5.0, 10.0


def fit_pair_model(offsets_mm: np.ndarray) -> dict[str, Any]:
    """The mean and covariance of the vector between the two ears, and the largest distance of a training pair."""
    model = {"mean": offsets_mm.mean(0).tolist(), "covariance": np.cov(offsets_mm.T).tolist()}
    return model | {"limit": float(pair_distance(model, offsets_mm, np.zeros(3)).max())}


def training_pairs(rng: Rng, source: Source, landmark: str) -> np.ndarray:
    """Left minus right in augmented volumes, each on the voxel that the network would give."""
    offsets_mm = []
    for _ in range(_PAIRS):
        volumes = source(rng)
        head, _grid, to_head, present = volumes.choose(rng, CONTENTS.index("both"))
        points = transform(np.linalg.inv(to_head), head.landmarks[:, LANDMARKS.index(landmark)])
        if present.all() and np.isfinite(points).all():
            offset = np.subtract(*np.rint(points / volumes.spacing_mm)) * volumes.spacing_mm
            offsets_mm += [offset, offset * (1, -1, -1)] if volumes.mirror else [offset]
    if len(offsets_mm) < 20:
        raise Refusal("The shape constraint needs scans with both ears marked; add some, or set it to false.")
    return np.array(offsets_mm)


def slice_labels(labelled: Labelled, grid: Grid) -> torch.Tensor:
    """Each slice's class, or -100 (left out) for a slice at the rim of an ear."""
    height = grid.index(labelled.landmarks[:, COCHLEA])[:, 2]
    away_mm = np.abs(np.arange(grid.shape[0])[:, None] - height) * grid.spacing_mm[2]
    rim = ((away_mm > _ON_EAR_MM) & (away_mm < _OFF_EAR_MM)).any(1)
    return torch.from_numpy(np.where(rim, -100, (away_mm <= _ON_EAR_MM) @ (1, 2)))


def train_heat_maps(settings: Mapping[str, Any], source: Source, checkpoint: Path, device: torch.device) -> nn.Module:
    network = loop.started(PaperHeadLocNet, settings, device)
    chosen, sigma = [LANDMARKS.index(name) for name in network.landmarks], settings["sigma_voxels"]

    def losses(output: Any, batch: list[Labelled], grid: Grid) -> dict[str, torch.Tensor]:
        heat, logits = output
        truth = torch.stack([targets(each.landmarks[:, chosen], grid, sigma) for each in batch]).to(device)
        # An ear with an unlabelled landmark leaves both sides' maps of it unknown.
        unknown = np.array([np.isnan(each.landmarks[each.present][:, chosen, 0]).any(0) for each in batch])
        known = torch.from_numpy(~unknown)[:, None].expand(-1, 2, -1).to(device)
        terms = {"heat": regression_loss(truth, heat, known, sigma, settings.get("delta"))}
        if logits is not None:
            contents = torch.tensor([each.content for each in batch], device=device)
            terms["content"] = settings.get("content_weight", 1) * F.cross_entropy(logits, contents)
        from_above = (maps[0].detach().amax((0, 1, 2))[None] for maps in (truth, heat))
        return terms | {"target, predicted": side_by_side(*from_above, low=0, high=1)}

    return _train(network, losses, settings, source, checkpoint)


def train_slices(settings: Mapping[str, Any], source: Source, checkpoint: Path, device: torch.device) -> nn.Module:
    def losses(logits: Any, batch: list[Labelled], grid: Grid) -> dict[str, torch.Tensor]:
        labels = torch.cat([slice_labels(each, grid) for each in batch]).to(device)
        # Few slices hold an ear, so those that do weigh as much in all as those that do not.
        ear_weight = grid.shape[0] * grid.spacing_mm[2] / (2 * _ON_EAR_MM)
        weights = logits.new_tensor([1, *[ear_weight] * 3])
        return {"content": F.cross_entropy(logits.flatten(0, 1), labels, weights)}

    return _train(loop.started(SliceClassifier, settings, device), losses, settings, source, checkpoint)


def _train(
    network: PaperHeadLocNet | SliceClassifier,
    losses: Losses,
    settings: Mapping[str, Any],
    source: Source,
    checkpoint: Path,
) -> nn.Module:
    device, shared = next(network.parameters()).device, loop.parallel(network)
    optimiser: torch.optim.Optimizer
    if settings["optimiser"] == "sgd":
        optimiser = torch.optim.SGD(network.parameters(), settings["rate"], settings["momentum"])
    else:
        optimiser = torch.optim.Adam(network.parameters(), settings["rate"], (settings["momentum"], 0.99), fused=True)

    def step(rng: Rng, _done: float) -> dict[str, torch.Tensor]:
        batch = [source(rng).draw(rng) for _ in range(settings["batch"])]
        images, grids = zip(*(window(each.scan, GreyScale(), network.spacing_mm, network.size) for each in batch))
        with mixed_precision(device, training=True):
            output = shared(torch.stack(images)[:, None].to(device))
        report = losses(output, batch, grids[0])  # every volume lies about the origin, so they share one grid
        loop.descend(torch.stack([term for term in report.values() if term.ndim == 0]).sum(), optimiser, clip=False)
        return report | {"input": side_by_side(images[0], low=-1, high=1)}

    loop.run(step, {"network": network, "optimiser": optimiser}, in_steps(settings), checkpoint)
    return network.eval()
