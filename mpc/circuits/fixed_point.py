"""Real numbers on shares, as integers in units of 2^-30.

Nothing here can fail within its stated range. An error is stated in those units, and rounds are
those of three parties.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev

from mpc.circuits.selection import absolute, is_negative
from mpc.party import Party
from mpc.shared import Shared

BITS = 30
ONE = 1 << BITS
MAX_ODDS = 0.8
_SERIES = Chebyshev.interpolate(np.arctanh, 21, domain=(0, MAX_ODDS)).coef


def fixed(value: float) -> int:
    return round(value * ONE)


def product(party: Party, left: Shared, right: Shared) -> Shared:
    """For products below 4 in size. Off by less than 1 unit. Takes 3 rounds."""
    return party.truncate(party.multiply(left, right), BITS)


def reciprocal(party: Party, values: Shared, low: float, high: float) -> Shared:
    """1/x for x in [low, high], within [1/15, 15]. Off by less than 2 + 1/x units.

    Newton's method takes 6 rounds a step: 5 steps for [0.5, 1], and 6 for [0.19, 1.01].
    """
    if not 1 / 15 <= low < high <= 15:
        raise ValueError("a step towards this reciprocal would not fit a product")
    steps = math.ceil(math.log2((BITS + 4) / math.log2((high + low) / (high - low))))
    estimate = party.constant(np.full(values.shape, fixed(2 / (low + high))))
    for _ in range(steps):
        estimate = estimate + product(party, estimate, ONE - product(party, values, estimate))
    return estimate


def half_log_odds(party: Party, edges: Shared) -> Shared:
    """½·log((1 + r)/(1 - r)) for r in [0, 0.8]. Off by less than 256 units. Takes 68 rounds."""
    x = party.truncate(edges * fixed(2 / MAX_ODDS), BITS) - ONE
    last = before = party.constant(np.zeros(edges.shape, np.int64))
    for coefficient in _SERIES[:0:-1]:  # Clenshaw's recurrence
        last, before = product(party, 2 * x, last) - before + fixed(coefficient), last
    return product(party, x, last) - before + fixed(_SERIES[0])


@dataclass(frozen=True)
class Magnitude:
    length: Shared
    """The number of bits in |x|."""
    factor: Shared
    """2^(bits - length), which moves |x| into [2^(bits-1), 2^bits). For x = 0 it is 0."""
    nonzero: Shared


def magnitude(party: Party, values: Shared, bits: int) -> Magnitude:
    """For |x| < 2^bits, with bits <= 62. Exact. Takes at most 19 rounds."""
    powers = 1 << np.arange(bits)
    sizes = absolute(party, values, bits + 1)
    reaches = 1 - is_negative(party, sizes[..., None] - powers, bits + 1)
    # Reaching 2^0 sets the factor to 2^(bits-1), and each further power halves it.
    changes = np.diff(powers[::-1], prepend=0)
    return Magnitude(reaches.sum(-1), reaches @ changes, reaches[..., 0])


def mantissa(party: Party, values: Shared, factor: Shared, bits: int) -> Shared:
    """x / 2^length, given that `Magnitude`'s factor. Off by less than 1 unit. Takes 3 rounds."""
    return party.truncate(party.multiply(values, factor), bits - BITS)
