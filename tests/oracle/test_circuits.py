"""Circuits that whole matters use, against the clear, where one unit decides."""

import numpy as np
import pytest
from three_parties import together

from mpc import budget, checks
from mpc.circuits import fixed_point
from mpc.circuits.verifier import CheckFailed, Verifier
from plaintext_ref.svm import Linear


@pytest.mark.parametrize("is_public", [True, False])
def test_a_row_is_produced_if_the_reference_calls_it_responsive(is_public):
    points = np.array([[x, y] for x in (-1, 0, 1) for y in (2**15 - 1, 2**15)])  # one ties
    classifier = np.array([1, 2, -1])

    def work(party, shared, features):
        return np.concatenate(
            [*checks.produced(party, classifier if is_public else shared, features)]
        )

    expected = map(Linear((1, 2), -budget.CONSTANT), points.tolist())
    assert together(work, classifier, points).tolist() == list(expected)


@pytest.mark.parametrize(
    ("features", "complaint"),
    [([[5, 7], [5, 8]], None), ([[5, 8], [5, 6]], "has some"), ([[5, 7], [5, 7]], "not listed")],
)
def test_only_the_first_row_is_blank(features, complaint):
    def work(party, shared):
        verifier = Verifier(party)
        verifier.require(*checks.only_these_are_blank(party, shared, [0], np.array([5, 7])))
        verifier.conclude()
        return True

    if complaint:
        with pytest.raises(CheckFailed, match=complaint):
            together(work, features)
    else:
        assert together(work, features)


def test_a_constant_is_the_nearest_fixed_point_number():
    for value in 1, -0.5, 0.8, 1 / 3:
        assert abs(fixed_point.fixed(value) - value * 2**fixed_point.BITS) <= 0.5
