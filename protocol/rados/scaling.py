"""The public map from an owner's examples to integer edges."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.ring import Ring, spans

Floats = NDArray[np.float64]

GRID = 1 << 16
"""The integer that stands for 1 in an edge or a rado."""

_BLOCK_ROWS = 1 << 14
_INTERCEPT = 0.5  # at 1 it takes so much of an edge's length that noise drowns the features


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each feature becomes (x - centre) / scale."""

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
        return len(self.columns) + (self.unit or self.intercept)

    def rows(self, values: Floats) -> Floats:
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
