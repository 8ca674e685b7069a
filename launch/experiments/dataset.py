from launch.experiments.data import Dataset as Dataset  # noqa: F401  # moved
