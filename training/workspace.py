"""A working folder: the prepared public scans, a clinic's own, simulated pairs and checkpoints."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from cochlearct.errors import Refusal
from training import processes
from training.data.prepared import Prepared, prepare
from training.own.cohort import Cohort
from training.restorer.pool import Pair, fill_pool, load_pool


@dataclass(frozen=True)
class Workspace:
    """Holds `prepared/`, `own/`, `pool-<seed>/` and `checkpoints/<recipe's name>/`, each made on first use."""

    folder: Path
    device: torch.device
    scans: Path = Path("../shared/data")
    """The public scans."""

    @property
    def is_prepared(self) -> bool:
        return (self.folder / "prepared" / "mean.npz").exists()  # written last

    @cached_property
    def data(self) -> Prepared:
        return self.split("train")

    def split(self, name: str) -> Prepared:
        if not self.is_prepared and not (self.scans / "train").is_dir():
            raise Refusal(
                f"There are no public scans in {self.scans}; give the folder that holds train/ with --scans, "
                "or use your own alone (real_share = 1 in a recipe, --own for tables)."
            )
        if processes.rank() == 0 and not self.is_prepared:
            prepare(self.scans, self.folder / "prepared")
        processes.wait_for_all()
        return Prepared(self.folder / "prepared", name)

    def own(self, split: str) -> Cohort:
        return Cohort(self.folder / "own", split)

    def pool(self, *, count: int, seed: int, size: int | None = None, split: str = "train") -> list[Pair]:
        folder = self.folder / (f"pool-{seed}-{size}-{split}" if size else f"pool-{seed}")
        data = self.data if split == "train" else self.split(split)
        fill_pool(data, folder, count=count, seed=seed, size=size, device=self.device)
        return load_pool(folder, count)
