from launch.production.formats import MANIFEST as MANIFEST  # noqa: F401  # moved
from launch.production.formats import Manifest as Manifest  # noqa: F401  # moved
from launch.production.formats import Stamps as Stamps  # noqa: F401  # moved
from launch.production.formats import manifest_of as manifest_of  # noqa: F401  # moved
from launch.production.formats import sealed_hash as sealed_hash  # noqa: F401  # moved
