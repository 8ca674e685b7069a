from launch.matter.strategies import Strategies as Strategies  # noqa: F401  # moved
