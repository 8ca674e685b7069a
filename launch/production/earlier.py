from launch.production.verify import earlier_of as earlier_of  # noqa: F401  # moved
from launch.production.verify import require_same_numbers as require_same_numbers  # noqa: F401  # moved
from launch.production.verify import require_sound as sound  # noqa: F401  # moved
