from launch.matter.inputs import Kernel as Kernel  # noqa: F401  # moved
from launch.matter.inputs import MatterInputs as MatterInputs  # noqa: F401  # moved
