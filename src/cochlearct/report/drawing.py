"""What the report's figures share."""

from __future__ import annotations

import base64
import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "svg.fonttype": "none",  # far quicker than drawing each letter
    "svg.hashsalt": "cochlearct",  # the same scan gives the same bytes
    "image.composite_image": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def styled() -> AbstractContextManager[None]:
    """Matplotlib's own defaults, whatever the user's or the host application's are."""
    defaults: dict[Any, Any] = {
        key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")
    }
    return matplotlib.rc_context(defaults | _STYLE)


def as_address(figure: Figure) -> str:
    """For an image's `src`."""
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    smooth = content.getvalue().replace(b"image-rendering:crisp-edges;image-rendering:pixelated", b"")
    return "data:image/svg+xml;base64," + base64.b64encode(smooth).decode()
