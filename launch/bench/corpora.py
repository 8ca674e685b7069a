from launch.experiments.data import COLLECTIONS as COLLECTIONS  # noqa: F401  # moved
from launch.experiments.data import TABLES as TABLES  # noqa: F401  # moved
