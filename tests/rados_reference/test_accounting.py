import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import optimize, stats

from plaintext_ref.rados.accounting import total_epsilon
from plaintext_ref.rados.mechanisms import GRID, feature_wise
from protocol.bounds.privacy import feature_window, feature_wise_guarantee, noise_multiplier


@pytest.mark.parametrize(("epsilon", "expected"), [(0.1, 33.98), (1, 4.045), (10, 0.5296)])
def test_the_multiplier_is_enough_and_no_more(epsilon, expected):
    z = noise_multiplier(epsilon, 1e-5)
    assert z == pytest.approx(expected, rel=1e-4)

    def log_delta(order):  # Canonne, Kamath and Steinke's conversion, at ρ = 1/(2z²)
        excess = (order - 1) * (order / (2 * z * z) - epsilon)
        return excess + order * math.log1p(-1 / order) - math.log(order - 1)

    delta = math.exp(optimize.minimize_scalar(log_delta, bounds=(1.01, 1000)).fun)
    assert 0.9999e-5 < delta <= 1e-5


@pytest.mark.parametrize("epsilon", [0.001, 1000])
@pytest.mark.parametrize("delta", [1e-15, 0.999])
def test_the_noise_is_enough_at_the_limits_of_a_recipe(epsilon, delta):
    assert total_epsilon([noise_multiplier(epsilon, delta)], delta) <= epsilon


def outcomes(signs, epsilon, count):
    """The exact law of `count` accepted rados, and the acceptance rate."""
    masks = np.array(list(itertools.product([False, True], repeat=len(signs))))
    accepted = feature_wise(GRID * np.array(signs)[:, None], masks, 0, epsilon)[:, 0].tolist()
    one = {value: times / len(accepted) for value, times in Counter(accepted).items()}
    law = {run: math.prod(map(one.get, run)) for run in itertools.product(one, repeat=count)}
    return law, len(accepted) / len(masks)


@pytest.mark.parametrize(("rows", "epsilon"), [(8, 0.5), (9, 1), (12, 1), (11, 3), (6, 2000)])
@pytest.mark.parametrize("count", [1, 3])
def test_the_exact_delta_matches_enumeration(rows, epsilon, count):
    total, delta = feature_wise_guarantee(rows, epsilon, count)
    assert total == count * epsilon / 2
    factor = math.exp(min(total, 700))
    laws = [outcomes([1] * plus + [-1] * (rows - plus), epsilon, count) for plus in range(rows + 1)]
    for pair in itertools.pairwise(laws):
        for (here, acceptance), (there, _) in itertools.permutations(pair):
            needed = sum(max(0, p - factor * there.get(run, 0)) for run, p in here.items())
            assert needed == pytest.approx(delta)
            assert acceptance == pytest.approx(feature_window(rows, epsilon)[2])


def test_a_thousand_examples():
    assert feature_window(1000, 0.1) == pytest.approx((488, 512, 0.571), abs=5e-4)
    assert feature_wise_guarantee(1000, 0.1, 1) == pytest.approx((0.05, 0.033), abs=5e-4)


def test_millions_of_examples_follow_the_normal_limit():
    rows = 5_000_000
    low, high, acceptance = feature_window(rows, 0.001)
    deviation = math.sqrt(rows) / 2
    assert acceptance == pytest.approx(2 * stats.norm.cdf((high - low + 1) / 2 / deviation) - 1)
    at_the_end = stats.norm.pdf(low, rows / 2, deviation) / acceptance
    assert feature_wise_guarantee(rows, 0.001, 1)[1] == pytest.approx(at_the_end, rel=1e-5)
    assert 0 < feature_wise_guarantee(rows, 1, 1000)[1] < 1e-300


def test_an_epsilon_that_no_noise_can_meet_is_refused():
    with pytest.raises(ValueError, match="too small"):
        noise_multiplier(1e-9, 1e-12)
