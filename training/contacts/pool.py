"""Simulated implants on their scanners' own grids, with the true course of each array."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cochlearct.electrodes.finding import curves
from cochlearct.volume import Volume
from training.data import store
from training.data.prepared import Prepared
from training.randomness import Rng, chance, direction, log_uniform
from training.simulation import cases, ears, metal, oddities
from training.simulation.insertion import STEP_MM, insert
from training.simulation.physics import artifact
from training.simulation.scanners import EXTENDED_HU, random_scanner

_log = logging.getLogger(__name__)
PATH_STEP_MM = 2 * STEP_MM
_ENGINES = (artifact, oddities.paint, artifact, oddities.paint, artifact)  # an ear costs more than an implant in it
_INSIDE = {"full": 0.5, "fold_over": 0.33, "translocation": 0.12, "scala_vestibuli": 0.05}
_PARTLY_OUTSIDE = {"full": 0.1, "partial": 0.5, "vestibule": 0.2, "middle_ear": 0.2}


@dataclass(frozen=True, eq=False)
class Implant:
    scan: Volume
    """In HU, not yet clipped."""
    frame: np.ndarray
    """From the cochlear frame to the scan."""
    path: np.ndarray
    """Points `PATH_STEP_MM` apart, from the array's tip back along the lead."""
    offsets_mm: np.ndarray
    """From the tip to each contact; empty if the ear has no implant."""
    marker_mm: float
    """From the last contact to the marker contact, or 0."""
    wired: bool

    @cached_property
    def fold_mm(self) -> float:
        """From the tip to where the array turns back on itself, or 0 if it does not."""
        return (curves.hairpin_mm(self.path, PATH_STEP_MM) or 0.0) if len(self.offsets_mm) else 0.0


def _implants(rng: Rng, data: Prepared, device: torch.device, *, long_lead: bool) -> Iterator[dict[str, Any]]:
    """`long_lead` puts deep insertions in a wide field, lest any bright line far from the cochlea pass for an array."""
    wide, scanner = chance(rng, 0.3) or long_lead, random_scanner(rng)
    patient = cases.random_patient(
        rng,
        data,
        scanner,
        size_mm=26 if wide else 19,
        off_centre_mm=5.5 if wide else 2.5,
        malformation=str(rng.choice(ears.MALFORMATIONS)) if chance(rng, 0.06) else None,
    )
    outcomes = _PARTLY_OUTSIDE if wide and not long_lead else _INSIDE
    for engine in _ENGINES:
        ear, outcome = patient.ear, str(rng.choice(list(outcomes), p=list(outcomes.values())))
        insertion = insert(rng, ear, oddities.odd_design(rng), outcome)
        if chance(rng, 0.15):  # the array need not lie where the image shows a duct
            insertion = replace(insertion, path=insertion.path + rng.uniform(0, 1) * direction(rng))
        # Only the grid is fixed for an ear: the rest of the scanner is drawn again.
        scan = replace(random_scanner(rng, scanner.kind), pixel_mm=scanner.pixel_mm, slice_mm=scanner.slice_mm)
        motion_mm = log_uniform(rng, 0.25, 0.65) if chance(rng, 0.07) else scan.motion_mm
        scan = replace(scan, ceiling_hu=EXTENDED_HU, motion_mm=motion_mm)
        implanted, wiring = chance(rng, 0.93), oddities.odd_wiring(rng)
        metals = [metal.prosthesis(rng, ear.cochlea)] if chance(rng, 0.06) or not implanted else []
        if implanted:
            weight = cases.heaviness(rng, scan) * (log_uniform(rng, 0.5, 3) if chance(rng, 0.3) else 1)
            metals.append(oddities.uneven(rng, metal.electrode(rng, insertion, ear.cochlea, weight, wiring)))
        if engine is artifact and chance(rng, 0.15):
            metals += metal.receiver(rng, *patient.seat, insertion.path[-1])
        if chance(rng, 0.6):
            ear = ears.drill(rng, ear, insertion.entry)
        design = insertion.design
        yield {
            "scan": cases.acquire(rng, ear, metals, scan, device, engine)[0],
            "frame": ear.cochlea.frame,
            "path": insertion.path[: round(60 / STEP_MM) : 2].astype(np.float32),
            "offsets_mm": design.offsets_mm() if implanted else np.zeros(0),
            "marker_mm": design.marker_mm or 0.0,
            "wired": wiring > 0,
        }


class Pool:
    """Implants in a folder, read as they are needed. Each ear depends on the seed and its own number alone."""

    def __init__(self, folder: Path, *, ears: int, seed: int) -> None:
        self.folder, self.ears, self.seed = folder, ears, seed

    def __len__(self) -> int:
        return self.ears * len(_ENGINES)

    def __getitem__(self, number: int) -> Implant:
        return Implant(**store.load(self._path(number)))

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:05}.npz"

    def fill(self, data: Prepared, device: torch.device, first: int = 0, stride: int = 1) -> None:
        """Simulate what the folder still lacks. Processes can share the work by `first` and `stride`."""
        for ear in range(first, self.ears, stride):
            if self._path((ear + 1) * len(_ENGINES) - 1).exists():
                continue
            implants = _implants(np.random.default_rng([self.seed, ear]), data, device, long_lead=ear % 9 == 8)
            for number, items in enumerate(implants):
                store.save(self._path(ear * len(_ENGINES) + number), items, compress=False)
            if (ear + 1) % 100 == 0:
                _log.info("Simulated %d/%d ears", ear + 1, self.ears)
