from protocol.solving.disclosure import DisclosureSolver as Obligations  # noqa: F401  # moved
from protocol.solving.disclosure import TooCoarse as TooCoarse  # noqa: F401, RUF100  # moved
from protocol.solving.disclosure import first_few as listed  # noqa: F401  # moved
