from mpc.ring import Floats as Floats  # noqa: F401, RUF100  # moved
from protocol.rados.terms import GRID as GRID  # noqa: F401, RUF100  # moved
from protocol.rados.terms import Scaling as Scaling  # noqa: F401, RUF100  # moved
