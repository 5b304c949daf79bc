"""The contact sheet: every ear of a cohort on one page, for review by eye."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cochlearct import DATA, __version__
from cochlearct.cohorts import names
from cochlearct.cohorts.result import CohortScan
from cochlearct.cohorts.tables import notes, withheld
from cochlearct.electrodes.result import FINDINGS


def write_sheet(scans: Sequence[CohortScan], path: Path) -> None:
    pages = Environment(loader=FileSystemLoader(DATA), autoescape=True, undefined=StrictUndefined)
    counts = Counter(scan.status for scan in scans)
    page = pages.get_template(f"{names.SHEET}.jinja").stream(
        cards=map(_card, scans), counts=counts, version=__version__
    )
    page.dump(str(path), "utf-8", "replace")


def _card(scan: CohortScan) -> dict[str, Any]:
    """The right ear comes first, as a radiologist sees the head."""
    result, folder = scan.result(), f"{names.BY_SCAN}/{scan.name}"
    ears = [_ear(scan, side, ear) for side, ear in sorted(result["ears"].items(), reverse=True)] if result else []
    said = notes(scan, result) if result else []
    against_the_list = bool(result and len(said) > len(result["notes"]))
    return {
        "scan": scan,
        "folder": folder,
        "report": result and result["report"],
        "ears": ears,
        "notes": said,
        "flagged": not ears or against_the_list or any(ear["findings"] or ear["withheld"] for ear in ears),
    }


def _ear(scan: CohortScan, side: str, ear: dict[str, Any]) -> dict[str, Any]:
    picture, anatomy, electrodes = names.PICTURE.format(side=side), ear["anatomy"], ear["electrodes"] or {}
    facts = [{True: "implanted", False: "no implant", None: None}[ear["implanted"]], electrodes.get("array")]
    if electrodes.get("contacts"):
        facts.append(f"{len(electrodes['contacts'])} contacts")
    if electrodes.get("insertion_angle_deg") is not None:
        facts.append(f"{electrodes['insertion_angle_deg']:.0f}°")
    if anatomy:
        facts.append(f"A {anatomy['a_mm']:.1f} mm, B {anatomy['b_mm']:.1f} mm, fit {anatomy['score']:.2f}")
    return {
        "side": side,
        "picture": picture if (scan.folder / picture).exists() else None,
        "facts": [fact for fact in facts if fact],
        "findings": [FINDINGS[name] for name in electrodes.get("findings", ())],
        "withheld": withheld(ear),
    }
