import math

import numpy as np
import pytest
from real_data import real
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from plaintext_ref.rados.boosting import radoboost
from plaintext_ref.rados.crafting import edges, rados, uniform_masks
from plaintext_ref.rados.estimator import adaboost, adaboost_on_sample, best_iterate
from plaintext_ref.rados.logistic import log_rado_loss
from protocol.rados import boosting


@pytest.fixture(scope="module", params=["breast cancer", "MAGIC"])
def examples(request):
    if request.param == "MAGIC":
        table = np.loadtxt(real("tabular/magic04.data.gz"), delimiter=",", dtype=str)
        return scale(table[:, :-1].astype(float)), table[:, -1] == "g"
    features, targets = load_breast_cancer(return_X_y=True)
    return scale(features), targets == 1


def crafted(examples):
    table = edges(*examples)
    return rados(table, uniform_masks(250, len(table), np.random.default_rng(0)))


def test_the_boosting_bound_holds_after_every_round(examples):
    for table, learner in (crafted(examples), radoboost), (edges(*examples), adaboost):
        boosted = learner(table, 200)
        losses = np.array([log_rado_loss(table, theta) for theta in boosted.iterates()])
        # Stronger than -Tγ²/2, which it implies.
        assert (losses <= np.cumsum(np.log1p(-(boosted.edges**2))) / 2 + 1e-9).all()
        assert losses[-1] < -0.1
        assert boosted.theta == pytest.approx(boosted.iterates()[-1])


def test_the_best_iterate_is_the_first_with_the_fewest_mistakes(examples):
    features, labels = examples
    boosted = radoboost(crafted(examples), 150)
    expected = min(boosted.iterates(), key=lambda theta: ((features @ theta > 0) != labels).sum())
    assert best_iterate(boosted, features, labels).tolist() == expected.tolist()
    assert expected.tolist() != boosted.theta.tolist()


def test_two_rounds_worked_out():
    # r = 1/4 leaves the weights 0.4 and 0.6 on the scaled rados 1 and -1/2.
    boosted = radoboost([[4], [-2]], 2)
    assert boosted.edges == pytest.approx([1 / 4, 0.4 - 0.6 / 2])
    assert boosted.steps == pytest.approx([math.log(5 / 3) / 8, math.log(11 / 9) / 8])


def test_the_edge_is_clamped_after_the_pick():
    boosted = radoboost([[10, -10], [7, -9]], 1)
    assert (boosted.features[0], boosted.edges[0]) == (1, -0.8)
    assert boosted.theta == pytest.approx([0, -math.log(9) / 20])


@pytest.mark.parametrize("prudence", [None, 1])
def test_the_first_feature_wins_ties_and_empty_ones_are_skipped(prudence):
    column = np.random.default_rng(0).normal(0.3, size=101)
    table = np.outer(column, [0, 1, -1, 2, 1, 1, 1, 1])
    assert set(radoboost(table, 30, prudence=prudence).features) == {1}


def test_empty_rados_teach_nothing():
    assert radoboost(np.zeros((3, 2)), 5).theta.tolist() == [0, 0]


def test_the_prudential_learner_takes_a_short_step_on_the_median_feature():
    boosted = radoboost([[10, 10, 10, 0, 0], [4, -8, -2, 0, 0]], 1, prudence=4)
    assert boosted.theta == pytest.approx([0, 0, math.atanh(0.4) / 40, 0, 0])


def test_weights_still_sum_to_one_after_many_rounds():
    assert radoboost([[3], [3]], 5000).edges == pytest.approx(np.full(5000, 0.8))


def test_adaboost_weighs_examples_by_their_exponential_loss():
    table = np.random.default_rng(0).normal(0.2, size=(50, 4))
    boosted = adaboost(table, 10)
    weights = np.exp(-table @ boosted.iterates()[-2])
    candidates = weights @ table / weights.sum() / np.abs(table).max(axis=0)
    assert boosted.edges[-1] == pytest.approx(max(candidates, key=abs))


def test_adaboost_on_a_sample_sees_that_many_distinct_examples():
    boosted = adaboost_on_sample(np.eye(20), 100, 15, np.random.default_rng(0))
    assert np.count_nonzero(boosted.theta) == 15
    table = np.random.default_rng(0).normal(0.2, size=(20, 3))
    on_all = adaboost_on_sample(table, 5, 20, np.random.default_rng(0))
    assert on_all.theta == pytest.approx(adaboost(table, 5).theta)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: radoboost([[np.nan]], 1), "NaN"),
        (lambda: adaboost([[np.inf]], 1), "infinity"),
        (lambda: radoboost([[1]], 0), "rounds"),
        (lambda: boosting.radoboost(np.eye(1, 2), 1, weak_learner=lambda _: 1), "chose 1"),
        (lambda: boosting.radoboost(np.eye(1, 2), 1, weak_learner=lambda _: -2), "chose -2"),
        (lambda: radoboost([[1]], 1, prudence=0.5), "at least 1"),
        (lambda: radoboost([[1]], 1, prudence=np.nan), "finite"),
        (lambda: best_iterate(radoboost([[1]], 1), [[1, 2]], [True]), "1 features"),
        (lambda: adaboost_on_sample([[1]], 1, 2, np.random.default_rng(0)), "exceeds"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
