"""Which split each subject belongs to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

_SHARES = {"train": 0.7, "validation": 0.1, "check": 0.2}


def assign_splits(subjects: Iterable[str], settled: Mapping[str, str]) -> dict[str, str]:
    """Those that are `settled` stay where they are. Each other goes to an empty split, or to the one most short."""
    subjects, splits = sorted(set(subjects)), dict(settled)
    counts = Counter(splits[subject] for subject in subjects if subject in splits)
    for subject in (subject for subject in subjects if subject not in settled):
        splits[subject] = min(_SHARES, key=lambda name: (counts[name] / _SHARES[name], -_SHARES[name]))
        counts[splits[subject]] += 1
    return splits
