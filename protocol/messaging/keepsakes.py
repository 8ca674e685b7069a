from protocol.messaging.memory import put_in_escrow as leave  # noqa: F401  # moved
from protocol.messaging.memory import read_escrow as recall  # noqa: F401  # moved
