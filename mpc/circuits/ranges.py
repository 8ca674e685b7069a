from mpc.party import OutOfRange as OutOfRange  # noqa: F401, RUF100  # moved
from mpc.party import require as require  # noqa: F401, RUF100  # moved
