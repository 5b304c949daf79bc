"""Volumes and arrays in `.npz` files."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cochlearct.volume import Volume


def save(path: Path, items: Mapping[str, Any], *, compress: bool = True) -> None:
    """Store arrays and volumes under their names; the file appears only when whole."""
    arrays: dict[str, Any] = {}
    for name, item in items.items():
        arrays |= {name: item.array, f"{name}.affine": item.affine} if isinstance(item, Volume) else {name: item}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **arrays)
    partial.replace(path)


def load(path: Path) -> dict[str, Any]:
    with np.load(path) as file:
        items = {name: file[name] for name in file if not name.endswith(".affine")}
        return {
            name: Volume(item, file[f"{name}.affine"]) if f"{name}.affine" in file else item[()]
            for name, item in items.items()
        }
