"""Every answer rests on these checks, so each clause has a forgery that only it catches."""

import pytest

from plaintext_ref.separability import Hyperplane, Overlap


def test_true_certificates_hold():
    assert Hyperplane((1,), 1).holds_for([(2,)], [(0,)])
    assert Overlap((2,), (1, 1)).holds_for([(1,)], [(0,), (2,)])


@pytest.mark.parametrize(
    "forgery",
    [
        pytest.param(Hyperplane((1,), 4), id="touches a positive"),
        pytest.param(Hyperplane((1,), 2), id="touches a negative"),
        pytest.param(Hyperplane((1, 0), 3), id="wrong dimension"),
        pytest.param(Overlap((0,), (0, 0)), id="no weight"),
        pytest.param(Overlap((1,), (-1, 2)), id="negative weight"),
        pytest.param(Overlap((1,), (0, 2)), id="unequal totals"),
        pytest.param(Overlap((2,), (1, 1)), id="unequal means"),
        pytest.param(Overlap((1, 1), (0, 2)), id="weight on no positive"),
    ],
)
def test_a_forgery_fails(forgery):
    assert not forgery.holds_for([(4,)], [(0,), (2,)])


def test_weight_on_a_negative_that_does_not_exist_fails():
    assert not Overlap((2,), (1, 1)).holds_for([(1,)], [(2,)])
