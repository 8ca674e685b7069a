from launch.session.state import FILE as FILE  # noqa: F401  # moved
from launch.session.state import State as State  # noqa: F401  # moved
from launch.session.state import StorageFailure as StorageFailure  # noqa: F401  # moved
