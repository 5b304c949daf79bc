"""A clinic's prepared scans, as training and evaluation read them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cochlearct.anatomy.segmenting import starting_pose
from cochlearct.errors import Refusal
from cochlearct.landmarks import COCHLEA, SIDES
from training.data.heads import Head, load_head
from training.data.prepared import Host
from training.own.labels import to_atlas
from training.restorer.pool import Pair, load_pair

INDEX, ARRAYS, CHECK, SET_ASIDE = "index.json", "arrays", "check", "set-aside"


def picture_name(row: int | str, side: str, key: str) -> str:
    return f"row-{row}-{side}-{key}.png"


def usual_pose(side: str, landmarks: np.ndarray) -> np.ndarray:
    """From the cochlear frame to an ear with these landmarks."""
    return starting_pose(side, landmarks[COCHLEA], to_atlas(side, landmarks)[0])


@dataclass(frozen=True)
class Cohort:
    """One split of the folder that `own.preparing.prepare_cases` wrote, loaded on use."""

    folder: Path
    split: str

    def files(self, kind: str) -> list[Path]:
        """The `heads` or `pairs` in use. A pair is in use for as long as its picture is in `check/`."""
        if not (self.folder / INDEX).exists():
            raise Refusal("The working folder has none of your own scans; run `prepare` with a case list first.")
        index = json.loads((self.folder / INDEX).read_text())
        keys = sorted(case["key"] for case in index["cases"] if index["splits"][case["subject"]] == self.split)
        names = [f"{key}-head" for key in keys]
        if kind == "pairs":
            pictures = (path.stem.split("-") for path in (self.folder / CHECK).glob(picture_name("*", "*", "*")))
            names = sorted({f"{key}-{side}" for *_, side, key in pictures if key in keys})
        return [path for name in names if (path := self.folder / ARRAYS / f"{name}.npz").exists()]

    def _needed(self, kind: str, what: str) -> list[Path]:
        if not (files := self.files(kind)):
            raise Refusal(f"The {self.split} split of your scans has no {what}; add some to the case list.")
        return files

    @cached_property
    def heads(self) -> list[Head]:
        return [load_head(path) for path in self._needed("heads", "scans with landmarks")]

    @cached_property
    def hosts(self) -> list[Host]:
        ears = [(head, side) for head in self.heads for side in head.ears]
        return [Host(head, side, usual_pose(side, head.landmarks[SIDES.index(side)])) for head, side in ears]

    @cached_property
    def pairs(self) -> list[Pair]:
        return [load_pair(path) for path in self._needed("pairs", "registered pairs")]
