"""What the owners, the parties and the receiver agree on, and the messages of their pooling."""

from typing import Literal

import msgspec

from protocol.messaging.messages import Count, Final, Message

Mechanism = Literal[
    "none", "feature-wise", "noisy-examples", "noisy-rados", "noisy-moments", "noisy-newton"
]
BY_MOMENTS = "noisy-moments", "noisy-newton"
"""The owners send moments, and no rados."""

RECEIVER = "receiver"


class Window(msgspec.Struct, frozen=True):
    """The feature-wise test: keep a rado if low <= π_f + m - m₊ <= high."""

    column: int
    low: int
    high: int


class Pooling(msgspec.Struct, frozen=True):
    rows: tuple[int, ...]
    """How many examples each owner has."""
    dimensions: int
    count: int
    """How many rados are made."""
    support: float | None = None
    """The fraction of her examples that an owner keeps in each rado, if that is fixed."""
    mechanism: Mechanism = "none"
    multiplier: float = 0
    """z: the noise's standard deviation for each unit of sensitivity."""
    window: Window | None = None
    rounds: int = 0
    """Of boosting on shares. With none, the receiver gets the rados or the moments."""
    tempered: bool = False
    """Whether the rados are tempered before they are boosted."""
    doubt: float = 0
    """The part of the first edge that boosting takes off every edge."""
    steps: int = 0
    """Of Newton's method. The multiplier is that of each."""

    @property
    def owners(self) -> list[str]:
        return [f"owner {number + 1}" for number in range(len(self.rows))]


class AskRados(Message, frozen=True):
    """For as many as the terms state, with fresh masks."""


class Rados(Message, frozen=True):
    """Secret: `rados`, and for the feature-wise mechanism `positives`, her part of m₊."""

    overlap: Count = 0
    """For noisy rados: the most that one of her examples is in. Masks depend on no data."""


class AskMoments(Message, frozen=True):
    pass


class AskStep(Message, frozen=True):
    """For her moments at a step of Newton's method. Secret, after the first: the last `moments`."""

    number: Count


class Moments(Message, frozen=True):
    """Secret: `moments`, which are Σe and then the upper triangle of Σeeᵀ."""


class Ending(Final, frozen=True):
    """Secret, for the receiver alone: `result`."""


FromCurator = AskRados | AskMoments | AskStep | Ending
