"""Other people's engines, which the benchmarks run beside ours."""
