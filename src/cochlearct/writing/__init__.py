"""Results as files."""

from cochlearct.writing.volumes import write_volume

__all__ = ["write_volume"]
