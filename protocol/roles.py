"""The names of the roles, as they appear in messages, logs and errors."""

PRODUCER = "producer"
REQUESTER = "requester"
COURT = "court"
CLIENTS = (PRODUCER, REQUESTER, COURT)

TRUSTED = "trusted party"
"""The one party that stands in for the committee in the plaintext engine."""


def producers(count: int) -> tuple[str, ...]:
    """The names of so many producers. A lone one has no number."""
    return (PRODUCER,) if count == 1 else tuple(f"{PRODUCER} {n}" for n in range(1, count + 1))


def is_client(role: str) -> bool:
    """Whether the role is neither a party of the committee nor the trusted party."""
    return role != TRUSTED and not role.startswith("party ")


def committee(size: int) -> tuple[str, ...]:
    """The names of so many parties, numbered from 1."""
    return tuple(f"party {number}" for number in range(1, size + 1))
