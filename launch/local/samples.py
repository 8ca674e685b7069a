from launch.matter.samples import drawn as drawn  # noqa: F401  # moved
from launch.matter.samples import seeded_coin as seeded_coin  # noqa: F401  # moved
from launch.matter.samples import seeded_lots as seeded_lots  # noqa: F401  # moved
