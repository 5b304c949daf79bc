"""The case label, which is the report's only identifier."""

from cochlearct.errors import Refusal

_LONGEST = 80


def checked_label(label: str) -> str:
    """On one line, without stray spaces."""
    label = " ".join(label.split())
    if len(label) > _LONGEST:
        raise Refusal(f"The case label is over {_LONGEST} characters, too long to head a page; shorten it.")
    return label.encode(errors="replace").decode()
