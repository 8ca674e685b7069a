from launch.net.roster import Identity as Identity  # noqa: F401, RUF100  # moved
from launch.net.roster import new_identity as new_identity  # noqa: F401, RUF100  # moved
