"""One recipe at work in one folder: its data, its settings and its checkpoints."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import nn

from cochlearct.errors import Refusal
from cochlearct.locating.pipeline import LOCATOR
from cochlearct.networks.model_file import Model, ModelKind, read_model
from cochlearct.restoring.pipeline import RESTORER
from training import processes
from training.data.prepared import Prepared
from training.mixing import Mix
from training.own.cohort import Cohort
from training.recipe import Recipe, differences
from training.restorer.pool import Pair
from training.workspace import Workspace

_OWN_DATA = "a clinic's own scans"


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    recipe: Recipe
    kind: ModelKind

    @property
    def real_share(self) -> float:
        return self.recipe.get("real_share", 0)

    @property
    def folder(self) -> Path:
        return self.workspace.folder / "checkpoints" / self.recipe["name"]

    @cached_property
    def start_file(self) -> Path | None:
        start = self.recipe.get("start")
        return None if start is None else self.kind.shipped if start == "shipped" else Path(start).expanduser()

    @cached_property
    def start(self) -> Model | None:
        """The model that is fine-tuned."""
        if self.start_file is None:
            return None
        model = read_model(LOCATOR if self.kind.name == LOCATOR.name else RESTORER, self.start_file)
        if model.description["preprocessing"] != self.kind.preprocessing:
            raise Refusal(f"The model {model.name!r} has other networks than this recipe trains; correct `start`.")
        return model

    @cached_property
    def architecture(self) -> dict[str, dict[str, Any]]:
        names = [name for name, _ in self.kind.networks]
        if self.start:
            saved = self.start.description["architecture"]
            for name in names:
                if other := list(differences(saved[name], saved[name] | self.recipe.get(name, {}).get("network", {}))):
                    raise Refusal(
                        f"The recipe's {name}.network.{other[0]} is not that of its `start`; make them agree."
                    )
            return {name: dict(saved[name]) for name in names}
        if missing := [f"{name}.network" for name in names if "network" not in self.recipe.get(name, {})]:
            raise Refusal(f"The recipe lacks {' and '.join(missing)}; add that, or a model to `start` from.")
        return {name: dict(self.recipe[name]["network"]) for name in names}

    def settings(self, network: str) -> dict[str, Any]:
        start = {"start": self.start.networks[network]} if self.start else {}
        return self.recipe[network] | {"network": self.architecture[network]} | start

    def kept(self, network: str) -> nn.Module | None:
        """Fine-tuning leaves alone a network that the recipe has no table for."""
        return self.start.networks[network].eval() if self.start and network not in self.recipe else None

    def checkpoint(self, network: str) -> Path:
        return self.folder / f"{network}.pt"

    def scans(self) -> Mix[Cohort | Prepared]:
        return Mix.of(self.real_share, lambda: self.workspace.own("train"), lambda: self.workspace.data)

    def pairs(self) -> Mix[list[Pair]]:
        own = self.workspace.own("train")
        return Mix.of(self.real_share, lambda: own.pairs, lambda: self.workspace.pool(**self.recipe["pool"]))

    def description(self) -> dict[str, Any]:
        """For the model file. It names the model that it started from, and never a path."""
        data = self.start.description.get("data", []) if self.start else []
        data = data + self.recipe.get("data", []) * (self.real_share < 1) + [_OWN_DATA] * (self.real_share > 0)
        return {
            "name": self.recipe["name"],
            "architecture": self.architecture,
            "preprocessing": self.kind.preprocessing,
            "data": list(dict.fromkeys(data)),
            "recipe": self.recipe | ({"start": self.start.name} if self.start else {}),
        }

    def claim_checkpoints(self) -> None:
        """Refuse checkpoints that another recipe, starting model or set of own scans left under this name."""
        record = self.description()["recipe"]
        if self.start_file:
            record["start"] = hashlib.sha256(self.start_file.read_bytes()).hexdigest()
        if self.real_share:
            record["your scans"] = [
                [path.name for kind in ("heads", "pairs") for path in self.workspace.own(split).files(kind)]
                for split in ("train", "validation")
            ]
        file = self.folder / "recipe.json"
        begun = file.exists() and any(self.folder.glob("*.pt"))
        if begun and (changed := list(differences(json.loads(file.read_text()), record))):
            raise Refusal(
                f"The checkpoints of {self.recipe['name']!r} were made before a change to {', '.join(changed)}; "
                f"give the recipe another name, or delete {self.folder}."
            )
        processes.wait_for_all()
        if not begun and processes.rank() == 0:
            self.folder.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(record, indent=1))
