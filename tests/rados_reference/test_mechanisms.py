import itertools
import math

import numpy as np
import pytest
from scipy import stats

from plaintext_ref.rados.crafting import rados, uniform_masks
from plaintext_ref.rados.mechanisms import (
    GRID,
    committee_noise,
    feature_wise,
    noisy_examples,
    noisy_moments,
    noisy_rados,
)
from protocol.bounds.privacy import discrete_gaussian
from protocol.rados.boosting import synthetic_rados

Z = 3.0
ONE = np.ones((1, 1), dtype=bool)


def silence(scale, shape):
    return np.zeros(shape, dtype=np.int64)


def one_deviation(scale, shape):
    return np.full(shape, round(scale))


def seeded(random):
    return lambda scale, shape: np.rint(random.normal(0, scale, shape)).astype(np.int64)


def on_sphere(rows, width, random):
    points = random.normal(size=(rows, width))
    return (GRID * points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.int64)


@pytest.mark.parametrize(
    "release",
    [
        lambda table, noise: noisy_examples(table, np.eye(2, dtype=bool), Z, noise),
        lambda table, noise: noisy_rados(table, np.tri(5, 2, dtype=bool), Z, noise),
        lambda table, noise: noisy_moments(table, Z, noise),
        lambda table, noise: noisy_moments(table, Z, noise, [GRID, 7]),
    ],
    ids=["examples", "rados", "moments", "weighted moments"],
)
def test_one_record_moves_a_release_by_at_most_one_zth_of_its_noise(release):
    axes = GRID * np.eye(3, dtype=np.int64)
    records = [*axes, *-axes, 0 * axes[0], *on_sphere(60, 3, np.random.default_rng(0))]
    deviations = release(np.zeros((2, 3), dtype=np.int64), one_deviation)
    outputs = [release([record, axes[0]], silence) / deviations for record in records]
    farthest = max(np.linalg.norm(a - b) for a, b in itertools.combinations(outputs, 2))
    assert farthest == pytest.approx(1 / Z, rel=1e-5)


@pytest.mark.parametrize(
    ("parties", "colluders", "active", "each"),
    [(3, 1, True, 1), (3, 1, False, 0.5), (3, 2, False, 1), (2, 1, False, 1), (5, 4, False, 1)],
)
def test_the_draws_that_colluders_lack_have_the_whole_variance(parties, colluders, active, each):
    noise = committee_noise([one_deviation] * parties, colluders, active)
    assert noise(10**9, (2,)).tolist() == [parties * round(10**9 * math.sqrt(each))] * 2


def assert_normal(samples, deviation):
    assert stats.kstest(samples.ravel() / deviation, "norm").pvalue > 1e-3
    assert samples.std() == pytest.approx(deviation, rel=0.04)


def test_noisy_examples_get_their_noise_once():
    random = np.random.default_rng(1)
    table = on_sphere(2, 5000, random)
    masks = np.array([[True, False], [False, True], [True, True]])
    released = noisy_examples(table, masks, Z, seeded(random))
    assert_normal(released[:2] - table, 2 * Z * GRID)
    assert (released[2] == released[0] + released[1]).all()


def test_noisy_rados_get_noise_for_the_most_used_record():
    random = np.random.default_rng(2)
    table, masks = on_sphere(30, 50, random), uniform_masks(200, 30, random)
    added = noisy_rados(table, masks, Z, seeded(random)) - rados(table, masks)
    assert_normal(added, 2 * math.sqrt(masks.sum(axis=0).max()) * Z * GRID)


def test_noisy_moments_get_more_noise_on_the_diagonal():
    random = np.random.default_rng(3)
    table = on_sphere(10, 3, random)
    added = np.array([noisy_moments(table, Z, seeded(random)) for _ in range(2000)])
    added -= noisy_moments(table, Z, silence)
    assert_normal(added[:, :3], 2 * Z * GRID)
    assert_normal(added[:, [3, 6, 8]], 2 * math.sqrt(2) * Z * GRID**2)
    assert_normal(added[:, [4, 5, 7]], 2 * Z * GRID**2)


def test_moments_are_exact_and_take_noise_in_three_calls():
    table, calls = on_sphere(70_000, 2, np.random.default_rng(4)), itertools.count(1)
    released = noisy_moments(table, Z, lambda scale, shape: np.full(shape, next(calls)))
    (a, b), (_, c) = table.T @ table
    assert released.dtype == np.int64
    assert released.tolist() == [*(table.sum(axis=0) + 1), a + 2, b + 3, c + 2]


def test_one_feature_has_two_moments_and_fresh_noise():
    first, second = (noisy_moments([[GRID]], Z, discrete_gaussian) for _ in range(2))
    assert first.shape == (2,)
    assert first.tolist() != second.tolist()


def test_synthetic_rados_have_the_repaired_moments():
    # M = [[10, 30], [30, 10]] has the eigenvalues 40 and -20.
    moments = [8 * GRID, -4 * GRID, 10 * GRID**2, 30 * GRID**2, 10 * GRID**2]
    drawn = synthetic_rados(np.array(moments), 2, 50, Z, 200_001, np.random.default_rng(5))
    repaired = np.full((2, 2), 20) + 2 * Z * math.sqrt(2) * np.eye(2)
    assert drawn.shape == (200_001, 2)
    assert drawn.mean(axis=0) == pytest.approx([0.08, -0.04], abs=2e-5)
    assert np.cov(drawn.T) == pytest.approx(repaired / 200, rel=0.02)


def test_feature_wise_keeps_whole_rados_in_the_papers_window():
    random = np.random.default_rng(6)
    table = GRID * np.column_stack([random.integers(99, size=200), random.choice([-1, 1], 200)])
    masks = uniform_masks(300, 200, random)
    plus, margin = (table[:, 1] > 0).sum(), 201 / (1 + math.exp(0.1))
    low, high = GRID * (plus - 200 + margin), GRID * (plus - margin)
    expected = [rado for rado in rados(table, masks).tolist() if low <= rado[1] <= high]
    assert 0 < len(expected) < 300
    assert feature_wise(table, masks, 1, 0.2).tolist() == expected


@pytest.mark.parametrize("scale", [0.5, 3.0, 2.0**35])
def test_the_real_sampler_has_the_stated_distribution(scale):
    samples = discrete_gaussian(scale, (300, 100))
    assert (samples.shape, samples.dtype) == ((300, 100), np.int64)
    if scale < 10:
        points = np.arange(-100, 101)
        masses = np.exp(-((points / scale) ** 2) / 2)
        expected = masses.cumsum() / masses.sum()
    else:
        points = np.linspace(-4, 4, 201) * scale
        expected = stats.norm.cdf(points / scale)
    observed = np.searchsorted(np.sort(samples, axis=None), points, side="right") / samples.size
    # By the Dvoretzky–Kiefer–Wolfowitz inequality, a false alarm has probability below 1e-10.
    assert np.abs(observed - expected).max() < math.sqrt(math.log(2e10) / (2 * samples.size))


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (noisy_moments, ([[GRID, 1]], Z, silence), "norm above"),
        (noisy_rados, ([[2**32, 0]], ONE, Z, silence), "norm above"),
        (noisy_examples, ([[-GRID - 1]], ONE, Z, silence), "norm above"),
        (noisy_examples, ([[0.5]], ONE, Z, silence), "integers"),
        (noisy_rados, ([[np.nan]], ONE, Z, silence), "NaN"),
        (noisy_rados, ([[1]], ONE, 0, silence), "z must be positive"),
        (noisy_examples, ([[1]], ONE, np.nan, silence), "z must be positive"),
        (noisy_moments, ([[1]], np.inf, silence), "z must be positive"),
        (noisy_moments, ([[1]], Z, lambda _, shape: np.zeros(shape)), "noise must be int64"),
        (noisy_moments, ([[1]], Z, lambda _, shape: np.full(shape, 2**63 - 1)), "overflow"),
        (noisy_moments, ([[1]], Z, silence, [GRID + 1]), "weights must lie"),
        (committee_noise, ([silence] * 2, 1, True), "would know all"),
        (feature_wise, ([[0]], ONE, 0, 1), "not binary"),
        (feature_wise, ([[GRID]], ONE, 1, 1), "no column 1"),
        (feature_wise, ([[GRID]], ONE, 0, 1), "window is empty"),
        (discrete_gaussian, (0, 1), "positive"),
        (discrete_gaussian, (2.0**62, 1), "overflow"),
    ],
)
def test_refusals(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
