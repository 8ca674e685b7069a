import itertools
import math

import numpy as np
import pytest
from scipy import stats

from plaintext_ref.rados.crafting import edges, fixed_support_masks, rados, uniform_masks
from plaintext_ref.rados.logistic import log_rado_loss, logistic_loss, rado_loss

RANDOM = np.random.default_rng(0)
BOTH = np.ones((1, 2), dtype=bool)


@pytest.mark.parametrize("rows", [1, 4, 11])
def test_the_logistic_loss_factorises_over_all_rados(rows):
    random = np.random.default_rng(rows)
    features, theta = random.normal(size=(rows, 3)), random.normal(size=3)
    labels = random.random(rows) < 0.5
    signs, y = np.array(list(itertools.product([-1, 1], repeat=rows))), np.where(labels, 1, -1)
    every = rados(edges(features, labels), signs == y)
    assert every == pytest.approx((signs + y) @ features / 2)
    factorised = math.log(2) + math.log(rado_loss(every, theta)) / rows
    assert logistic_loss(edges(features, labels), theta) == pytest.approx(factorised, abs=1e-12)


def test_losses_survive_large_margins():
    assert logistic_loss([[-5000], [5000]], [1]) == 2500
    assert log_rado_loss([[-5000], [5000]], [1]) == pytest.approx(5000 - math.log(2))


@pytest.mark.parametrize("bits", [16, 41, 51])
def test_integer_rados_are_exact(bits):
    random = np.random.default_rng(bits)
    table = edges(random.integers(2**bits, size=(2100, 2)), random.random(2100) < 0.9)
    masks = uniform_masks(70, 2100, random)
    crafted = rados(table, masks)
    assert table.dtype == crafted.dtype == np.int64
    assert crafted.tolist() == (masks.astype(object) @ table.astype(object)).tolist()


@pytest.mark.parametrize(
    ("draw", "subsets"),
    [
        (lambda random: uniform_masks(8000, 5, random), 32),
        (lambda random: uniform_masks(8000, 67, random)[:, -5:], 32),
        (lambda random: fixed_support_masks(8000, 5, 2, random), 10),
    ],
)
def test_every_allowed_mask_is_as_likely(draw, subsets):
    _, counts = np.unique(draw(np.random.default_rng(1)), axis=0, return_counts=True)
    assert len(counts) == subsets
    assert stats.chisquare(counts).pvalue > 1e-3


def test_fixed_support_is_exact():
    assert set(fixed_support_masks(20, 101, 25, np.random.default_rng(0)).sum(axis=1)) == {25}


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (edges, ([[np.nan]], [True]), "NaN"),
        (edges, ([[-np.inf]], [True]), "infinity"),
        (edges, ([["a"]], [True]), "real numbers"),
        (edges, ([[1]], [-1]), "booleans"),
        (edges, ([[1], [2]], [True]), "2 booleans"),
        (edges, ([[-(2**63)]], [False]), "below 2"),
        (edges, (np.zeros((0, 2)), []), "non-empty"),
        (rados, ([[1], [2]], [[1, 0]]), "boolean"),
        (rados, ([[1]], BOTH), "cover 2 examples"),
        (rados, ([[2**62], [2**62]], BOTH), "overflow int64"),
        (rados, ([[1e308], [1e308]], BOTH), "overflow float64"),
        (uniform_masks, (0, 5, RANDOM), "number of rados"),
        (fixed_support_masks, (1, 5, 6, RANDOM), "exceeds"),
        (fixed_support_masks, (1, 5, 0.5, RANDOM), "positive integer"),
        (rado_loss, ([[1, 2]], [1]), "theta has 1"),
        (logistic_loss, ([[1]], [np.nan]), "NaN"),
    ],
)
def test_refusals(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
