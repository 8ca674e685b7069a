from launch.experiments.rado_attack import attack as attack  # noqa: F401, RUF100  # moved
from launch.experiments.rado_attack import craft_in_the_clear as craft_in_the_clear  # noqa: F401, RUF100  # moved
