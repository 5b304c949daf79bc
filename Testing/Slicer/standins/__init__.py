"""Enough of the Slicer application to run the panels on slicer-core: the scene is real, Qt is PySide6."""
