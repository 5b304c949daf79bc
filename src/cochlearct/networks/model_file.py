"""Model files: one `.npz` of tensors and a JSON description. Nothing is unpickled."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable

import numpy as np
import torch
from torch import nn

from cochlearct.errors import Refusal
from cochlearct.networks.devices import for_device
from cochlearct.networks.unet import fold_norms

FORMAT = 1
_DESCRIPTION = "description"


@dataclass(frozen=True)
class ModelKind:
    """What a file of one kind holds: a network of the given class under each name."""

    name: str
    networks: tuple[tuple[str, Callable[..., nn.Module]], ...]
    shipped: Path
    preprocessing: str
    """Names what the library does to a scan for these networks; a file trained on anything else is refused."""
    variants: tuple[ModelKind, ...] = ()
    """Other networks that do the same job, told apart by their preprocessing."""


@dataclass(frozen=True, eq=False)
class Model:
    description: dict[str, Any]
    networks: dict[str, Any]

    @property
    def name(self) -> str:
        return self.description["name"]


def save_model(path: Path, kind: ModelKind, networks: Mapping[str, nn.Module], description: Mapping[str, Any]) -> None:
    """`description` needs a `name`, `preprocessing`, and under `architecture` the arguments that build each network."""
    arrays: dict[str, Any] = {_DESCRIPTION: json.dumps({"format": FORMAT, "kind": kind.name, **description})}
    for name, network in networks.items():
        for key, values in network.state_dict().items():
            arrays[f"{name}.{key}"] = (values.half() if values.ndim > 1 else values).cpu().contiguous().numpy()
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez(file, **arrays)
    partial.replace(path)


def load_model(kind: ModelKind, path: str | Path | None, device: torch.device) -> Model:
    """The model at `path`, or else the shipped one, ready to run. A file that has not changed is read once."""
    file = Path(path or kind.shipped)
    with _readable(file):
        return _load(kind, file.resolve(), file.stat().st_mtime_ns, device)


@contextmanager
def _readable(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"The model file {file.name!r} cannot be read ({error.strerror}); check its path.") from error


@lru_cache(maxsize=4)
def _load(kind: ModelKind, path: Path, _version: int, device: torch.device) -> Model:
    model = read_model(kind, path)
    networks = {name: for_device(fold_norms(network.eval()), device) for name, network in model.networks.items()}
    return Model(model.description, networks)


def read_model(kind: ModelKind, path: Path) -> Model:
    """The networks as they were saved, to be trained further."""
    try:
        with _readable(path), np.load(path) as file:
            description = json.loads(str(file[_DESCRIPTION]))
            kind = _variant(kind, path, description)
            networks = {name: build(**description["architecture"][name]) for name, build in kind.networks}
            for name, network in networks.items():
                network.load_state_dict({key: torch.from_numpy(file[f"{name}.{key}"]) for key in network.state_dict()})
    except Refusal:
        raise
    except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise Refusal(
            f"{path.name!r} is damaged or is not a CochlearCT model; give a file that training wrote."
        ) from error
    if not all(values.isfinite().all() for network in networks.values() for values in network.state_dict().values()):
        raise Refusal(f"The model {path.name!r} has weights that are not numbers; train it again.")
    return Model(description, networks)


def _variant(kind: ModelKind, path: Path, description: Mapping[str, Any]) -> ModelKind:
    if description["format"] > FORMAT:
        raise Refusal(
            f"The model {path.name!r} has format {description['format']}, newer than this CochlearCT; upgrade it."
        )
    if description["kind"] != kind.name:
        raise Refusal(f"{path.name!r} is a {description['kind']} model; give a {kind.name} model here.")
    for variant in (kind, *kind.variants):
        if description["preprocessing"] == variant.preprocessing:
            return variant
    raise Refusal(f"The model {path.name!r} needs a preprocessing that this CochlearCT lacks; upgrade it.")
