"""Section 4 of the paper: separability, Leak and the critical points from inner products."""

import decimal
import operator
from collections.abc import Sequence

from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.points import Point, Points, PointsLike, RowsLike, as_points, dot
from plaintext_ref.separability import Separability
from plaintext_ref.svm import InnerProduct, kernel_svm

Gram = Sequence[Sequence[int]]
"""Exact and positive semi-definite. Floats are refused: rounding could make it indefinite."""

_GAUSSIAN_ONE = 10**50
_GAUSSIAN_LIFT = 10**10


def polynomial(degree: int) -> InnerProduct:
    """K(x, z) = (1 + x·z)^degree."""
    return lambda x, z: int((1 + dot(x, z)) ** degree)


def gaussian(gamma: float) -> InnerProduct:
    """K(x, z) = exp(-γ‖x - z‖²), times 10^50 and right to 40 places.

    K(x, x) is raised by more than rounding can take from any eigenvalue, so the Gram matrix of
    distinct points stays positive definite, as the true one is.
    """

    def kernel(x: Point, z: Point) -> int:
        if x == z:
            return _GAUSSIAN_ONE + _GAUSSIAN_LIFT
        distance = sum((a - b) ** 2 for a, b in zip(x, z, strict=True))
        with decimal.localcontext(prec=60):
            return round((-decimal.Decimal(gamma) * distance).exp() * _GAUSSIAN_ONE)

    return kernel


def gram_matrix(kernel: InnerProduct, points: PointsLike) -> Gram:
    """K(x, z) for each pair of the points."""
    s = as_points(points)
    return [[kernel(x, z) for z in s] for x in s]


def separability(kernel: InnerProduct) -> Separability:
    """Strict separability in the kernel's feature space."""

    def separable(positives: Points, negatives: Points) -> bool:
        if not positives or not negatives:
            return True
        return kernel_svm(kernel, positives, negatives) is not None

    return separable


def gram_leak(gram: Gram, positives: RowsLike, negatives: RowsLike) -> frozenset[int]:
    """`leak`, for points that are known only by their Gram matrix."""
    points, kernel = _by_row(gram)
    return leak(points, positives, negatives, separability(kernel))


def gram_critical_points(gram: Gram, positives: RowsLike) -> frozenset[int]:
    """`critical_points`, for points that are known only by their Gram matrix."""
    points, kernel = _by_row(gram)
    return critical_points(points, positives, separability(kernel))


def _by_row(gram: Gram) -> tuple[Points, InnerProduct]:
    """Name each point by its first row. Equal rows of a Gram matrix are the same point."""
    rows = [tuple(map(operator.index, row)) for row in gram]
    if rows != list(zip(*rows, strict=True)):
        raise ValueError("a Gram matrix is square and symmetric")
    return [(rows.index(row),) for row in rows], lambda x, z: rows[x[0]][z[0]]
