"""The product's statistics against the reference's, with which they share no code.

`test_breakage.py` runs every test here again with one function broken, so none takes an argument.
"""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from plaintext_ref import audit, recall, recall_bound
from plaintext_ref.rados import accounting
from plaintext_ref.rados import boosting as reference_boosting
from protocol.bounds import privacy, ranking
from protocol.bounds import recall as bounds
from protocol.rados import boosting
from protocol.rados.terms import GRID


def histories():
    """The steps of small matters: clean, with hits, and with draws that nobody could judge."""
    random = np.random.default_rng(0)
    for hits, unjudged, _ in product([0, 0.06], [0, 0.03, 0.3], range(4)):
        kinds = "claimed", "probe", "sample", "chase", "sample"
        chances = [hits, unjudged, 1 - hits - unjudged]
        yield [(kind, random.choice([True, None, False], 15, p=chances).tolist()) for kind in kinds]


def test_the_bound_that_holds_at_any_stop():
    for number, steps in enumerate(histories()):
        confidence = [0.5, 0.9, Fraction(191, 200)][number % 3]
        spotted = Fraction(1) if number % 4 else Fraction(9, 10)
        ledger = bounds.Ledger(150, confidence, spotted=spotted)
        history = recall_bound.History(150, confidence, spotted, exact=number % 5 > 0)
        for kind, labels in steps:
            {"claimed": ledger.claimed, "sample": ledger.drew}.get(kind, ledger.picked)(labels)
            history.steps.append((kind, labels))
            assert ledger.missed_at_most() == history.missed_at_most()
            for missed in 0, 4, 20, 200:
                assert ledger.draws_to_prove(missed) == history.draws_to_prove(missed)
                assert ledger.is_hopeless(missed) == history.is_hopeless(missed)


def test_a_long_sample_loses_nothing_to_rounding():
    labels = np.random.default_rng(1).choice([True, False], 200, p=[0.02, 0.98]).tolist()
    (ledger := bounds.Ledger(2_000_000, 0.999)).drew(labels)
    history = recall_bound.History(2_000_000, 0.999, steps=[("sample", labels)])
    assert ledger.missed_at_most() == history.missed_at_most()


def test_the_bound_of_a_fixed_sample():
    sizes = [(0, 0), (1, 1), (30, 0), (30, 7), (25, 25), (200, 40), (9000, 100), (10**9, 9)]
    for (population, sample), confidence in product(sizes, [0.5, 0.95, Fraction(191, 200)]):
        for hits in {0, sample // 8, sample // 2, sample}:
            facts = population, sample, hits, confidence
            assert bounds.withheld_at_most(*facts) == audit.withheld_at_most(*facts)


def test_the_confidence_of_each_renewal():
    for facts in product([0.5, 0.95, 0.999], range(4)):
        assert bounds.confidence_of_attempt(*facts) == recall_bound.confidence_of_attempt(*facts)


def test_what_may_be_missed():
    for facts in product([0, 3, 4, 7, 1000], [0, 1, 2, 250, 251], [0.07, 0.7, 0.8, 1]):
        assert bounds.may_be_missed(*facts) == recall_bound.may_be_missed(*facts)


def test_the_sizes_of_batches():
    for facts in product([0, 1, 4, 5, 10, 40, 300, 1000], repeat=2):
        assert bounds.next_size(*facts) == recall.next_size(*facts)
        assert bounds.probe_sizes(*facts) == recall.probe_sizes(*facts)
    for name in "PROBE", "CHASE", "LARGEST_BATCH":
        assert getattr(bounds, name) == getattr(recall, name)


def tables():
    """Features of every size, with ties, and with columns that are constant or at the limits."""
    random = np.random.default_rng(2)
    for rows, bits in product([1, 2, 8, 40], [0, 2, 7, 16]):
        features = random.integers(-(2**bits), 2**bits + 1, (rows, 5))
        features[:, 0], features[:, 1] = 2**bits, random.choice([-(2**16), 2**16], rows)
        yield features


def test_the_statistics_of_columns():
    at_the_limits = np.tile([[2**16, 2**16], [2**16, -(2**16)]], (50_000, 1))
    for features in *tables(), at_the_limits, np.empty((0, 3), np.int64):
        assert ranking.statistics_of(features) == recall.statistics_of(features)


def test_weights_scores_and_ranks():
    for features in tables():
        count, statistics = len(features) // 3 + 1, recall.statistics_of(features)
        examples, rest = features[:count], features[count:]
        weights, rough = (recall.weights(examples, statistics, exact) for exact in (True, False))
        assert ranking.weights(examples, statistics).tolist() == weights.tolist()
        assert ranking.rough_weights(examples, statistics).tolist() == rough.tolist()
        scores = features @ weights >> ranking.ignored_bits(ranking.score_bits(weights))
        assert scores.tolist() == recall.coarse_scores(features, weights).tolist()
        best = count + ranking.ranked(rest, weights)[:5]
        assert set(best.tolist()) == audit.top_negatives(features, range(count), 5)


def test_least_squares_is_numpys():
    """Only the experiments use it, so the product has no twin."""
    points = np.random.default_rng(3).integers(-(2**16), 2**16, (60, 4))
    truth = points[:, 0] + points[:, 1] > 20_000
    root = np.where(truth, truth.sum(), (~truth).sum()) ** -0.5
    design = np.column_stack([points, np.ones(len(points))]) * root[:, None]
    expected = np.linalg.lstsq(design, np.where(truth, 1, -1) * root)[0][:-1]
    found = audit.least_squares(points[truth], points[~truth])
    assert found == pytest.approx(2**16 * expected / np.abs(expected).max(), abs=0.51)


def test_the_noise_that_a_guarantee_needs():
    for facts in (0.1, 1e-5), (10, 1e-9):
        expected = accounting.noise_multiplier(*facts)
        assert privacy.noise_multiplier(*facts) == pytest.approx(expected, rel=1e-6)


def test_what_several_releases_spend():
    for facts in product([[0.5], [4, 4], [30, 2, 700]], [1e-5, 1e-12]):
        expected = accounting.total_epsilon(*facts)
        assert privacy.total_epsilon(*facts) == pytest.approx(expected, rel=1e-6)


def test_the_noise_has_the_stated_masses():
    samples, masses = privacy.discrete_gaussian(1.5, 4000), accounting.gaussian_masses(1.5)
    for point in range(-6, 7):
        expected = sum(mass for value, mass in masses.items() if value <= point)
        # By the Dvoretzky–Kiefer–Wolfowitz inequality, a false alarm has probability below 1e-10.
        assert abs(np.mean(samples <= point) - expected) < math.sqrt(math.log(2e10) / 8000)


def test_the_feature_wise_window_and_its_guarantee():
    for examples, epsilon in (8, 0.5), (9, 1), (6, 2000), (65, 0.2), (400, 0.1):
        low, high, acceptance = privacy.feature_window(examples, epsilon)
        assert list(range(low, high + 1)) == accounting.feature_window(examples, epsilon)
        assert acceptance == pytest.approx(float(accounting.acceptance(examples, epsilon)))
        for count in 1, 7:
            expected = map(float, accounting.feature_wise_guarantee(examples, epsilon, count))
            found = privacy.feature_wise_guarantee(examples, epsilon, count)
            assert found == pytest.approx(tuple(expected))


def test_both_refuse_the_same_settings():
    for side in privacy, accounting:
        for function, arguments, cause in [
            (side.feature_window, (100, 0.01), "window is empty"),
            (side.feature_window, (100, math.nan), "epsilon"),
            (side.feature_wise_guarantee, (100, 0.01, 1), "window is empty"),
            (side.feature_wise_guarantee, (100, 1, 0), "number of rados"),
            (side.noise_multiplier, (0, 1e-5), "epsilon"),
            (side.noise_multiplier, (math.inf, 1e-5), "epsilon"),
            (side.noise_multiplier, (1, 0), "delta"),
            (side.noise_multiplier, (1, 1), "delta"),
        ]:
            with pytest.raises(ValueError, match=cause):
                function(*arguments)


def rados():
    """Columns of every size, an edge that is clamped, columns that all tie, and none but zeros."""
    random = np.random.default_rng(4)
    yield random.normal(0.2, size=(30, 5)) * [1, 2**44, 0, 1e-9, 3]
    yield np.array([[5.0, -1]])
    yield np.outer(random.normal(0.3, size=101), [0, 1, -1, 2, 1, 1, 1, 1])
    yield np.zeros((3, 2))


def test_each_round_of_boosting():
    for table, doubt in product(rados(), [0, 0.3]):
        iterates = reference_boosting.radoboost(table, 12, doubt=doubt).iterates()
        for rounds in 1, 12:
            found = boosting.radoboost(table, rounds, doubt)
            assert found == pytest.approx(iterates[rounds - 1], rel=1e-9, abs=0)


def test_a_weak_learner_that_picks_the_median_is_the_prudential_one():
    table = np.random.default_rng(5).normal(0.2, size=(30, 5))
    found = boosting.radoboost(table, 3, weak_learner=lambda edges: np.abs(edges).argsort()[2])
    assert found == pytest.approx(reference_boosting.radoboost(table, 3, prudence=1).theta)


def test_tempering():
    for table, size in product(rados(), [1, 64, 65, 1000]):
        assert boosting.tempered(table, size) == pytest.approx(
            reference_boosting.tempered(table, size)
        )
        assert boosting.doubt_for(size) == reference_boosting.doubt_for(size)


def test_synthetic_rados():
    sums, products = np.array([8, -4, 1]), np.array([[10, 30, 0], [30, 10, 2], [0, 2, 7]])
    moments = np.concatenate([sums * GRID, products[np.triu_indices(3)] * GRID**2])
    found = boosting.synthetic_rados(moments, 3, 50, 3.0, 7, np.random.default_rng(6))
    random = np.random.default_rng(6)
    assert found == pytest.approx(
        reference_boosting.synthetic_rados(sums, products, 50, 3.0, 7, random)
    )
