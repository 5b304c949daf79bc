"""Reproduces the shipped models: `python -m training --help`."""
