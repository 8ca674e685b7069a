"""What every party knows of a secret tensor's size, from the program alone."""

from dataclasses import dataclass

import numpy as np

LIMIT = 2**62
"""A number below this many units is in range, and passes every check."""
ROOM = LIMIT * 11 // 8
"""No secret gets beyond this. The margin lets checks be coarse, and spares most sums any check."""


@dataclass(frozen=True, slots=True)
class Span:
    """Every entry lies in [low, high], in units, unless a check has failed before."""

    low: int
    high: int

    @classmethod
    def of(cls, public: np.ndarray) -> "Span":
        return cls(int(public.min()), int(public.max())) if public.size else cls(0, 0)

    @classmethod
    def within(cls, size: int) -> "Span":
        return cls(-size, size)

    @property
    def size(self) -> int:
        return max(-self.low, self.high)

    def __add__(self, other: "Span") -> "Span":
        return Span(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Span") -> "Span":
        return Span(self.low - other.high, self.high - other.low)

    def __mul__(self, other: "Span") -> "Span":
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Span(min(ends), max(ends))

    def __or__(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high))

    def __and__(self, other: "Span") -> "Span":
        """If they do not meet, a check is bound to fail, and any span will do."""
        low = max(self.low, other.low)
        return Span(low, max(low, min(self.high, other.high)))

    def __rshift__(self, places: int) -> "Span":
        """After a rounding, up or down."""
        return Span(self.low >> places, -(-self.high >> places))
