"""Benchmarks beyond single timings. Each module has a `run` that yields Markdown."""
