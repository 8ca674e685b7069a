from launch.matter.rehearsal import rehearse as rehearse  # noqa: F401  # moved
from launch.matter.strategies import TRUTHFUL as TRUTHFUL  # noqa: F401  # moved
