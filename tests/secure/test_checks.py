"""The certified tests on shares, against the same arithmetic in the clear."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from three_parties import reveal, together

from mpc import budget, checks
from mpc.circuits.compare import BATCH
from mpc.circuits.verifier import CheckFailed, Verifier

LIMIT, ONE = budget.FEATURE_LIMIT, budget.WEIGHT_ONE << budget.EXTRA_BITS
HEAVIEST = ((budget.MAX_WEIGHT + 1) << budget.EXTRA_BITS) - 1
NOT_SEPARATED = "the hyperplane does not separate the labels"
NO_MATCH = "a withheld row does not match its weights"


def complaint(check, *secrets):
    def work(party, *shared):
        verifier = Verifier(party)
        verifier.require(*check(party, *shared))
        verifier.conclude()

    try:
        together(work, *secrets)
    except CheckFailed as failure:
        return str(failure)
    return None


def bounded_values(check, *secrets):
    return together(
        lambda party, *shared: [reveal(party, bound.values) for bound in check(party, *shared)],
        *secrets,
    )


def cone_of(rays):
    return lambda party, *shared: checks.in_cone(party, *shared, np.array(rays))


def lifted(features):
    return np.pad(features, [(0, 0), (0, 1)], constant_values=budget.CONSTANT)


@pytest.mark.parametrize(
    ("check", "good", "bad", "reason"),
    [
        (checks.features_in_range, [-LIMIT, LIMIT - 1], [-LIMIT - 1, LIMIT], "feature is out"),
        (checks.labels_are_bits, [0, 1], [-1, 2], "neither 0 nor 1"),
        (checks.none_positive, [0, 0], [1], "responsive is withheld"),
    ],
)
def test_inputs_are_held_to_their_ranges(check, good, bad, reason):
    assert complaint(lambda _, x: [check(x)], good) is None
    for value in bad:
        assert reason in complaint(lambda _, x: [check(x)], [*good, value])


@pytest.mark.parametrize(("rows", "width"), [(1, 1), (9, 5), (BATCH // 512 + 1, 512)])
def test_margins_match_numpy(rng, rows, width):
    limit = budget.max_coefficient(width)
    hyperplane = rng.integers(-limit, limit, width + 1)
    features, labels = rng.integers(-LIMIT, LIMIT, (rows, width)), rng.integers(0, 2, rows)
    coefficients, margins = bounded_values(checks.separates, hyperplane, features, labels)
    assert_array_equal(coefficients, hyperplane)
    assert_array_equal(margins, (lifted(features) @ hyperplane) * (2 * labels - 1))


@pytest.mark.parametrize(
    ("points", "expected"),
    [([-1, 1], None), ([0, 1], NOT_SEPARATED), ([-1, 0], NOT_SEPARATED), ([1, -1], NOT_SEPARATED)],
)
def test_a_margin_of_one_separates_and_zero_does_not(points, expected):
    assert complaint(checks.separates, [1, 0], np.c_[points], [0, 1]) == expected


@pytest.mark.parametrize("width", [1, 3, 100])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_score_passes_and_a_larger_coefficient_does_not(width, sign):
    hyperplane = sign * budget.max_coefficient(width) * np.array([-1] * width + [1])
    row = np.full((1, width), -LIMIT), [sign > 0]
    assert complaint(checks.separates, hyperplane, *row) is None
    hyperplane[-1] += sign
    assert "coefficient" in complaint(checks.separates, hyperplane, *row)


def test_sums_of_weights_and_residuals_match_numpy(rng):
    features, weights = rng.integers(-LIMIT, LIMIT, (7, 3)), rng.integers(0, ONE, (7, 5))
    rays = rng.integers(-LIMIT, LIMIT, (5, 4))
    found = bounded_values(cone_of(rays), features, weights)
    shifted = weights @ (rays >> budget.EXTRA_BITS) - lifted(features) * budget.WEIGHT_ONE
    expected = weights, weights.sum(1), weights @ rays - lifted(features) * ONE, shifted
    for actual, plain in zip(found, expected, strict=True):
        assert_array_equal(actual, plain)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("past", "expected"), [(0, None), (1, NO_MATCH)])
def test_a_residual_may_reach_the_tolerance_but_not_pass_it(sign, past, expected):
    cone = cone_of([[0, budget.CONSTANT], [sign, 0]])
    assert complaint(cone, [[0]], [[ONE, budget.max_residual(1) + past]]) == expected


@pytest.mark.parametrize(
    ("spare", "expected"),
    [
        (0, None),
        (-1, "a weight is negative or too large"),
        (HEAVIEST - ONE, None),
        (HEAVIEST - ONE + 1, "a row's weights add up to too much"),
        (2 * HEAVIEST + 2, "a weight is negative or too large"),
    ],
)
def test_weights_are_bounded_even_when_the_row_matches(spare, expected):
    assert complaint(cone_of([[5, budget.CONSTANT], [0, 0]]), [[5]], [[ONE, spare]]) == expected


def test_weights_whose_sum_wraps_the_ring_are_refused():
    weights = np.append(ONE, np.full(1024, HEAVIEST + 1))
    assert weights.sum() == ONE
    cone = cone_of([[5, budget.CONSTANT]] + [[0, 0]] * 1024)
    assert complaint(cone, [[5]], [weights]) == "a row's weights add up to too much"


def test_more_rays_than_a_sum_of_weights_can_hold_are_refused():
    def with_rays(count):
        rays = lifted(np.zeros((count, 1), np.int64))
        return complaint(cone_of(rays), [[0]], ONE * np.eye(1, count))

    assert with_rays(budget.MAX_RAYS) is None
    with pytest.raises(ValueError, match="could wrap"):
        with_rays(budget.MAX_RAYS + 1)


@pytest.mark.parametrize(("count", "width"), [(1, 1), (300, 20)])
def test_a_cone_batch_is_one_batch_of_comparisons(rounds, count, width):
    rays = np.ones((count, width + 1), np.int64)
    rows = checks.cone_batch(rays)

    def work(party, features, weights):
        Verifier(party).require(*checks.in_cone(party, features, weights, rays))

    assert rounds(work, (rows, width), (rows, count)) == 9
