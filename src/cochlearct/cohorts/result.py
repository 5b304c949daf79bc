"""What a batch returns."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cochlearct.cohorts import names
from cochlearct.cohorts.processes import DONE, FAILED, REFUSED
from cochlearct.writing.names import RESULT


@dataclass(frozen=True)
class CohortScan:
    name: str
    """Its id in every table, as `scan-0001`."""
    status: str
    """`done`, `refused`, `failed`, or `pending` while the batch has not reached it."""
    reason: str | None
    folder: Path = field(repr=False)
    reused: bool = False
    """Whether an earlier batch made its results."""
    details: dict[str, str | None] = field(default_factory=dict)
    """`subject` (a number, not the name), `case`, `scanner` and `split`."""
    sides: tuple[str, ...] = ()
    """The ears that the case list names."""

    def result(self) -> dict[str, Any] | None:
        """The contents of its result.json, read on each call so that a large cohort is never all in memory."""
        return json.loads((self.folder / RESULT).read_bytes()) if self.status == DONE else None

    def record(self) -> dict[str, Any] | None:
        return json.loads((self.folder / names.RECORD).read_bytes()) if self.status == DONE else None


@dataclass(frozen=True)
class Cohort:
    scans: tuple[CohortScan, ...]
    folder: Path = field(repr=False)
    key: Path = field(repr=False)
    unlisted: tuple[str, ...] = ()
    """The ids of an earlier batch's scans that are no longer in the archive or the case list."""

    def count(self, status: str) -> int:
        return sum(scan.status == status for scan in self.scans)

    def summary(self) -> list[str]:
        """It holds no path, since logs are passed on."""
        lines = [f"{scan.name} {scan.status}: {scan.reason}" for scan in self.scans if scan.reason]
        if self.unlisted:
            lines.append(f"No longer listed: {len(self.unlisted)}, whose results are in {names.UNLISTED}.")
        reused = sum(scan.reused for scan in self.scans)
        return [
            *lines,
            f"Scans: {self.count(DONE)} done ({reused} of them earlier), "
            f"{self.count(REFUSED)} refused, {self.count(FAILED)} failed.",
            f"Wrote {names.SCANS}, {names.EARS}, {names.CONTACTS} and {names.SHEET}.",
            "The key names the source files; leave it out of what you share.",
        ]
