"""Simulated pairs, computed ahead because simulating one takes longer than learning from it."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from cochlearct.anatomy.shape import Cochlea
from cochlearct.restoring.patch import cut_patch, patch_grid
from cochlearct.volume import Volume
from training.data import store
from training.data.prepared import Prepared
from training.randomness import chance
from training.simulation.cases import simulate
from training.simulation.ears import MALFORMATIONS

_log = logging.getLogger(__name__)
SIZE = 56


@dataclass(frozen=True, eq=False)
class Pair:
    """A Post-CT and its Pre-CT as the networks see them, with the true geometry."""

    post: Volume
    pre: Volume
    cochlea: Cochlea
    contacts: np.ndarray
    """Tip first; empty for an ear with no implant."""
    seated: bool


def fill_pool(data: Prepared, folder: Path, *, count: int, seed: int, device: torch.device) -> None:
    """Simulate the pairs that `folder` still lacks. Each depends on the seed and its own number alone."""
    for number in range(count):
        path = folder / f"{number:05}.npz"
        if path.exists():
            continue
        rng = np.random.default_rng([seed, number])
        case = simulate(
            rng,
            data,
            size_mm=24.0,
            off_centre_mm=rng.uniform(4, 13) if chance(rng, 0.2) else rng.uniform(0, 3),
            implanted=number % 5 != 4,
            malformation=str(rng.choice(MALFORMATIONS)) if chance(rng, 0.12) else None,
            device=device,
        )
        grid = patch_grid(case.post.grid, case.post.grid.centre, SIZE)
        post, pre = (Volume(cut_patch(scan, grid).short().numpy(), grid.affine) for scan in (case.post, case.pre))
        insertion = case.insertion
        truth = {
            "vertices": case.cochlea.vertices.astype(np.float32),
            "seated": case.seated,
            "contacts": insertion.contacts if insertion else np.zeros((0, 3)),
            "array": insertion.design.name if insertion else "",
            "outcome": insertion.outcome if insertion else "",
            "malformation": case.malformation or "",
            "scanner": case.scanner.kind,
        }
        store.save(path, {"post": post, "pre": pre, **truth}, compress=False)
        if (number + 1) % 100 == 0:
            _log.info("Simulated %d/%d", number + 1, count)


def load_pool(folder: Path, count: int) -> list[Pair]:
    items = (store.load(folder / f"{number:05}.npz") for number in range(count))
    return [Pair(i["post"], i["pre"], Cochlea(i["vertices"]), i["contacts"], bool(i["seated"])) for i in items]
