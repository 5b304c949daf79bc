"""What an evaluation runs on, and how it prints."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import cochlearct
from cochlearct.restoring.result import Restoration
from cochlearct.volume import Volume
from training.data.heads import Head
from training.data.prepared import Prepared
from training.randomness import Rng
from training.simulation.cases import Case

CASE_MM = 38.4
_CENTRE_ERROR_MM = 0.6  # along each axis; about what the locator leaves


@dataclass(frozen=True, eq=False)
class Setting:
    data: Prepared
    scans: Path
    """The folder that `prepare` was given."""
    locator: Path | None = None
    restorer: Path | None = None
    device: str = "auto"
    share: float = 1.0
    """Of the usual number of cases, for a quicker look."""

    def count(self, usual: int) -> int:
        return max(1, round(usual * self.share))

    def rng(self, *keys: int) -> Rng:
        """Streams that no training seed gives."""
        return np.random.default_rng([1000, *keys])

    def scan(self, head: Head) -> Volume:
        return cochlearct.read(self.scans / ("check" if self.data.split == "check" else "train") / f"{head.name}.nrrd")

    def restore(self, rng: Rng, case: Case, scan: Volume | None = None) -> Restoration:
        """Restore a simulated ear from a centre that is a little off. The ear is filed under its true side."""
        side = "left" if np.linalg.det(case.cochlea.frame) < 0 else "right"
        centre = case.cochlea.centre + rng.normal(0, _CENTRE_ERROR_MM, 3)
        return cochlearct.restore(scan or case.post, cochleae={side: centre}, model=self.restorer, device=self.device)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Markdown, as the docs hold it."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join([f"### {title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), ""])


def out_of(flags: Iterable[Any]) -> str:
    values = [bool(flag) for flag in flags]
    return f"{sum(values)} of {len(values)}"
