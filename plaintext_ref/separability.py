"""Strict linear separability, decided exactly for integers of any size.

By Gordan's theorem, two classes have exactly one of two certificates: a hyperplane between them,
or a point in both of their convex hulls. A floating-point solver guesses one, and an exact simplex
method finds it where the guess fails. The two `holds_for` methods are all that a reader must trust,
since no solver's answer is used until it has passed them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpz, fmpz_mat

from plaintext_ref.points import Point, Points, PointsLike, as_points, dot, require_one_dimension

Separability = Callable[[Points, Points], bool]
"""`separable`, or its counterpart in a kernel's feature space."""

_FLOAT_BITS = 53


@dataclass(frozen=True)
class Hyperplane:
    """Proof of separability: the paper's h(x) = sign(d·x − c), with normal d and offset c."""

    normal: tuple[int, ...]
    offset: int

    def holds_for(self, positives: Points, negatives: Points) -> bool:
        """Whether every positive lies strictly above the hyperplane, and every negative below."""
        return (
            all(len(x) == len(self.normal) for x in (*positives, *negatives))
            and all(dot(self.normal, x) > self.offset for x in positives)
            and all(dot(self.normal, x) < self.offset for x in negatives)
        )


@dataclass(frozen=True)
class Overlap:
    """Proof of inseparability: a weighted mean of the positives equals one of the negatives.

    A consistent classifier would have to give that one point both labels.
    """

    positive_weights: tuple[int, ...]
    negative_weights: tuple[int, ...]

    def holds_for(self, positives: Points, negatives: Points) -> bool:
        """Whether the weights are those of two equal means, one of each class."""
        return (
            len(self.positive_weights) == len(positives)
            and len(self.negative_weights) == len(negatives)
            and all(weight >= 0 for weight in self.positive_weights + self.negative_weights)
            and sum(self.positive_weights) == sum(self.negative_weights) > 0
            and _weighted_sum(self.positive_weights, positives)
            == _weighted_sum(self.negative_weights, negatives)
        )


Proof = Hyperplane | Overlap


def _rays(positives: Points, negatives: Points) -> list[Point]:
    """The form in which the solvers search: −(x, 1) for each positive, then (x, 1) for the rest.

    A hyperplane is a vector (d, −c) whose product with every ray is negative. An overlap is a
    non-negative, non-zero weighting under which the rays cancel.
    """
    return [tuple(-value for value in (*x, 1)) for x in positives] + [(*x, 1) for x in negatives]


def _weighted_sum(weights: Sequence[int], points: Points) -> Point:
    return tuple(dot(weights, column) for column in zip(*points, strict=True))


def separable(positives: PointsLike, negatives: PointsLike) -> bool:
    """Whether some classifier is consistent with the labels: H(A₊, A₋) ≠ ∅ in Definition 2.

    No point may lie on the hyperplane. An empty class is separable from anything.
    """
    return isinstance(certify(positives, negatives), Hyperplane)


def certify(positives: PointsLike, negatives: PointsLike) -> Proof:
    """A hyperplane between the classes or an overlap of their hulls, checked before it returns."""
    positives, negatives = as_points(positives), as_points(negatives)
    points = [*positives, *negatives]
    require_one_dimension(points)
    if not positives or not negatives:
        dimension = len(points[0]) if points else 0
        return Hyperplane((0,) * dimension, -1 if positives else 1)

    for guess in guess_certificates(positives, negatives):
        if guess.holds_for(positives, negatives):
            return guess

    certificate = solve_exactly(positives, negatives)
    if not certificate.holds_for(positives, negatives):
        raise RuntimeError("the exact simplex returned a false certificate, which is a bug")
    return certificate


def guess_certificates(positives: Points, negatives: Points) -> Iterator[Proof]:
    """Candidates from a floating-point solver: perhaps none, perhaps wrong. Both classes occur."""
    # Each column is moved into [0, 1] before it is rounded, so offsets cost no precision.
    points = np.array([*positives, *negatives], dtype=object)
    points -= points.min(axis=0)
    column_bits = [span.bit_length() for span in points.max(axis=0)]
    scaled = (points / np.array([1 << bits for bits in column_bits], dtype=object)).astype(float)

    solution = _closest_means(scaled[: len(positives)], scaled[len(positives) :])
    if solution is None:
        return
    weights, direction = solution
    yield _hyperplane_across(_unscale(direction, column_bits), positives)
    yield _overlap_among(np.flatnonzero(weights > 0).tolist(), positives, negatives)


def _closest_means(
    positives: np.ndarray, negatives: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Minimise the L1 distance between a weighted mean of each class, with HiGHS.

    Returns the weights, and from the dual solution the direction of the widest gap.
    """
    from scipy.optimize import linprog  # Importing it takes longer than most matters do.

    dimension = positives.shape[1]
    is_positive = np.repeat([True, False], [len(positives), len(negatives)])
    gaps = np.hstack([np.eye(dimension), -np.eye(dimension)])
    equations = np.block(
        [
            [-positives.T, negatives.T, gaps],
            [np.array([is_positive, ~is_positive]), np.zeros((2, 2 * dimension))],
        ]
    )
    result = linprog(
        np.repeat([0, 1], [len(is_positive), 2 * dimension]),
        A_eq=equations,
        b_eq=np.repeat([0, 1], [dimension, 2]),
        method="highs-ds",  # A simplex method ends on a vertex, which can be recomputed exactly.
        options={"presolve": False},
    )
    if not result.success or not np.isfinite(result.eqlin.marginals).all():
        return None
    return result.x[: len(is_positive)], result.eqlin.marginals[:dimension]


def _unscale(direction: np.ndarray, column_bits: list[int]) -> list[int]:
    """The same direction in the original coordinates, stretched to integers."""
    return [
        round(value * 2**_FLOAT_BITS) << (max(column_bits) - bits)
        for value, bits in zip(direction.clip(-1, 1).tolist(), column_bits, strict=True)
    ]


def _hyperplane_across(normal: list[int], positives: Points) -> Hyperplane:
    """Half a step short of the lowest positive: if any offset suits this normal, that one does."""
    lowest_positive = min(dot(normal, x) for x in positives)
    return Hyperplane(tuple(2 * value for value in normal), 2 * lowest_positive - 1)


def _overlap_among(support: list[int], positives: Points, negatives: Points) -> Overlap:
    """Solve exactly for weights that cancel the rays which the solver used."""
    all_rays = _rays(positives, negatives)
    kernel, _ = fmpz_mat([all_rays[index] for index in support]).transpose().nullspace()
    # The kernel vector may come out negated.
    found = {index: abs(int(kernel[i, 0])) for i, index in enumerate(support)}
    weights = tuple(found.get(index, 0) for index in range(len(all_rays)))
    return Overlap(weights[: len(positives)], weights[len(positives) :])


def solve_exactly(positives: Points, negatives: Points) -> Proof:
    """Seek weights w ≥ 0 that sum to 1 and cancel the rays. There must be at least one point.

    This is phase one of the simplex method on A·w = b, where A has a column (ray, 1) for each
    point and b = (0, …, 0, 1). It starts from one artificial variable per equation and minimises
    their sum. If that reaches zero, w is an overlap. If not, the final prices y have y·b > 0 and
    y·A ≤ 0, so their product with every ray is at most −y·b: they are a hyperplane.
    """
    columns = [(*ray, 1) for ray in _rays(positives, negatives)]
    height = len(columns[0])
    equations = [
        [int(i == height - 1), *(int(i == j) for j in range(height)), *coefficients]
        for i, coefficients in enumerate(zip(*columns, strict=True))
    ]
    # The tableau is [b | I | A] above the objective row y·[b | I | A], where y starts as all ones.
    # It is kept multiplied by the determinant of the basis, which makes every entry an integer.
    tableau = fmpz_mat([*equations, [sum(column) for column in zip(*equations, strict=True)]])
    determinant = fmpz(1)
    objective = height
    artificial_columns = range(1, 1 + height)
    weight_columns = range(1 + height, tableau.ncols())
    basis = list(artificial_columns)

    while tableau[objective, 0] > 0:
        entering = max(weight_columns, key=lambda column: tableau[objective, column])
        if tableau[objective, entering] <= 0:
            *normal, constant, _ = (int(tableau[objective, j]) for j in artificial_columns)
            return Hyperplane(tuple(normal), -constant)
        leaving = _leaving_row(tableau, entering)
        tableau = _pivot(tableau, leaving, entering, determinant)
        basis[leaving], determinant = entering, tableau[leaving, entering]

    values = {column: int(tableau[row, 0]) for row, column in enumerate(basis)}
    weights = tuple(values.get(column, 0) for column in weight_columns)
    return Overlap(weights[: len(positives)], weights[len(positives) :])


def _leaving_row(tableau: fmpz_mat, entering: int) -> int:
    """The ratio test. Ties are the rule here; breaking them lexicographically prevents cycling."""
    tied = [row for row in range(tableau.nrows() - 1) if tableau[row, entering] > 0]
    column = 0
    while len(tied) > 1:
        ratios = {row: fmpq(tableau[row, column], tableau[row, entering]) for row in tied}
        least = min(ratios.values())
        tied = [row for row in tied if ratios[row] == least]
        column += 1
    return tied[0]


def _pivot(tableau: fmpz_mat, leaving: int, entering: int, determinant: fmpz) -> fmpz_mat:
    """Clear the entering column from the other rows. The division leaves no remainder (Bareiss)."""
    pivot_row = fmpz_mat([[tableau[leaving, column] for column in range(tableau.ncols())]])
    multiples = fmpz_mat([[tableau[row, entering]] for row in range(tableau.nrows())])
    multiples[leaving, 0] -= determinant  # So that the pivot row itself comes out unchanged.
    return (tableau * tableau[leaving, entering] - multiples * pivot_row) / determinant
