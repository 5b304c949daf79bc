"""The papers count epochs, and do not warm up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def in_steps(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"warm_up": 0, **settings, "steps": settings["epochs"] * settings["epoch_steps"]}
