"""The set on disk. Making a case needs RTK; reading one back does not."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path

from cochlearct.anatomy.shape import Cochlea
from cochlearct.errors import Refusal
from training.data import store
from training.data.prepared import Prepared
from training.simulation.arrays import ArrayDesign
from training.simulation.cases import Case
from training.simulation.insertion import Insertion
from training.simulation.scanners import Scanner


def cases(data: Prepared, folder: Path, count: int) -> Iterator[Case]:
    """The first `count` cases of the split; those that `folder` lacks are made and kept there as they are reached."""
    paths = [folder / data.split / f"{number:04}.npz" for number in range(count)]
    if not all(path.exists() for path in paths) and not has_rtk():
        raise Refusal(
            f"The independent test lacks cases in {folder / data.split}, and making them needs itk-rtk; "
            "install the extra with: pip install -e '.[rtk]'"
        )
    return (_case(data, number, path) for number, path in enumerate(paths))


def has_rtk() -> bool:
    """Asked of the installed packages, since loading ITK takes many seconds."""
    return next(iter(distributions(name="itk-rtk")), None) is not None


def _case(data: Prepared, number: int, path: Path) -> Case:
    if not path.exists():
        from training.independent.patients import make_case

        save(path, make_case(data, number))
    return load(path)


def save(path: Path, case: Case) -> None:
    assert case.insertion is not None
    insertion = asdict(case.insertion)
    arrays = {name: insertion.pop(name) for name in ("path", "entry")}
    facts = json.dumps({"insertion": insertion, "scanner": asdict(case.scanner)})
    store.save(path, {"post": case.post, "pre": case.pre, "vertices": case.cochlea.vertices, "facts": facts, **arrays})


def load(path: Path) -> Case:
    item = store.load(path)
    facts = json.loads(item["facts"])
    design = facts["insertion"].pop("design")
    design = ArrayDesign(**design | {"diameters_mm": tuple(design["diameters_mm"])})
    insertion = Insertion(design, path=item["path"], entry=item["entry"], **facts["insertion"])
    return Case(
        item["post"], item["pre"], Cochlea(item["vertices"]), Scanner(**facts["scanner"]), insertion, None, True
    )
