"""The arrays that are known: those shipped, and any that a user's file adds or replaces."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np

from cochlearct import DATA
from cochlearct.electrodes.devices import ElectrodeArray, Maker, Source
from cochlearct.errors import Refusal
from cochlearct.reading.text import read_text

CATALOGUE_FILE = DATA / "arrays.json"
MOST_CONTACTS = 64
_MOST_BYTES = 1_000_000
_UNSOURCED = Source("The user's catalogue, which names no source")
_LIMITS = {
    "contacts": (2, MOST_CONTACTS),
    "active_mm": (1, 40),
    "insert_mm": (1, 45),
    "tip_mm": (0, 5),
    "pitch_growth": (0.2, 5),
    "band_step_hz": (1, 500),
}


@dataclass(frozen=True)
class Catalogue:
    makers: tuple[Maker, ...] = ()
    arrays: tuple[ElectrodeArray, ...] = ()

    def find(self, name: str) -> ElectrodeArray:
        """The array of that name or implant model, in any case and spacing, with or without its maker.

        Example:
            >>> load_catalogue().find("Nucleus CI 622").name, load_catalogue().find("med-el flex 28").name
            ('Slim Straight', 'FLEX28')
        """
        typed = _plain(name)
        by_name = {_plain(each): array for array in self.arrays for each in (*array.aliases, array.name)}
        if typed in by_name:
            return by_name[typed]
        for array in self.arrays:
            own = {_plain(each) for each in (array.name, *array.aliases)}
            makers = {_plain(each) for each in (array.maker.name, *array.maker.aliases)}
            words = "|".join(sorted(own | makers, key=len, reverse=True))
            if re.fullmatch(f"(?:{words}){{1,5}}", typed) and own & set(re.findall(words, typed)):
                return array
        close = get_close_matches(typed, by_name, 1)
        hint = f"did you mean {by_name[close[0]].name}? Otherwise " if close else ""
        raise Refusal(
            f"There is no array {name.strip()[:60]!r}; {hint}add it with a catalogue file, or name one of "
            f"{', '.join(array.name for array in self.arrays)}."
        )


def load_catalogue(extra: str | PathLike[str] | None = None) -> Catalogue:
    """The shipped arrays, and those of the file `extra`, which replace any of the same name."""
    return _shipped() if extra is None else parse_catalogue(read_catalogue_text(extra))


def read_catalogue_text(path: str | PathLike[str]) -> str:
    return read_text(path, "catalogue", _MOST_BYTES)


def parse_catalogue(text: str) -> Catalogue:
    """The shipped arrays, extended by a user's JSON."""
    try:
        return _extended(_shipped(), json.loads(text))
    except Refusal:
        raise
    except KeyError as error:
        raise Refusal(f"The catalogue lacks an entry {error}; add it, as in the shipped arrays.json.") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Refusal(f"The catalogue cannot be read ({error}); lay it out like the shipped arrays.json.") from None


@lru_cache(maxsize=1)
def _shipped() -> Catalogue:
    return _extended(Catalogue(), json.loads(CATALOGUE_FILE.read_bytes()))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _extended(known: Catalogue, content: dict[str, Any]) -> Catalogue:
    sources = {name: Source(**source) for name, source in content.get("sources", {}).items()}
    if not all(isinstance(each.text, str) and isinstance(each.verified, bool) for each in sources.values()):
        raise Refusal("A source of the catalogue is malformed; give it a text, and verified true or false.")
    makers = {_plain(maker.name): maker for maker in known.makers}
    makers |= {_plain(entry["name"]): _maker(_figures(entry, sources)) for entry in content.get("makers", ())}
    makers_by_alias = {_plain(alias): maker for maker in makers.values() for alias in maker.aliases} | makers
    arrays = {_plain(array.name): replace(array, maker=makers[_plain(array.maker.name)]) for array in known.arrays}
    for entry in content.get("arrays", ()):
        maker = makers_by_alias.get(_plain(entry["maker"]))
        if maker is None:
            raise Refusal(f'The catalogue does not know the maker {entry["maker"]!r}; add it under "makers".')
        arrays[_plain(entry["name"])] = _array(_figures(entry, sources) | {"maker": maker})
    if not content.get("arrays") and not content.get("makers"):
        raise Refusal('The catalogue holds no "arrays" and no "makers"; lay it out like the shipped arrays.json.')
    return Catalogue(tuple(makers.values()), tuple(arrays.values()))


def _figures(entry: dict[str, Any], sources: dict[str, Source]) -> dict[str, Any]:
    """A figure is a plain value, or `{"value": ..., "source": ...}` with a source's name or its own text."""
    values, cited = {}, {}
    for name, figure in entry.items():
        is_cited = isinstance(figure, dict)
        values[name] = _frozen(figure["value"] if is_cited else figure)
        if name not in ("name", "maker", "aliases"):
            source = figure.get("source") if is_cited else None
            cited[name] = sources.get(source, Source(str(source))) if source else _UNSOURCED
    for name in values.keys() & _LIMITS.keys():
        value, (low, high) = values[name], _LIMITS[name]
        if not isinstance(value, (int, float)) or not low <= value <= high:
            raise Refusal(f"The catalogue gives {entry['name']} {name} {value!r}; give a number from {low} to {high}.")
    aliases = values.get("aliases", ())
    values["aliases"] = (aliases,) if isinstance(aliases, str) else aliases
    if not all(_plain(name) for name in (values["name"], *values["aliases"])):
        raise Refusal("The catalogue has an empty name; give each maker, array and alias letters or digits.")
    return values | {"name": values["name"].strip(), "sources": cited}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _maker(figures: dict[str, Any]) -> Maker:
    edges, name = figures.get("band_edges_hz", ()), figures["name"]
    first = figures["first_contact"].strip().lower()
    maker = Maker(**{"range_hz": edges[:1] + edges[-1:], **figures, "first_contact": first})
    if first not in ("apical", "basal"):
        raise Refusal(f'The catalogue gives {name} first_contact {first!r}; it must be "apical" or "basal".')
    tables = (edges, maker.range_hz, *maker.fewer_band_edges_hz)
    if len(maker.range_hz) not in (0, 2) or not all((np.diff([0, *table, 1e5]) > 0).all() for table in tables):
        raise Refusal(f"The catalogue's frequencies for {name} do not rise; list them in Hz, from low to high.")
    return maker


def _array(figures: dict[str, Any]) -> ElectrodeArray:
    array = ElectrodeArray(**figures)
    if not isinstance(array.contacts, int) or not isinstance(array.precurved, bool):
        raise Refusal(f"The catalogue's {array.name} needs a whole number of contacts, and precurved true or false.")
    if array.insert_mm < array.active_mm:
        raise Refusal(f"The catalogue gives {array.name} an insert_mm below its active_mm; check the two.")
    return array
