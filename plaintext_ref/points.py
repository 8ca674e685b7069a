"""Points as tuples of Python integers, which neither round nor overflow."""

import operator
from collections.abc import Iterable, Sequence, Sized
from typing import SupportsIndex

Point = tuple[int, ...]
Points = Sequence[Point]
PointsLike = Iterable[Iterable[SupportsIndex]]
RowsLike = Iterable[SupportsIndex]


def as_points(points: PointsLike) -> list[Point]:
    """Read an n × d array or nested sequence. A float raises TypeError; it is never rounded."""
    exact = [tuple(map(operator.index, point)) for point in points]
    require_one_dimension(exact)
    return exact


def require_one_dimension(points: Points) -> None:
    """Raises ValueError unless all the points have the same number of coordinates."""
    if len({len(point) for point in points}) > 1:
        raise ValueError("the points differ in their number of coordinates")


def as_rows(rows: RowsLike, points: Sized) -> frozenset[int]:
    """Read indices into `points`. Raises TypeError for a mask, and ValueError for a stray index."""
    given = list(rows)
    if any(isinstance(row, bool) for row in given):
        raise TypeError("expected row indices, not a mask of booleans")
    indices = frozenset(map(operator.index, given))
    if strays := indices.difference(range(len(points))):
        raise ValueError(f"there is no row {min(strays)} among {len(points)} points")
    return indices


def select(points: Points, rows: Iterable[int]) -> list[Point]:
    """The points of these rows, in the order of the rows' numbers."""
    return [points[row] for row in sorted(rows)]


def dot(left: Iterable[int], right: Iterable[int]) -> int:
    """The inner product."""
    return sum(map(operator.mul, left, right))
