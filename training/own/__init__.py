"""A clinic's own scans, from a case list to heads and registered pairs."""
