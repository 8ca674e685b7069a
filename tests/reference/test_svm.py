"""The exact SVM, its independence of irrelevant alternatives, and the kernel versions."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import minimize
from staging import random_matter

from plaintext_ref import kernels
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.discovery import multi_party_discovery, perceptron, single_party_discovery
from plaintext_ref.points import dot
from plaintext_ref.separability import separable
from plaintext_ref.svm import Linear, TooThin, canonical_svm, kernel_svm, svm

TWO_CLASSES = [seed for seed in range(60) if len(set(random_matter(seed)[2])) == 2]


def with_only_critical_negatives(points, positive):
    return points[positive], points[sorted(critical_points(points, np.flatnonzero(positive)))]


def test_a_worked_example():
    assert svm([(3, 0), (4, 4)], [(0, 0), (-1, 5)]) == Linear((Fraction(2, 3), 0), -1)


def test_overlapping_classes_have_no_svm():
    assert svm([(0,), (2,)], [(1,)]) is None
    assert svm([(1, 1)], [(1, 1)]) is None


def test_a_margin_that_floats_cannot_see():
    far = 10**30
    found = svm([(1, far + 1), (far, 2 * far)], [(0, far - 1), (far, 2 * far - 1), (far, 0)])
    assert found.score((far, 2 * far)) == 1
    assert found.score((far, 2 * far - 1)) == -1


def test_a_margin_that_rounding_loses_is_refused():
    with pytest.raises(TooThin):
        canonical_svm([(2**70 + 1,)], [(2**70,)])


@pytest.mark.parametrize("seed", TWO_CLASSES[:15])
def test_it_solves_the_primal_problem(seed):
    points, _, positive = random_matter(seed)
    found, signs = svm(points[positive], points[~positive]), np.where(positive, 1, -1)
    assert min(sign * found.score(x) for sign, x in zip(signs, points.tolist(), strict=True)) == 1
    margins = {"type": "ineq", "fun": lambda h: signs * (points @ h[:-1] + h[-1]) - 1}
    solved = minimize(
        lambda h: h[:-1] @ h[:-1], np.zeros(points.shape[1] + 1), constraints=margins, tol=1e-12
    )
    assert np.allclose(solved.x, [*map(float, found.weights), float(found.offset)], atol=1e-4)


@pytest.mark.parametrize("seed", TWO_CLASSES)
def test_lemma_24_the_svm_ignores_irrelevant_alternatives(seed):
    points, _, positive = random_matter(seed)
    fewer = with_only_critical_negatives(points, positive)
    assert svm(*fewer) == svm(points[positive], points[~positive])


def test_the_perceptron_does_not_and_so_breaks_theorem_20():
    def differs(seed):
        points, _, truth = random_matter(seed)
        half, rows = range(0, len(points), 2), np.flatnonzero(truth)
        alone = single_party_discovery(points, half, rows, perceptron)
        return (
            multi_party_discovery(points, half, rows, rows, perceptron).produced != alone.produced
        )

    assert any(map(differs, TWO_CLASSES))


@pytest.mark.parametrize("seed", range(40))
def test_theorem_21_both_algorithms_produce_the_same(seed):
    points, lie, truth = random_matter(seed)
    sample, rows = range(0, len(points), 2), np.flatnonzero(truth)
    alone = single_party_discovery(points, sample, rows)
    joint = multi_party_discovery(points, sample, np.flatnonzero(lie), rows)
    assert (joint.produced, joint.classifier) == (alone.produced, alone.classifier)


@pytest.mark.parametrize("seed", range(12))
def test_a_linear_gram_matrix_gives_the_primal_answers(seed):
    points, _, positive = random_matter(seed)
    gram, rows = kernels.gram_matrix(dot, points), np.flatnonzero(positive)
    assert kernels.gram_critical_points(gram, rows) == critical_points(points, rows)
    known = [row for row in rows if row % 2], [row for row in np.flatnonzero(~positive) if row % 2]
    assert kernels.gram_leak(gram, *known) == leak(points, *known)


def disc(seed, count=24):
    points = np.random.default_rng(seed).integers(-5, 6, (count, 2))
    return points, np.flatnonzero((points**2).sum(1) < 14)


@pytest.mark.parametrize("seed", range(4))
def test_a_polynomial_gram_matrix_equals_explicit_monomials(seed):
    points, inside = disc(seed)
    monomials = [(x, y, x * x, x * y, y * y) for x, y in points.tolist()]
    gram = kernels.gram_matrix(kernels.polynomial(2), points)
    assert kernels.gram_critical_points(gram, inside) == critical_points(monomials, inside)


def test_with_a_gaussian_kernel_every_distinct_negative_is_critical():
    points = [(0, 0), (1, 0), (2, 0), (3, 0), (3, 0), (4, 0), (9, 9)]
    gram = kernels.gram_matrix(kernels.gaussian(0.1), points)
    assert kernels.gram_critical_points(gram, [0]) == {1, 2, 3, 5, 6}


@pytest.mark.parametrize("kernel", [kernels.polynomial(2), kernels.gaussian(0.2)])
@pytest.mark.parametrize("hidden", [0, 2])
def test_theorem_26_with_kernels(kernel, hidden):
    points, inside = disc(1, 60)
    assert not separable(points[inside], np.delete(points, inside, 0))

    def learner(positives, negatives):
        return kernel_svm(kernel, positives, negatives)

    alone = single_party_discovery(points, range(16), inside, learner)
    joint = multi_party_discovery(
        points, range(16), inside[hidden:], inside, learner, kernels.separability(kernel)
    )
    assert joint.outcome == ("corrected" if hidden else "verified")
    assert joint.produced == alone.produced


def test_a_gram_matrix_must_be_exact_and_symmetric():
    with pytest.raises(TypeError):
        kernels.gram_critical_points([[1.0]], [])
    with pytest.raises(ValueError, match="symmetric"):
        kernels.gram_critical_points([[1, 0], [1, 1]], [])


def test_the_kernel_svm_of_the_plain_product_scores_as_the_svm_does():
    classes = [(3, 0), (4, 4)], [(0, 0), (-1, 5)]
    for x in (3, 0), (0, 0), (7, -2):
        assert kernel_svm(dot, *classes).score(x) == svm(*classes).score(x)


def test_the_gaussian_kernel_is_right_to_forty_places():
    one_over_e = 3678794411714423215955237701614608674458
    assert kernels.gaussian(0.25)((0, 2), (0, 0)) // 10**10 == one_over_e


def test_a_discovery_worked_out():
    found = single_party_discovery([[0], [4], [1], [3], [9]], sample=[0, 1], true_positives=[1])
    assert (found.outcome, found.produced) == ("verified", {1, 3, 4})
    assert found.classifier == canonical_svm([(4,)], [(0,)]) == Linear((2**45 - 1,), -(2**46))
