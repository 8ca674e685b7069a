"""What Gaussian noise guarantees, and what the feature-wise window does, from the definitions.

The conversion from zCDP is Corollary 13 of Canonne, Kamath and Steinke, "The Discrete Gaussian for
Differential Privacy" (2020). Every function raises ValueError for an argument out of its range.
"""

import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from plaintext_ref.rados import checks


def gaussian_masses(scale: float) -> dict[int, float]:
    """P(k) of the discrete Gaussian, for each k within ten deviations of zero."""
    checks.require_positive("the scale of the noise", scale)
    reach = math.ceil(10 * scale)
    masses = {k: math.exp(-(k**2) / (2 * scale**2)) for k in range(-reach, reach + 1)}
    total = sum(masses.values())
    return {k: mass / total for k, mass in masses.items()}


def total_epsilon(multipliers: Iterable[float], delta: float) -> float:
    """ε, at this δ, of releases whose noise is z times their sensitivity, for each z."""
    from scipy.optimize import minimize_scalar

    rho = sum(1 / (2 * z**2) for z in multipliers)

    def epsilon_at(log_excess: float) -> float:
        alpha = 1 + math.exp(log_excess)  # the order of the Rényi divergence
        penalty = (math.log(1 / delta) - math.log(alpha)) / (alpha - 1)
        return alpha * rho + penalty + math.log(1 - 1 / alpha)

    return max(0.0, float(minimize_scalar(epsilon_at, bounds=(-15, 30)).fun))


def noise_multiplier(epsilon: float, delta: float) -> float:
    """The z at which one release spends exactly ε."""
    from scipy.optimize import brentq

    checks.require_positive("epsilon", epsilon)
    if not 0 < delta < 1:
        raise ValueError(f"delta must be above 0 and below 1, not {delta}")
    return float(brentq(lambda z: total_epsilon([z], delta) - epsilon, 1e-3, 1e9))


def feature_window(examples: int, epsilon: float) -> list[int]:
    """The values of K = π_f + m - m₊ at which a rado is kept, for an ε of each rado.

    They lie at least β(m + 1) from both 0 and m, where β = 1 / (1 + exp(ε/2)).
    """
    checks.require_positive("epsilon", epsilon)
    margin = (examples + 1) / (1 + Decimal(epsilon / 2).exp())
    window = [k for k in range(examples + 1) if margin <= k and margin <= examples - k]
    if not window:
        raise ValueError(f"the window is empty for {examples} examples at epsilon {epsilon}")
    return window


def acceptance(examples: int, epsilon: float) -> Fraction:
    """The chance that a uniform rado is kept. K is Binomial(m, ½)."""
    kept = sum(math.comb(examples, k) for k in feature_window(examples, epsilon))
    return Fraction(kept, 2**examples)


def feature_wise_guarantee(examples: int, epsilon: float, count: int) -> tuple[float, Fraction]:
    """(ε, δ) of `count` kept rados. δ is the chance that some K is the lowest of its window."""
    checks.require_count("the number of rados", count)
    lowest = feature_window(examples, epsilon)[0]
    at_the_end = Fraction(math.comb(examples, lowest), 2**examples) / acceptance(examples, epsilon)
    return count * epsilon / 2, 1 - (1 - at_the_end) ** count
