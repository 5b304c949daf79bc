"""Simulated ears, implants and scanners. Needs torch, NumPy and SciPy alone."""
