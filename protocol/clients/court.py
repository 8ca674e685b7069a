from protocol.clients.reader import Court as Court  # noqa: F401, RUF100  # moved
from protocol.clients.reader import remainder as remainder  # noqa: F401, RUF100  # moved
