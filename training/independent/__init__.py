"""Implanted ears from a second simulator, for evaluation only: nothing that trains may import this package."""

from training.independent.cache import cases

__all__ = ["cases"]
