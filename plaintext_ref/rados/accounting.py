"""How much noise a guarantee needs, and what the feature-wise window guarantees."""

import math
import sys
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from plaintext_ref.rados import checks

_LEAST_MULTIPLIER, _GREATEST_MULTIPLIER = 2.0**-6, 2.0**24
_SLACK = 1e-9


class Window(NamedTuple):
    """low <= K <= high, which a uniform rado meets with probability `acceptance`."""

    low: int
    high: int
    acceptance: float


@cache
def noise_multiplier(epsilon: float, delta: float) -> float:
    """z such that Gaussian noise of deviation Δ·z is (ε, δ)-DP, by way of zCDP."""
    checks.require_positive("epsilon", epsilon)
    checks.require_positive("delta", delta)
    if delta >= 1:
        raise ValueError(f"delta must be below 1, not {delta}")
    too_little, enough = _LEAST_MULTIPLIER, _GREATEST_MULTIPLIER
    if epsilon_spent(enough, delta) > epsilon:
        raise ValueError(f"epsilon {epsilon} is too small at delta {delta}: the noise overflows")
    while enough > too_little * (1 + _SLACK):
        middle = math.sqrt(too_little * enough)
        if epsilon_spent(middle, delta) <= epsilon:
            enough = middle
        else:
            too_little = middle
    return enough * (1 + _SLACK)  # so that Δ·z is still enough after its own rounding


def feature_window(rows: int, epsilon: float) -> Window:
    """The window on K = π_f + m - m₊, which is Binomial(m, ½). Here ε is per rado."""
    from scipy.stats import binom

    checks.require_count("the number of examples", rows)
    checks.require_positive("epsilon", epsilon)
    odds = math.exp(-epsilon / 2)
    low = max(1, math.ceil(odds / (1 + odds) * (rows + 1)))  # β is positive even if it underflows
    if low > rows - low:
        raise ValueError(f"the acceptance window is empty for {rows} examples at epsilon {epsilon}")
    return Window(low, int(rows) - low, float(1 - 2 * binom.cdf(low - 1, rows, 0.5)))


def feature_wise_guarantee(rows: int, epsilon: float, count: int) -> tuple[float, float]:
    """(ε, δ) for `count` accepted rados. It covers the sensitive column alone.

    δ is the chance that some rado lands on the end of the window that a neighbour cannot reach.
    """
    from scipy.stats import binom

    checks.require_count("the number of rados", count)
    window = feature_window(rows, epsilon)
    if window.low == window.high:
        return count * epsilon / 2, 1.0
    at_the_end = binom.pmf(window.low, rows, 0.5) / window.acceptance
    delta = -math.expm1(count * math.log1p(-at_the_end))
    return count * epsilon / 2, max(delta, sys.float_info.min)  # 0 would claim pure DP


def total_epsilon(multipliers: Iterable[float], delta: float) -> float:
    """Of several releases on the same data. Under zCDP, their values of 1/z² add up."""
    return epsilon_spent(sum(z**-2 for z in multipliers) ** -0.5, delta)


def epsilon_spent(multiplier: float, delta: float) -> float:
    from opendp import combinators, domains, measurements, metrics, mod

    mod.enable_features("contrib")
    space = domains.atom_domain(T=float, nan=False), metrics.absolute_distance(T=float)
    gaussian = measurements.make_gaussian(*space, scale=multiplier)
    return float(combinators.make_zCDP_to_approxDP(gaussian).map(1.0).epsilon(float(delta)))
