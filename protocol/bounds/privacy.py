"""Differential privacy: the noise that a guarantee needs, the noise itself, and the window.

OpenDP does the accounting and the sampling. It and scipy are imported where they are used, because
they are slow to load.
"""

import math
import sys
from collections.abc import Iterable
from functools import cache

import numpy as np

from protocol.errors import BadInput

_LEAST_MULTIPLIER, _GREATEST_MULTIPLIER = 2.0**-6, 2.0**24
_SLACK = 1e-9
_LARGEST_SCALE = 2.0**57  # OpenDP saturates at the ends of int64, which stay 64 deviations away
_BATCH = 1 << 16


def discrete_gaussian(scale: float, shape: int | tuple[int, ...]) -> np.ndarray:
    """Independent int64 noise, with P(k) exactly proportional to exp(-k² / (2·scale²)).

    It takes no seed, because a run with seeded noise is not private. Raises BadInput if the scale
    is not positive, or so large that the noise could overflow.
    """
    from opendp import domains, measurements, metrics, mod

    _require_positive("the scale of the noise", scale)
    if scale > _LARGEST_SCALE:
        raise BadInput(f"noise of scale {scale:g} could overflow int64")
    mod.enable_features("contrib")
    space = domains.vector_domain(domains.atom_domain(T="i64")), metrics.l2_distance(T="i64")
    add_noise = measurements.make_gaussian(*space, scale=float(scale))
    samples = np.zeros(shape, dtype=np.int64)
    for start in range(0, samples.size, _BATCH):
        batch = samples.reshape(-1)[start : start + _BATCH]
        batch[:] = add_noise(batch.tolist())
    return samples


def epsilon_spent(multiplier: float, delta: float) -> float:
    """The ε, at this δ, of Gaussian noise whose deviation is `multiplier` times the sensitivity."""
    from opendp import combinators, domains, measurements, metrics, mod

    mod.enable_features("contrib")
    space = domains.atom_domain(T=float, nan=False), metrics.absolute_distance(T=float)
    gaussian = measurements.make_gaussian(*space, scale=multiplier)
    return float(combinators.make_zCDP_to_approxDP(gaussian).map(1.0).epsilon(float(delta)))


def total_epsilon(multipliers: Iterable[float], delta: float) -> float:
    """The ε, at this δ, of several releases on the same data. Under zCDP, their 1/z² add up."""
    return epsilon_spent(sum(z**-2 for z in multipliers) ** -0.5, delta)


@cache
def noise_multiplier(epsilon: float, delta: float) -> float:
    """The least z such that Gaussian noise of z times the sensitivity is (ε, δ)-DP, through zCDP.

    Raises BadInput if ε or δ is out of range. Every role of a study computes z for itself, and a
    study that is resumed must find the same, so the steps of this search are a format.
    """
    _require_positive("epsilon", epsilon)
    if not 0 < delta < 1:
        raise BadInput(f"delta must be above 0 and below 1, not {delta}")
    too_little, enough = _LEAST_MULTIPLIER, _GREATEST_MULTIPLIER
    if epsilon_spent(enough, delta) > epsilon:
        raise BadInput(f"epsilon {epsilon} is too small at delta {delta}: the noise overflows")
    while enough > too_little * (1 + _SLACK):
        middle = math.sqrt(too_little * enough)
        if epsilon_spent(middle, delta) <= epsilon:
            enough = middle
        else:
            too_little = middle
    return enough * (1 + _SLACK)  # so that the deviation is still enough after its own rounding


def feature_window(examples: int, epsilon: float) -> tuple[int, int, float]:
    """The feature-wise mechanism's window, for an ε of each rado: (low, high, acceptance).

    A rado is kept if low <= K <= high, where K = π_f + m - m₊ is Binomial(m, ½). A uniform rado
    is kept with the probability `acceptance`. Raises BadInput if the window is empty.
    """
    from scipy.stats import binom

    _require_positive("epsilon", epsilon)
    odds = math.exp(-epsilon / 2)
    low = max(1, math.ceil(odds / (1 + odds) * (examples + 1)))  # 1 even if the odds underflow
    if low > examples - low:
        raise BadInput(
            f"the acceptance window is empty for {examples} examples at epsilon {epsilon}"
        )
    return low, int(examples) - low, float(1 - 2 * binom.cdf(low - 1, examples, 0.5))


def feature_wise_guarantee(examples: int, epsilon: float, count: int) -> tuple[float, float]:
    """The (ε, δ) of `count` rados that the window kept. It covers the sensitive column alone.

    δ is the chance that some rado lands on the end of the window that a neighbour cannot reach.
    Raises BadInput if the window is empty.
    """
    from scipy.stats import binom

    _require_positive("the number of rados", count)
    low, high, acceptance = feature_window(examples, epsilon)
    if low == high:
        return count * epsilon / 2, 1.0
    at_the_end = binom.pmf(low, examples, 0.5) / acceptance
    delta = -math.expm1(count * math.log1p(-at_the_end))
    return count * epsilon / 2, max(delta, sys.float_info.min)  # 0 would claim pure DP


def _require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise BadInput(f"{name} must be positive and finite, not {value!r}")
