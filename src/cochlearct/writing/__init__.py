"""Results as files."""

from cochlearct.writing.folder import check_folder, check_inputs, set_aside
from cochlearct.writing.results import save
from cochlearct.writing.volumes import write_volume

__all__ = ["check_folder", "check_inputs", "save", "set_aside", "write_volume"]
