"""Strict linear separability, decided exactly for integers of any size."""

from collections.abc import Callable

from plaintext_ref.certificates import Certificate, Hyperplane
from plaintext_ref.hint import guess_certificates
from plaintext_ref.points import Points, PointsLike, as_points, require_one_dimension
from plaintext_ref.simplex import solve_exactly

Separability = Callable[[Points, Points], bool]
"""`separable`, or its counterpart in a kernel's feature space."""


def separable(positives: PointsLike, negatives: PointsLike) -> bool:
    """Whether some classifier is consistent with the labels: H(A₊, A₋) ≠ ∅ in Definition 2.

    No point may lie on the hyperplane. An empty class is separable from anything.
    """
    return isinstance(certify(positives, negatives), Hyperplane)


def certify(positives: PointsLike, negatives: PointsLike) -> Certificate:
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
