"""What an evaluation runs on, and how it prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import cochlearct
from cochlearct.geometry import affine
from cochlearct.restoring.result import Restoration
from cochlearct.volume import Volume
from training.data.heads import Head
from training.data.prepared import Prepared
from training.randomness import Rng, rotation
from training.simulation.cases import Case, simulate
from training.simulation.insertion import OUTCOMES
from training.simulation.scanners import KINDS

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
    finder: Path | None = None
    independent: Path | None = None
    """The folder of the second simulator's cases, if those are to be used instead of the training simulator's."""

    def count(self, usual: int) -> int:
        return max(1, round(usual * self.share))

    def rng(self, *keys: int) -> Rng:
        """Streams that no training seed gives."""
        return np.random.default_rng([1000, *keys])

    def scan(self, head: Head) -> Volume:
        return cochlearct.read(self.scans / ("check" if self.data.split == "check" else "train") / f"{head.name}.nrrd")

    @property
    def models(self) -> dict[str, Any]:
        """For `cochlearct.restore`."""
        return {"model": self.restorer, "locator_model": self.locator, "device": self.device}

    def implants(self, usual: int) -> Iterator[Case]:
        """The same implanted ears for every stage, with the scanners taking turns."""
        if self.independent:
            from training.independent import cases

            yield from cases(self.data, self.independent, self.count(usual))
            return
        for number in range(self.count(usual)):
            rng, kind = self.rng(3, number), list(KINDS)[number % len(KINDS)]
            outcome = str(rng.choice(list(OUTCOMES), p=list(OUTCOMES.values())))
            # Where contacts lie outside the cochlea, the field has to reach towards the mastoid.
            size_mm, off_centre_mm = (40.0, 6.0) if outcome in ("partial", "vestibule", "middle_ear") else (28.0, 0.0)
            field: dict[str, Any] = {"size_mm": size_mm, "off_centre_mm": off_centre_mm}
            yield simulate(rng, self.data, kind=kind, outcome=outcome, seated=True, **field)

    def restore(self, rng: Rng, case: Case, scan: Volume | None = None) -> Restoration:
        """Restore a simulated ear from a centre that is a little off. The ear is filed under its true side."""
        side = "left" if np.linalg.det(case.cochlea.frame) < 0 else "right"
        centre = case.cochlea.centre + rng.normal(0, _CENTRE_ERROR_MM, 3)
        return cochlearct.restore(scan or case.post, cochleae={side: centre}, model=self.restorer, device=self.device)


def rough_pose(rng: Rng, case: Case) -> np.ndarray:
    """As far off as the atlas's usual pose is in a real head."""
    return case.cochlea.frame @ affine(rotation(rng, 7), rng.normal(0, 0.6, 3))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Markdown, as the docs hold it."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join([f"### {title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), ""])


def out_of(flags: Iterable[Any]) -> str:
    values = [bool(flag) for flag in flags]
    return f"{sum(values)} of {len(values)}"
