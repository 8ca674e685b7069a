"""The trusted curators that the experiments compare with, and the estimate of the loss."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from plaintext_ref.rados import logistic

RANDOM = np.random.default_rng(0)
EDGES = RANDOM.uniform(-0.5, 0.7, (80, 2))


def test_regression_is_scikit_learns():
    signs = RANDOM.choice([-1, 1], len(EDGES))
    fitted = LogisticRegression(C=1 / 2, fit_intercept=False, tol=1e-8)
    expected = fitted.fit(EDGES * signs[:, None], signs).coef_[0]
    assert logistic.regression(EDGES, ridge=2) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("epsilon", "ridge", "left"),
    [(2, 1, 2 - math.log(25 / 16)), (0.4, 0.25 / math.expm1(0.1), 0.2)],
)
def test_the_perturbed_objective_is_flat_where_its_noise_cancels_the_gradient(epsilon, ridge, left):
    """The noise has a direction of (3, 4), and the mean length of its gamma distribution."""
    random = SimpleNamespace(normal=lambda size: np.array([3, 4]), gamma=lambda d, scale: d * scale)
    theta = logistic.perturbed_objective(EDGES, epsilon, random)
    gradient = ridge * theta - expit(-EDGES @ theta) @ EDGES
    assert -gradient == pytest.approx(np.array([0.6, 0.8]) * 4 / left, rel=1e-3)


def test_gradient_descent_spreads_its_noise_over_its_steps_and_without_it_finds_the_least_loss():
    deviations = []
    random = SimpleNamespace(normal=lambda mean, deviation, size: deviations.append(deviation) or 0)
    theta = logistic.gradient_descent(EDGES, 3, random)
    assert sum((2 / deviation) ** 2 for deviation in deviations) == pytest.approx(1 / 3**2)
    assert theta == pytest.approx(logistic.regression(EDGES, ridge=0), rel=1e-3)


def test_the_sampling_gap_and_its_bound_worked_out():
    # One edge, whose two rados have the losses 1 and 1/3: a mean of 2/3, and a deviation of 1/3.
    edges, theta = [[1]], [math.log(3)]
    assert logistic.sampling_gap(edges, theta, [[0], [1]]) == pytest.approx(0, abs=1e-12)
    assert logistic.sampling_gap(edges, theta, [[1]]) == pytest.approx(math.log(2))
    assert logistic.sampling_bound(edges, theta, 16, 1 / 4) == pytest.approx(math.log(4 / 3))
