"""A small text file of the user's."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from cochlearct.errors import Refusal


def read_text(path: str | PathLike[str], what: str, most_bytes: int) -> str:
    return read_bytes(path, what, most_bytes).decode("utf-8-sig", errors="replace")


def read_bytes(path: str | PathLike[str], what: str, most_bytes: int) -> bytes:
    """`what` names the file in a refusal, which never quotes the path."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise Refusal(f"The {what} cannot be opened ({error.strerror}); check its path.") from None
    if len(content) > most_bytes:
        raise Refusal(
            f"The {what} is over {most_bytes / 1e6:g} MB, too large to be one; check that it is the right file."
        )
    return content
