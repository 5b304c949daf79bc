"""How long work reports what it is doing."""

from typing import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done, 0 to 1, and a few words on the step that is starting."""


def silent(fraction: float, step: str) -> None:
    """The default `Progress`: report nothing."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Give a sub-task the stretch from `start` to `end` of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
