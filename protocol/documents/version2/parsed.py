"""To be deleted once the review page calls `readers.pictures`."""

from typing import NamedTuple


class Job(NamedTuple):
    data: bytes
    picture: int
