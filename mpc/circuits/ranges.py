"""The ranges that circuits state, checked by a party that can see the values.

On shares a value out of range gives a wrong result in silence, and only opening it could tell. So
there nothing is checked, and these cost nothing. In a trial run, each raises `OutOfRange`.
"""

from abc import ABC, abstractmethod

import numpy as np

from mpc.circuits import selection
from mpc.circuits.bitslice import LANES
from mpc.party import Party
from mpc.shared import Shared


class OutOfRange(ValueError):
    """An operation was given what it would get wrong on shares."""


class Watcher(ABC):
    """A party of a trial run."""

    @abstractmethod
    def exact(self, secret: Shared) -> np.ndarray:
        """Its values, as integers that arithmetic cannot wrap."""


def require(values: np.ndarray | int, low: int, high: int, rule: str, unit: int = 1) -> None:
    """Unless low <= values <= high, raises OutOfRange with the rule and a value in this unit."""
    flat = np.ravel(values)
    for end in map(int, (flat.min(), flat.max()) if flat.size else ()):
        if not low <= end <= high:
            raise OutOfRange(f"{rule}, and got {end if unit == 1 else end / unit:,}")


def is_negative(party: Party, values: Shared, bits: int = LANES) -> Shared:
    """The integer 1 or 0, for values in [-2^(bits-1), 2^(bits-1)). At most 10 rounds."""
    if isinstance(party, Watcher):
        half = _half("is_negative", bits)
        rule = f"is_negative takes values in [-2^{bits - 1}, 2^{bits - 1})"
        require(party.exact(values), -half, half - 1, rule)
    return selection.is_negative(party, values, bits)


def absolute(party: Party, values: Shared, bits: int = LANES) -> Shared:
    """In the range of `is_negative`, except -2^63. At most 11 rounds."""
    if isinstance(party, Watcher):
        half, is_whole_ring = _half("absolute", bits), bits == LANES
        rule = f"absolute takes values in {'[('[is_whole_ring]}-2^{bits - 1}, 2^{bits - 1})"
        require(party.exact(values), is_whole_ring - half, half - 1, rule)
    return selection.absolute(party, values, bits)


def select(party: Party, condition: Shared, yes: Shared, no: Shared) -> Shared:
    """`yes` where the condition is 1 and `no` where it is 0, for any values. One round."""
    if isinstance(party, Watcher):
        require(chosen := party.exact(condition), 0, 1, "select takes a condition of 0 or 1")
        # The circuit may wrap on its way to the right answer, which the trial would refuse.
        return no + (yes - no) * chosen.astype(np.int64)
    return selection.select(party, condition, yes, no)


def arg_min(party: Party, values: Shared, bits: int = LANES) -> tuple[Shared, Shared]:
    """Along the last axis: a 1 at the first least value and 0 elsewhere, and that value.

    The values along it differ by less than 2^(bits-1).
    """
    if isinstance(party, Watcher):
        half, exact = _half("arg_min", bits), party.exact(values)
        rule = f"arg_min takes values that differ by less than 2^{bits - 1}"
        require(exact.max(-1) - exact.min(-1), 0, half - 1, rule)
    return selection.arg_min(party, values, bits)


def one_hot(party: Party, numbers: Shared, count: int) -> Shared:
    """For numbers in range(count): a new last axis with a 1 at each. At most 10 rounds."""
    if isinstance(party, Watcher):
        require(party.exact(numbers), 0, count - 1, f"one_hot takes numbers in range({count})")
    return selection.one_hot(party, numbers, count)


def _half(operation: str, bits: int) -> int:
    require(bits, 2, LANES, f"{operation} takes 2 to {LANES} bits")
    return 1 << (int(bits) - 1)
