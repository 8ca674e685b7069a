from launch.experiments.benchmarks.recall import FOUND_AT_LEAST as FOUND_AT_LEAST  # noqa: F401  # moved
from launch.experiments.benchmarks.recall import hide_a_fifth as hide_a_fifth  # noqa: F401  # moved
from launch.experiments.benchmarks.recall import ranking_outcome as ranking_outcome  # noqa: F401  # moved
