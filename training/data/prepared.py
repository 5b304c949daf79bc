"""The prepared data set: heads, labyrinths and the geometry that ties them together."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cochlearct.anatomy.shape import Cochlea
from cochlearct.resampling import tensor
from cochlearct.volume import Grid, Volume
from training.data import store
from training.data.heads import Head, load_heads, prepare_heads
from training.data.hosts import find_pose
from training.data.registration import Deformation
from training.data.scalae import mean_cochlea
from training.data.specimens import MeanLabyrinth, Specimen, group_mean, make_specimen, read_specimens, register

_log = logging.getLogger(__name__)

VALIDATION = ("nasalseg-014", "nasalseg-035", "nasalseg-076", "nasalseg-095", "nasalseg-124", "f09", "t03")
"""Subjects of `train/` that nothing is trained on; settings are chosen on them."""
SPLITS = ("train", "validation", "check")


@dataclass(frozen=True, eq=False)
class Labyrinth:
    specimen: Specimen
    from_mean: Deformation
    cochlea: Cochlea
    """The mean cochlea carried into this specimen's mask: our true geometry, model-labelled."""


@dataclass(frozen=True, eq=False)
class Host:
    """An ear of a head, and the map from the cochlear frame into it."""

    head: Head
    side: str
    pose: np.ndarray


def prepare(data: Path, target: Path) -> None:
    """Turn the `train/` and `check/` folders of `data` into arrays. The group mean sees training subjects only."""
    specimens = {folder: read_specimens(data / folder / "labyrinths") for folder in ("train", "check")}
    _log.info("Averaging the labyrinths")
    mean = group_mean([specimen for specimen in specimens["train"] if specimen.name not in VALIDATION])
    cochlea = mean_cochlea(mean)
    for folder, group in specimens.items():
        _log.info("Preparing %s", folder)
        for specimen in group:
            _save_specimen(target / folder / "labyrinths" / f"{specimen.name}.npz", specimen, register(specimen, mean))
        prepare_heads(data / folder, target / folder / "heads")
        heads = load_heads(target / folder / "heads")
        poses = {f"{h.name} {side}": find_pose(h, side, mean, cochlea.centre) for h in heads for side in h.ears}
        store.save(target / folder / "poses.npz", poses)
    arrays = {"wet": mean.wet.short().numpy(), "distance": mean.distance.half().numpy(), "points": mean.points}
    store.save(target / "mean.npz", arrays | {"vertices": cochlea.vertices})


def _save_specimen(path: Path, specimen: Specimen, from_mean: Deformation) -> None:
    scan = Volume((specimen.dry / 16).round().short().numpy() * 16, specimen.grid.affine)
    labels = {"mask": specimen.mask, "points": specimen.points, "pose": specimen.pose}
    shift = Volume(from_mean.shift.numpy(), from_mean.controls.affine)
    store.save(path, {"scan": scan, **labels, "matrix": from_mean.matrix, "shift": shift})


class Prepared:
    """One of `SPLITS`, loaded on use."""

    def __init__(self, root: Path, split: str) -> None:
        self.root, self.split = root, split
        self._folder = root / ("check" if split == "check" else "train")

    def _holds(self, subject: str) -> bool:
        return (subject in VALIDATION) == (self.split == "validation")

    @cached_property
    def mean(self) -> MeanLabyrinth:
        item = store.load(self.root / "mean.npz")
        return MeanLabyrinth(tensor(item["wet"]), tensor(item["distance"]), item["points"])

    @cached_property
    def cochlea(self) -> Cochlea:
        """The mean cochlea, in the cochlear frame."""
        return Cochlea(store.load(self.root / "mean.npz")["vertices"])

    @cached_property
    def heads(self) -> list[Head]:
        return [head for head in load_heads(self._folder / "heads") if self._holds(head.subject)]

    @cached_property
    def hosts(self) -> list[Host]:
        poses = store.load(self._folder / "poses.npz")
        return [Host(head, side, poses[f"{head.name} {side}"]) for head in self.heads for side in head.ears]

    @cached_property
    def labyrinths(self) -> list[Labyrinth]:
        return [self._labyrinth(p) for p in sorted((self._folder / "labyrinths").glob("*.npz")) if self._holds(p.stem)]

    def _labyrinth(self, path: Path) -> Labyrinth:
        item = store.load(path)
        specimen = make_specimen(path.stem, item["scan"], item["mask"], item["points"], item["pose"])
        shift = item["shift"]
        from_mean = Deformation(item["matrix"], Grid(shift.array.shape[1:], shift.affine), tensor(shift.array))
        return Labyrinth(specimen, from_mean, Cochlea(from_mean(tensor(self.cochlea.vertices)).numpy().astype(float)))
