"""Gram matrices on shares, irrelevant alternatives, the Safe region and the sampling bound."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

import minimal_disclosure as md
from plaintext_ref.critical_points import leak
from plaintext_ref.kernels import gram_critical_points, gram_leak, polynomial
from plaintext_ref.rados import crafting
from plaintext_ref.rados.logistic import sampling_bound, sampling_gap
from plaintext_ref.svm import kernel_svm, svm

POINTS = np.random.default_rng(1).integers(-99, 100, (40, 2))
INSIDE = (POINTS**2).sum(1) < 4000
GRAM = (1 + POINTS @ POINTS.T) ** 2


def positions(ids):
    return {int(name) - 1 for name in ids}


def test_a_gram_matrix_on_shares_discloses_what_the_reference_does():
    positives = set(np.flatnonzero(INSIDE).tolist())
    critical = gram_critical_points(GRAM, positives)
    assert positions(md.run(GRAM, INSIDE, kernel="precomputed").disclosed) == positives | critical
    assert len(critical) < (~INSIDE).sum() - 5

    hidden = max(positives, key=GRAM.diagonal().__getitem__)
    first = positives - {hidden} | gram_critical_points(GRAM, positives - {hidden})
    lied = md.run(GRAM, INSIDE & (np.arange(40) != hidden), truth=INSIDE, kernel="precomputed")
    assert positions(lied.disclosed) == gram_leak(GRAM, first & positives, first - positives)


def test_discovery_with_a_kernel_is_the_kernels_svm():
    found = md.discover(POINTS, INSIDE, sample=range(20), kernel=lambda x, z: (1 + x @ z.T) ** 2)
    h = kernel_svm(polynomial(2), POINTS[:20][INSIDE[:20]], POINTS[:20][~INSIDE[:20]])
    assert positions(found.produced) == {at for at, x in enumerate(POINTS.tolist()) if h(tuple(x))}


def test_under_a_gaussian_kernel_every_distinct_negative_is_critical():
    points = np.array([[0], [1], [2], [2], [3]])
    result = md.run(points, [1, 0, 0, 0, 0], kernel=rbf_kernel, engine="plaintext")
    assert result.disclosed == ["1", "2", "3", "5"]


def exact_svm(rows, labels):
    found = svm(rows[labels], rows[~labels])
    return [*map(float, found.weights)], float(found.offset)


def test_the_svm_is_not_swayed_and_logistic_regression_is():
    line = POINTS, POINTS[:, 0] > 20
    assert md.iia_counter_example(exact_svm, *line, tolerance=1e-12) is None
    found = md.iia_counter_example(LogisticRegression())
    rows, labels = found.features / 2**16, found.labels
    assert not labels[found.irrelevant]
    assert md.SafeRegion(rows[found.rows], labels[found.rows]).contains(rows[[found.irrelevant]])[0]
    fits = (
        LogisticRegression().fit(rows[at], labels[at])
        for at in (found.rows, [*found.rows, found.irrelevant])
    )
    assert not np.allclose(*(fit.coef_ for fit in fits))


def test_the_safe_region_is_all_that_does_not_leak():
    labels = POINTS[:15, 0] > 20
    region = md.SafeRegion(POINTS[:15] / 10, labels)
    leaked = leak(POINTS, np.flatnonzero(labels).tolist(), np.flatnonzero(~labels).tolist())
    assert region.contains(POINTS[15:] / 10).tolist() == [at not in leaked for at in range(15, 40)]
    assert region.contains(POINTS[region.vertices] / 10).all()


def test_the_sampling_bound_holds_and_falls_as_the_root_of_n():
    random = np.random.default_rng(0)
    edges, theta = random.normal(size=(50, 2)), np.array([0.1, 0.1])
    samples = (crafting.rados(edges, crafting.uniform_masks(100, 50, random)) for _ in range(200))
    gaps = np.abs([sampling_gap(edges, theta, sample) for sample in samples])
    bound = sampling_bound(edges, theta, 100, 0.25)
    assert 0 < np.mean(gaps > bound) <= 0.25
    assert sampling_bound(edges, theta, 10_000, 0.25) == pytest.approx(bound / 10, rel=0.1)
