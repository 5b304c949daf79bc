"""Reading a recipe: its bases, the settings given on the command line, and what is wrong with it."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from cochlearct.errors import Refusal

RECIPES = Path(__file__).parent / "recipes"
Recipe = dict[str, Any]
_FAULTS = {"missing": "is missing", "extra_forbidden": "is not a setting"}


def read_recipe(path: Path, changes: Sequence[str] = ()) -> Recipe:
    """`changes` are TOML lines, such as `locator.rate = 1e-3`; a lone word needs no quotes."""
    return reduce(_merged, map(_change, changes), _with_bases(path, ()))


def _with_bases(path: Path, children: tuple[Path, ...]) -> Recipe:
    if path.resolve() in children:
        raise Refusal(f"The recipe {path.name!r} is its own base; correct `base`.")
    try:
        recipe = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise Refusal(f"The recipe {path.name!r} cannot be read ({error.strerror}); check its path.") from None
    except ValueError as error:
        raise Refusal(f"The recipe {path.name!r} is not UTF-8 TOML ({error}); correct it.") from None
    bases = recipe.pop("base", [])
    names = map(str, bases if isinstance(bases, list) else [bases])
    files = [path.parent / name if (path.parent / name).exists() else RECIPES / name for name in names]
    return reduce(_merged, [*(_with_bases(file, (*children, path.resolve())) for file in files), recipe])


def _change(line: str) -> Recipe:
    key, equals, word = line.partition("=")
    for text in (line, f"{key}='{word.strip()}'"):
        try:
            if equals:
                return tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            continue
    raise Refusal(f"The setting {line!r} cannot be read; write it like locator.rate=1e-3.")


def _merged(base: Recipe, changes: Recipe) -> Recipe:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def check(recipe: Recipe, schema: type[BaseModel]) -> None:
    try:
        schema.model_validate(recipe)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'it'} "
            + _FAULTS.get(fault["type"], fault["msg"].removeprefix("Input ").removeprefix("Value error, "))
            for fault in error.errors()
        ]
        raise Refusal(f"The recipe cannot be used: {'; '.join(faults)}.") from None


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    """The dotted names of the settings that differ."""
    for key in {**old, **new}:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from (f"{key}.{name}" for name in differences(old[key], new[key]))
        elif old.get(key) != new.get(key):
            yield key
