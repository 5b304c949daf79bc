"""Figures on subjects that nothing was trained on, each beside a trivial control."""
