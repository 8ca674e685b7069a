"""What the owners, the parties and the receiver agree on, and the messages of their pooling."""

from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.ring import Floats, Ring, spans
from protocol.messaging.messages import Count, Message

GRID = 1 << 16
"""The integer that stands for 1 in an edge or a rado."""

_BLOCK_ROWS = 1 << 14
_INTERCEPT = 0.5  # at 1 it takes so much of an edge's length that noise drowns the features

Mechanism = Literal[
    "none", "feature-wise", "noisy-examples", "noisy-rados", "noisy-moments", "noisy-newton"
]
BY_MOMENTS = "noisy-moments", "noisy-newton"
"""The owners send moments, and no rados."""

RECEIVER = "receiver"


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The public map from an owner's examples to integer edges.

    Each feature becomes (x - centre) / scale. Raises ValueError if the fields do not fit together.
    """

    columns: tuple[str, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    unit: bool = False
    """Whether features are then clipped to ±1, given an intercept and brought to length 1."""
    sensitive: int | None = None
    """A column that becomes +1 where it is positive and -1 elsewhere, whatever its statistics."""
    intercept: bool = False
    """Whether rows that are not `unit` get a last entry of 1."""

    def __post_init__(self) -> None:
        if not len(self.columns) == len(self.centres) == len(self.scales) > 0:
            raise ValueError("each column needs one centre and one scale")
        if not np.isfinite([self.centres, self.scales]).all() or min(self.scales) <= 0:
            raise ValueError("centres must be finite, and scales finite and positive")
        if self.sensitive not in (None, *range(len(self.columns))):
            raise ValueError("the sensitive column does not exist")

    @property
    def dimensions(self) -> int:
        """The width of a scaled row, with its intercept if it has one."""
        return len(self.columns) + (self.unit or self.intercept)

    def rows(self, values: Floats) -> Floats:
        """The scaled row of each example, from its features in their own units."""
        with np.errstate(over="ignore"):
            rows = (values - self.centres) / self.scales
        if self.sensitive is not None:
            rows[:, self.sensitive] = np.where(values[:, self.sensitive] > 0, 1, -1)
        if not self.unit:
            return np.column_stack([rows, np.ones(len(rows))]) if self.intercept else rows
        rows = np.column_stack([rows.clip(-1, 1), np.full(len(rows), _INTERCEPT)])
        # A shade under 1, so that no rounding can carry an edge past the stated sensitivity.
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) * (1 + 2**-30))

    def edges(self, values: Floats, labels: NDArray[np.bool_]) -> Ring:
        """y·x on the grid, rounded towards zero so that its length never grows."""
        edges = np.empty((len(values), self.dimensions), np.int64)
        for at in spans(len(values), _BLOCK_ROWS):
            edges[at] = self.rows(values[at]) * np.where(labels[at], GRID, -GRID)[:, None]
        return edges


class Window(msgspec.Struct, frozen=True):
    """The feature-wise test: keep a rado if low <= π_f + m - m₊ <= high."""

    column: int
    low: int
    high: int


class Pooling(msgspec.Struct, frozen=True):
    """The public terms of one pooling."""

    rows: tuple[int, ...]
    """How many examples each owner has."""
    dimensions: int
    count: int
    """How many rados are made."""
    support: float | None = None
    """The fraction of an owner's examples in each rado, if that is fixed."""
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
        """The owners' role names, in the order of `rows`."""
        return [f"owner {number + 1}" for number in range(len(self.rows))]


class AskRados(Message, frozen=True):
    """Asks an owner for as many rados as the terms state, with fresh masks."""


class Rados(Message, frozen=True):
    """Secret: `rados`, and for the feature-wise mechanism `positives`, the owner's part of m₊."""

    overlap: Count = 0
    """For noisy rados: the most rados that one example is in. Masks depend on no data."""


class AskMoments(Message, frozen=True):
    """Asks an owner for the moments of its edges."""


class AskStep(Message, frozen=True):
    """Asks an owner for the moments of one step of Newton's method.

    Secret, after the first step: the last step's noisy `moments`.
    """

    number: Count


class Moments(Message, frozen=True):
    """Secret: `moments`, which are Σe and then the upper triangle of Σeeᵀ."""
