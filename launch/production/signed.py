from launch.production.formats import Signed as Signed  # noqa: F401  # moved
