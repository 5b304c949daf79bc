"""A clinic's own samples beside the public and simulated ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from training.randomness import Rng, chance

_Source = TypeVar("_Source", covariant=True)
_Other = TypeVar("_Other")


@dataclass(frozen=True)
class Mix(Generic[_Source]):
    """One source, or a real one that is drawn from `real_share` of the time and then a simulated one."""

    sources: tuple[_Source, ...]
    real_share: float = 0.0

    @classmethod
    def of(cls, real_share: float, real: Callable[[], _Source], simulated: Callable[[], _Source]) -> Mix[_Source]:
        """Only a source that will be drawn from is loaded."""
        return cls(
            tuple(load() for load, used in ((real, real_share > 0), (simulated, real_share < 1)) if used), real_share
        )

    def map(self, change: Callable[[_Source], _Other]) -> Mix[_Other]:
        return Mix(tuple(map(change, self.sources)), self.real_share)

    def pick(self, rng: Rng) -> _Source:
        return self.sources[len(self.sources) > 1 and not chance(rng, self.real_share)]
