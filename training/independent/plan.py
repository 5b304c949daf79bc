"""Which scanner, array and outcome each case number stands for. Any run of numbers is close to balanced."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from training.data.prepared import SPLITS
from training.independent.implant import SHAPES
from training.independent.protocols import KINDS
from training.randomness import Rng
from training.simulation.arrays import ARRAYS, ArrayDesign
from training.simulation.insertion import OUTCOMES

FAMILIES = (
    ("Contour Advance", "Slim Modiolar", "Slim Straight", "Slim 20"),
    ("FLEX28", "FLEX24", "STANDARD", "FLEX26", "FLEXSOFT", "FLEX20", "FLEX34"),
    ("Mid-Scala", "SlimJ", "HiFocus 1J"),
    ("EVO", "Classic"),
)
_STREAM = 0x52544B  # first in no other seed


@dataclass(frozen=True)
class Plan:
    kind: str
    design: ArrayDesign
    """The catalogue's, but its `contact_shape` is one of `SHAPES`."""
    outcome: str


def plan(number: int) -> Plan:
    turn, kind = divmod(number, len(KINDS))
    visit, family = divmod(turn, len(FAMILIES))
    name = FAMILIES[family][(visit + kind) % len(FAMILIES[family])]
    design = next(design for design in ARRAYS if design.name == name)
    # Multiples of an irrational number fill the shares evenly and keep step with none of the cycles.
    outcome = np.searchsorted(np.cumsum(list(OUTCOMES.values())), (number + 0.5) * np.sqrt(2) % 1)
    shape = list(SHAPES)[number % len(SHAPES)]
    return Plan(KINDS[kind], replace(design, contact_shape=shape), list(OUTCOMES)[outcome])


def stream(split: str, number: int) -> Rng:
    return np.random.default_rng([_STREAM, SPLITS.index(split), number])
