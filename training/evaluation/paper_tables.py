"""Write the papers' tables and plots for a set of model files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch

from cochlearct.errors import Refusal
from cochlearct.locating.pipeline import LOCATOR
from cochlearct.networks.model_file import Model, ModelKind, load_model
from cochlearct.restoring.pipeline import RESTORER
from training.evaluation import locator_tables, restorer_tables
from training.workspace import Workspace

_POOL_SEED = 1000


def _models(kind: ModelKind, files: Sequence[str], device: torch.device) -> dict[str, Model]:
    """By name; a name that comes twice is numbered."""
    models: dict[str, Model] = {}
    for number, file in enumerate(files, 1):
        model = load_model(kind, None if file == "shipped" else file, device)
        models[f"{model.name} ({number})" if model.name in models else model.name] = model
    return models


def write_tables(
    workspace: Workspace,
    folder: Path,
    *,
    locators: Sequence[str] = (),
    restorers: Sequence[str] = (),
    own: bool = False,
    split: str = "check",
    volumes: int = 400,
    ears: int = 60,
    size: int = 96,
) -> str:
    """`tables.md` and its plots. `volumes` are cropped from the heads; `ears` of `size` voxels are simulated."""
    if not (locators or restorers):
        raise Refusal("There is no model to evaluate; give --locator or --restorer a model file, or `shipped`.")
    finders, generators = _models(LOCATOR, locators, workspace.device), _models(RESTORER, restorers, workspace.device)
    heads = (workspace.own(split) if own else workspace.split(split)).heads if finders else []
    pairs, labyrinths = [], []
    if generators and own:
        pairs = workspace.own(split).pairs
    elif generators:
        pairs, labyrinths = (
            workspace.pool(count=ears, seed=_POOL_SEED, size=size, split=split),
            workspace.data.labyrinths,
        )
    folder.mkdir(parents=True, exist_ok=True)
    source = "your own scans" if own else "the public scans, with simulated implants and scanners"
    parts = [f"# The {split} split of {source}\n"]
    if finders:
        subjects = len({head.subject for head in heads})
        parts.append(
            f"## Locating\n\nCrops: {volumes}. Subjects: {subjects}. Crops of one subject are not independent.\n"
        )
        with torch.inference_mode():
            parts += locator_tables.tables(locator_tables.run_trials(heads, finders, volumes), folder)
    if generators:
        parts.append(f"## Restoring\n\nEars: {len(pairs)}. Higher and lower are said of the first method.\n")
        parts += restorer_tables.tables(restorer_tables.run_trials(pairs, generators, labyrinths), folder)
    text = "\n".join(parts)
    (folder / "tables.md").write_text(text, encoding="utf-8")
    return text
