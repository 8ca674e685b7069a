from mpc.ring import Shape as Shape  # noqa: F401, RUF100  # moved
from protocol.bounds.privacy import discrete_gaussian as discrete_gaussian  # noqa: F401, RUF100  # moved
