"""Simulated pairs, computed ahead because simulating one takes longer than learning from it."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from cochlearct.anatomy.shape import Cochlea
from cochlearct.restoring.patch import SPACING_MM, cut_patch, patch_grid
from cochlearct.volume import Volume
from training import processes
from training.data import store
from training.data.prepared import Prepared
from training.randomness import chance
from training.simulation.cases import simulate
from training.simulation.ears import MALFORMATIONS

_log = logging.getLogger(__name__)
SIZE = 56
_CENTRED_MM = 4.0


@dataclass(frozen=True, eq=False)
class Pair:
    """A Post-CT and its Pre-CT as the networks see them, with the true geometry."""

    post: Volume
    pre: Volume
    cochlea: Cochlea
    contacts: np.ndarray
    """Tip first; empty for an ear with no implant, and one row of NaN for a real one, whose contacts are unknown."""
    seated: bool
    scanner: str


def fill_pool(
    data: Prepared, folder: Path, *, count: int, seed: int, device: torch.device, size: int | None = None
) -> None:
    """Simulate the pairs that `folder` still lacks. Each depends on the seed and its own number alone.

    Pairs of a given `size` are like the paper's: all implanted, with the cochlea in the middle.
    """
    for number in range(processes.rank(), count, processes.count()):
        path = folder / f"{number:05}.npz"
        if path.exists():
            continue
        rng = np.random.default_rng([seed, number])
        if size:
            case = simulate(rng, data, size_mm=(size + 4) * SPACING_MM, device=device)
        else:
            case = simulate(
                rng,
                data,
                size_mm=24.0,
                off_centre_mm=rng.uniform(4, 13) if chance(rng, 0.2) else rng.uniform(0, 3),
                implanted=number % 5 != 4,
                malformation=str(rng.choice(MALFORMATIONS)) if chance(rng, 0.12) else None,
                device=device,
            )
        grid = patch_grid(case.post.grid, case.post.grid.centre, size or SIZE)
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
    processes.wait_for_all()


def load_pool(folder: Path, count: int) -> list[Pair]:
    return [load_pair(folder / f"{number:05}.npz") for number in range(count)]


def load_pair(path: Path) -> Pair:
    item = store.load(path)
    cochlea = Cochlea(item["vertices"])
    return Pair(item["post"], item["pre"], cochlea, item["contacts"], bool(item["seated"]), str(item["scanner"]))


def centred_implants(pairs: list[Pair]) -> list[Pair]:
    """The pairs that are like the paper's."""
    return [p for p in pairs if len(p.contacts) and np.abs(p.cochlea.centre - p.post.grid.centre).max() < _CENTRED_MM]
