"""Real numbers on shares, as integers in units of 2^-30. Nothing here opens anything.

An error is stated in those units, and rounds are those of three passive parties. Within its stated
range an operation cannot fail. Outside it, it is wrong on shares, and raises `OutOfRange` in a
trial run.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev

from mpc.circuits.selection import absolute, is_negative
from mpc.party import Party, TrialRun, require
from mpc.shared import Shared

BITS = 30
ONE = 1 << BITS
MAX_ODDS = 0.8
_MAX_TRUNCATED = (1 << 62) - ONE
_SERIES = Chebyshev.interpolate(np.arctanh, 21, domain=(0, MAX_ODDS)).coef


def fixed(value: float) -> int:
    """A public number, to the nearest unit."""
    return round(value * ONE)


def multiply(party: Party, left: Shared, right: Shared) -> Shared:
    """x·y, for factors and products up to 2^31 in size. Off by less than 1 unit. Takes 5 rounds."""
    if isinstance(party, TrialRun):
        x, y = party.exact(left), party.exact(right)
        rule = "fixed_point.multiply takes factors and products up to 2^31 in size"
        for values, unit in ((x, ONE), (y, ONE), (x * y, ONE**2)):
            require(values, -(unit << 31), unit << 31, rule, unit)
    # Only the product of the fractions has twice the places, and that is below 1.
    both = Shared.concatenate([left.reshape(-1), right.reshape(-1)])
    wholes = party.truncate(both, BITS)
    left_whole = wholes[: left.size].reshape(*left.shape)
    right_whole = wholes[left.size :].reshape(*right.shape)
    left_part, right_part = left - left_whole * ONE, right - right_whole * ONE
    shape = np.broadcast_shapes(left.shape, right.shape)

    def stacked(*factors: Shared) -> Shared:
        return Shared.stack([factor.map(lambda x: np.broadcast_to(x, shape)) for factor in factors])

    terms = party.multiply(
        stacked(left_whole, left_part, left_part), stacked(right, right_whole, right_part)
    )
    return terms[0] + terms[1] + party.truncate(terms[2], BITS)


def product(party: Party, left: Shared, right: Shared) -> Shared:
    """As `multiply`, but only for products below 4 in size. Takes 3 rounds."""
    if isinstance(party, TrialRun):
        rule = "fixed_point.product takes products below 4 in size (fixed_point.multiply, to 2^31)"
        exact = party.exact(left) * party.exact(right)
        require(exact, -_MAX_TRUNCATED, _MAX_TRUNCATED, rule, ONE**2)
    return party.truncate(party.multiply(left, right), BITS)


def reciprocal(party: Party, values: Shared, low: float, high: float) -> Shared:
    """1/x for x in [low, high]. Off by less than 2 + 1/x units.

    Newton's method takes 6 rounds a step: 5 steps for [0.5, 1], and 6 for [0.19, 1.01]. Raises
    `ValueError` unless the interval lies within [1/15, 15].
    """
    if not 1 / 15 <= low < high <= 15:
        raise ValueError("a step towards this reciprocal would not fit a product")
    _require_within(party, values, low, high, "reciprocal")
    steps = math.ceil(math.log2((BITS + 4) / math.log2((high + low) / (high - low))))
    estimate = party.constant(np.full(values.shape, fixed(2 / (low + high))))
    for _ in range(steps):
        estimate = estimate + product(party, estimate, ONE - product(party, values, estimate))
    return estimate


def half_log_odds(party: Party, edges: Shared) -> Shared:
    """½·log((1 + r)/(1 - r)) for r in [0, 0.8]. Off by less than 256 units. Takes 68 rounds."""
    _require_within(party, edges, 0, MAX_ODDS, "half_log_odds")
    x = party.truncate(edges * fixed(2 / MAX_ODDS), BITS) - ONE
    last = before = party.constant(np.zeros(edges.shape, np.int64))
    for coefficient in _SERIES[:0:-1]:  # Clenshaw's recurrence
        last, before = product(party, 2 * x, last) - before + fixed(coefficient), last
    return product(party, x, last) - before + fixed(_SERIES[0])


@dataclass(frozen=True)
class Magnitude:
    """The size of each secret x, as plain secret integers. `nonzero` is 1 or 0."""

    length: Shared
    """The number of bits in |x|."""
    factor: Shared
    """2^(bits - length), which moves |x| into [2^(bits-1), 2^bits). For x = 0 it is 0."""
    nonzero: Shared


def magnitude(party: Party, values: Shared, bits: int) -> Magnitude:
    """The size of x, for |x| < 2^bits and bits <= 62. Exact. Takes at most 19 rounds."""
    if isinstance(party, TrialRun):
        require(bits, 1, 62, "fixed_point.magnitude takes 1 to 62 bits")
        most = (1 << bits) - 1
        require(party.exact(values), -most, most, f"fixed_point.magnitude takes |x| < 2^{bits}")
    powers = 1 << np.arange(bits)
    sizes = absolute(party, values, bits + 1)
    reaches = 1 - is_negative(party, sizes[..., None] - powers, bits + 1)
    # Reaching 2^0 sets the factor to 2^(bits-1), and each further power halves it.
    changes = np.diff(powers[::-1], prepend=0)
    return Magnitude(reaches.sum(-1), reaches @ changes, reaches[..., 0])


def mantissa(party: Party, values: Shared, factor: Shared, bits: int) -> Shared:
    """x / 2^length, given the factor of a `magnitude` with the same 31 to 62 bits.

    For |x · factor| < 2^bits. Off by less than 1 unit. Takes 3 rounds.
    """
    if isinstance(party, TrialRun):
        require(bits, BITS + 1, 62, f"fixed_point.mantissa takes {BITS + 1} to 62 bits")
        most, rule = (1 << bits) - 1, f"fixed_point.mantissa takes |x * factor| < 2^{bits}"
        require(party.exact(values) * party.exact(factor), -most, most, rule)
    return party.truncate(party.multiply(values, factor), bits - BITS)


def _require_within(party: Party, values: Shared, low: float, high: float, operation: str) -> None:
    if isinstance(party, TrialRun):
        rule = f"fixed_point.{operation} takes values in [{low:g}, {high:g}]"
        require(party.exact(values), math.floor(low * ONE), math.ceil(high * ONE), rule, ONE)
