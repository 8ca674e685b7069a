"""Measurements: seeded sweeps that end in a table and a plot, and benchmarks beside baselines.

`runner` runs both. To add one, write a module in `sweeps` or in `benchmarks`.
"""
