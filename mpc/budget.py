"""How the certified tests spend the ring's 64 bits. The producer and the parties both read this.

Every product that a check forms is shown to stay within the ring, so an integer relation that holds
modulo 2^64 holds over the integers.
"""

import numpy as np

from mpc.ring import Ring

FEATURE_LIMIT = 1 << 16
"""Features lie in [-FEATURE_LIMIT, FEATURE_LIMIT)."""

CONSTANT = FEATURE_LIMIT
"""The last coordinate of every row. Were it small, the tolerance would let a row be rescaled."""

WEIGHT_ONE = 1 << 30
"""The integer that stands for a weight of 1."""

EXTRA_BITS = 8
"""Further fractional bits of a weight: as many as `checks.in_cone` can keep from wrapping."""

MAX_WEIGHT = (WEIGHT_ONE << 16) - 1
"""Bounds each weight and each row's sum of weights."""

MAX_RAYS = 1 << 16
"""So that a row's sum of weights cannot wrap before it is checked."""

MAX_SCORE = 1 << 62


def max_coefficient(dimensions: int) -> int:
    """The largest hyperplane coefficient that keeps a row's score below MAX_SCORE."""
    return (MAX_SCORE // FEATURE_LIMIT - 1) // (dimensions + 1)


def max_residual(dimensions: int) -> int:
    """The tolerance τ, in units of a weight's last bit: twice what rounding d + 1 can cost."""
    return (dimensions + 1) * FEATURE_LIMIT


def oblivious_residual(dimensions: int) -> int:
    """The τ of the oblivious search, for weights without the extra bits.

    It is looser than `max_residual`: about 2^-22 of a feature's range.
    """
    return max(max_residual(dimensions), WEIGHT_ONE >> 5)


def refined_residual(dimensions: int) -> int:
    """The oblivious solver's τ once its weights have the extra bits, in their units."""
    return 4 * max_residual(dimensions)


def max_distance(dimensions: int, oblivious: bool) -> float:
    """How far a withheld row can be from a safe point, in each feature, in integer steps.

    That is 2τ: one for the feature, and one for rescaling by the constant coordinate.
    """
    residual = refined_residual(dimensions) if oblivious else max_residual(dimensions)
    return 2 * residual / (WEIGHT_ONE << EXTRA_BITS)


def max_distance_in_format_1(dimensions: int, oblivious: bool) -> float:
    """`max_distance` as a stored matter of format 1 reports it: its weights had no extra bits."""
    residual = oblivious_residual(dimensions) if oblivious else max_residual(dimensions)
    return 2 * residual / WEIGHT_ONE


def lift(features: Ring) -> Ring:
    """x̃ = (x, CONSTANT) for each row."""
    return np.column_stack([features, np.full(len(features), CONSTANT)])


def rays(features: Ring, positive: np.ndarray) -> Ring:
    """x̃ for each negative row and -x̃ for each positive one."""
    return np.where(positive[:, None], -1, 1) * lift(features)
