"""Benchmarks, a subject to a module. Each module names its own in `BENCHMARKS`."""
