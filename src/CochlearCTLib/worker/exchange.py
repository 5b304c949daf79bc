"""How Slicer and the worker talk: values in files, short messages in lines of output. Nothing is pickled."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from cochlearct.volume import Volume
from CochlearCTLib.worker.warping import WarpedVolume

REQUEST = "request.npz"
REPLY = "reply.npz"
MARK = "@cochlearct "
"""Comes before each JSON message. Any other output belongs to the log."""

_CLASSES = {kind.__name__: kind for kind in (Volume, WarpedVolume)}


def save(path: Path, value: Any) -> None:
    """Write any nesting of JSON values, arrays and volumes."""
    arrays: dict[str, Any] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, np.ndarray):
            key = f"array{len(arrays)}"
            arrays[key] = item
            return {"__array__": key}
        return {"__class__": type(item).__name__, **vars(item)}

    text = json.dumps(value, default=encode)
    np.savez(path, json=text, **arrays)


def load(path: Path) -> Any:
    with np.load(path, allow_pickle=False) as file:

        def decode(item: dict[str, Any]) -> Any:
            if "__array__" in item:
                return file[item["__array__"]]
            return _CLASSES[item.pop("__class__")](**item) if "__class__" in item else item

        return json.loads(str(file["json"]), object_hook=decode)
