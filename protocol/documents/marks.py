from protocol.documents.privilege.holds import Holds as Holds  # noqa: F401  # moved
from protocol.documents.privilege.holds import Protected as Protected  # noqa: F401  # moved
from protocol.documents.privilege.marks import COPY as COPY  # noqa: F401  # moved
from protocol.documents.privilege.marks import NEAR_COPY as NEAR_COPY  # noqa: F401  # moved
from protocol.documents.privilege.marks import THREAD as THREAD  # noqa: F401  # moved
from protocol.documents.privilege.marks import cover as cover  # noqa: F401  # moved
