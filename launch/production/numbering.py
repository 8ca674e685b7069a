from launch.production.contents import Family as Family  # noqa: F401  # moved
from launch.production.contents import families as families  # noqa: F401  # moved
from launch.production.contents import original_path as native_path  # noqa: F401  # moved
