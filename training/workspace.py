"""A working folder, and the recipes that turn its prepared data into model files."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import nn

from cochlearct.locating.pipeline import LOCATOR
from cochlearct.networks.model_file import save_model
from cochlearct.restoring.pipeline import RESTORER
from training.data.prepared import Prepared
from training.locator.close_up import CloseUpSamples
from training.locator.survey import SurveySamples
from training.locator.train import train_pass
from training.restorer.pool import Pair, fill_pool, load_pool
from training.restorer.train import train_detector, train_generator
from training.scores import locator_scores, restorer_scores

RECIPES = Path(__file__).parent / "recipes"


def read_recipe(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


@dataclass(frozen=True)
class Workspace:
    """Holds `prepared/`, `pool-<seed>/` and `checkpoints/<recipe's name>/`. Every step carries on where it stopped."""

    folder: Path
    device: torch.device

    @property
    def is_prepared(self) -> bool:
        return (self.folder / "prepared" / "mean.npz").exists()  # written last

    @cached_property
    def data(self) -> Prepared:
        return self.split("train")

    def split(self, name: str) -> Prepared:
        return Prepared(self.folder / "prepared", name)

    def pool(self, recipe: dict[str, Any]) -> list[Pair]:
        count, seed = recipe["pool"]["count"], recipe["pool"]["seed"]
        fill_pool(self.data, self.folder / f"pool-{seed}", count=count, seed=seed, device=self.device)
        return load_pool(self.folder / f"pool-{seed}", count)

    def checkpoint(self, recipe: dict[str, Any], network: str) -> Path:
        return self.folder / "checkpoints" / recipe["name"] / f"{network}.pt"

    def train(self, recipe: dict[str, Any], output: Path) -> None:
        """Train every network of a recipe, score the model on the validation subjects, and write its file."""
        kind, train, score = {
            LOCATOR.name: (LOCATOR, self._locator, locator_scores),
            RESTORER.name: (RESTORER, self._restorer, restorer_scores),
        }[recipe["kind"]]
        networks, validation = train(recipe), self.split("validation")
        description = {
            "name": recipe["name"],
            "architecture": {name: recipe[name]["network"] for name in networks},
            "preprocessing": kind.preprocessing,
            "data": recipe["data"],
            "recipe": recipe,
        }
        save_model(output, kind, networks, description)
        if validation.hosts:
            save_model(output, kind, networks, description | {"scores": {"validation": score(validation, output)}})

    def _locator(self, recipe: dict[str, Any]) -> dict[str, nn.Module]:
        far, near = recipe["survey"], recipe["close_up"]
        wide = SurveySamples(self.data.heads, far["network"]["spacing_mm"])
        survey = train_pass(far, wide.batch, self.checkpoint(recipe, "survey"), self.device)
        close = CloseUpSamples(self.data, self.pool(recipe), survey, near["network"]["spacing_mm"])
        return {
            "survey": survey,
            "close_up": train_pass(near, close.batch, self.checkpoint(recipe, "close_up"), self.device),
        }

    def _restorer(self, recipe: dict[str, Any]) -> dict[str, nn.Module]:
        pairs = self.pool(recipe)
        trainers = {"detector": train_detector, "generator": train_generator}
        return {
            name: train(recipe[name], pairs, self.checkpoint(recipe, name), self.device)
            for name, train in trainers.items()
        }
