"""The hard-margin SVM, exactly: problem (14) of the paper, and (16) with a kernel.

The maximum-margin hyperplane bisects the nearest points of the two classes' convex hulls, and the
hulls touch exactly when the classes are not separable. Wolfe's method finds those points from inner
products alone, in rationals.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from plaintext_ref.points import Point, Points, PointsLike, as_points, dot

_CONSTANT = 1 << 16
_HINT_ITERATIONS = 200_000

InnerProduct = Callable[[Point, Point], int]
"""A positive semi-definite inner product. Scaling it to integers changes no classifier."""

_Weights = dict[int, fmpq]
"""Positive, by index into the positives followed by the negatives. Each class's sum to 1."""


@dataclass(frozen=True)
class Linear:
    """Calls x responsive if w·x + b >= 0, so a tie is disclosed."""

    weights: tuple[Fraction | int, ...]
    offset: Fraction | int

    def score(self, x: Point) -> Fraction | int:
        """w·x + b."""
        return sum(w * value for w, value in zip(self.weights, x, strict=True)) + self.offset

    def __call__(self, x: Point) -> bool:
        """Whether x is called responsive."""
        return self.score(x) >= 0


@dataclass(frozen=True)
class Kernelised:
    """Calls x responsive if Σ α_j K(x_j, x) + b >= 0."""

    kernel: InnerProduct
    support: tuple[tuple[Fraction, Point], ...]
    offset: Fraction

    def score(self, x: Point) -> Fraction:
        """Σ α_j K(x_j, x) + b."""
        return sum((alpha * self.kernel(point, x) for alpha, point in self.support), self.offset)

    def __call__(self, x: Point) -> bool:
        """Whether x is called responsive."""
        return self.score(x) >= 0


class TooThin(ValueError):
    """The classes are separable, but the rounded classifier does not separate them."""


def kernel_svm(
    kernel: InnerProduct, positives: PointsLike, negatives: PointsLike
) -> Kernelised | None:
    """The SVM in the kernel's feature space, or None if the classes are not separable there.

    It is scaled so that the support scores ±1. Raises ValueError if a class is empty.
    """
    return _solve(kernel, as_points(positives), as_points(negatives), [])


def svm(positives: PointsLike, negatives: PointsLike) -> Linear | None:
    """The unique (w, b) of least ‖w‖ with y·(w·x + b) >= 1. None if there is none."""
    plus, minus = as_points(positives), as_points(negatives)
    dual = _solve(dot, plus, minus, _guess_support(plus, minus) if plus and minus else [])
    if dual is None:
        return None
    weights = (sum(alpha * x[k] for alpha, x in dual.support) for k in range(len(plus[0])))
    return Linear(tuple(weights), dual.offset)


def canonical_svm(positives: PointsLike, negatives: PointsLike) -> Linear | None:
    """The SVM in integers that fit the ring, for features within ±2^16.

    (w, b / 2^16) is scaled until its largest entry is the greatest integer below 2^46 / (d + 1),
    and each entry is rounded to the nearest integer, a half upwards. None if the classes are not
    separable. Raises TooThin if the rounding makes it miss a label.
    """
    plus, minus = as_points(positives), as_points(negatives)
    if (exact := svm(plus, minus)) is None:
        return None
    entries = [*map(Fraction, exact.weights), Fraction(exact.offset, _CONSTANT)]
    scale = Fraction((2**46 - 1) // len(entries)) / max(abs(entry) for entry in entries)
    *weights, offset = (math.floor(entry * scale + Fraction(1, 2)) for entry in entries)
    rounded = Linear(tuple(weights), offset * _CONSTANT)
    if min(map(rounded.score, plus)) <= 0 or max(map(rounded.score, minus)) >= 0:
        raise TooThin("the margin is too thin for a classifier of 64-bit scores")
    return rounded


def _solve(
    kernel: InnerProduct, plus: Points, minus: Points, guess: list[int]
) -> Kernelised | None:
    if not plus or not minus:
        raise ValueError("a maximum margin needs points of both classes")
    alphas, scores = _nearest_points(kernel, plus, minus, guess)
    lowest, highest = min(scores[: len(plus)]), max(scores[len(plus) :])
    if (gap := lowest - highest) <= 0:
        return None
    pairs = zip(alphas, [*plus, *minus], strict=True)
    support = tuple((Fraction(2 * alpha, gap), x) for alpha, x in pairs if alpha)
    return Kernelised(kernel, support, Fraction(-lowest - highest, gap))


def _guess_support(positives: Points, negatives: Points) -> list[int]:
    """From libsvm's QP solver. Its soft margin only saves steps: nothing here is trusted."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    points = np.array([*positives, *negatives], dtype=object)
    points -= points[0].copy()
    scaled = (points / max(1, np.abs(points).max())).astype(float)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solver = SVC(kernel="linear", C=1e9, tol=1e-6, max_iter=_HINT_ITERATIONS)
        solver.fit(scaled, np.arange(len(points)) < len(positives))
    heaviest = np.argsort(-np.abs(solver.dual_coef_[0]))[: points.shape[1] + 1]
    return list(solver.support_[heaviest].tolist())


def _nearest_points(
    kernel: InnerProduct, positives: Points, negatives: Points, guess: Iterable[int] = ()
) -> tuple[list[int], list[int]]:
    """Integers α for which w = Σ α_i ψ(x_i) leads from one hull to the other, and each w·ψ(x_i).

    Neither class may be empty. `guess` is a likely support; the answer does not depend on it.
    """
    points = [*positives, *negatives]
    signs = [1] * len(positives) + [-1] * len(negatives)
    classes = range(len(positives)), range(len(positives), len(points))

    @cache
    def products(i: int) -> list[int]:
        return [kernel(points[i], x) for x in points]

    def fit(support: Sequence[int]) -> _Weights:
        """The nearest points of the two affine hulls. Their weights may be negative."""
        gram = [[signs[i] * signs[j] * products(i)[j] for j in support] for i in support]
        sums = [[int(i in members) for i in support] for members in classes]
        system = [[*row, *flags] for row, *flags in zip(gram, *sums, strict=True)]
        system += [[*row, 0, 0] for row in sums]
        solution = fmpz_mat(system).solve(fmpz_mat([[0]] * len(support) + [[1], [1]]))
        return dict(zip(support, solution.entries(), strict=False))

    weights = _starting_weights(fit, list(guess)) or {members[0]: fmpq(1) for members in classes}
    while True:
        alphas, _ = fmpq_mat([[signs[i] * weight for i, weight in weights.items()]]).numer_denom()
        scores = [int(score) for score in (alphas * fmpz_mat([*map(products, weights)])).entries()]
        # A class's support shares one score. The answer is optimal if no point reaches past it.
        levels = {signs[i]: scores[i] for i in weights}
        reach = [sign * (levels[sign] - score) for sign, score in zip(signs, scores, strict=True)]
        if max(reach) <= 0:
            found = dict(zip(weights, map(int, alphas.entries()), strict=True))
            return [found.get(i, 0) for i in range(len(points))], scores
        weights = _move_towards_fit(fit, {**weights, reach.index(max(reach)): fmpq(0)})


def _starting_weights(fit: Callable[[Sequence[int]], _Weights], support: list[int]) -> _Weights:
    try:
        while min((weights := fit(support)).values()) <= 0:
            support = [i for i in support if weights[i] > 0]
    except ZeroDivisionError:  # the guess is affinely dependent, or lacks a class
        return {}
    return weights


def _move_towards_fit(fit: Callable[[Sequence[int]], _Weights], weights: _Weights) -> _Weights:
    """Go as far as the weights stay non-negative, drop those at zero, and try again."""
    while min((goal := fit(list(weights))).values()) <= 0:
        step = min(old / (old - goal[i]) for i, old in weights.items() if goal[i] <= 0)
        moved = {i: old + step * (goal[i] - old) for i, old in weights.items()}
        weights = {i: weight for i, weight in moved.items() if weight > 0}
    return goal
