from launch.session.fork_server import ForkServer as ForkServer  # noqa: F401  # moved
from launch.session.fork_server import shared_fork_server as shared_fork_server  # noqa: F401  # moved
from launch.session.fork_server import warm_up as warm_up  # noqa: F401  # moved
