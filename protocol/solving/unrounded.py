"""The geometry of a table's own values, before the encoding rounds them.

Floats propose each answer, and an error bound or exact arithmetic decides it. A value of up to 15
significant digits is that decimal, as in a column without loss. Any other is its float64.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpz_mat

from mpc import budget
from mpc.ring import Floats, Ring, spans
from protocol.features.encoding import ColumnEncoding
from protocol.solving.cone import Cone, Indices, Inside, Outside, RowMask
from protocol.solving.exact_nnls import independent_columns, pivot_columns, project

_NEAR = 1 << 24
"""Within so many steps of zero, a float64 is within 2^-29 of a step of its decimal."""
_ERROR = 2.0**-43
"""Bounds the error of a float coordinate, as a part of FEATURE_LIMIT."""
_CELLS_A_BATCH = 1 << 18


class UnroundedRays:
    """The rays of some labelled rows, at the scale of their encoding but without its rounding."""

    def __init__(
        self,
        values: Floats,
        features: Ring,
        rounded: Mapping[int, ColumnEncoding],
        positive: RowMask,
    ) -> None:
        """`features` encodes `values`. Its columns are exact, but for those in `rounded`."""
        self._values, self._features, self._rounded = values, features, rounded
        self._signs = np.where(positive, -1, 1)
        self._exact_rays: dict[int, list[int]] = {}
        self._floats = budget.lift(features).astype(float)
        for at, column in rounded.items():
            self._floats[:, at] = _stretched(values[:, at], column)
        self._floats *= self._signs[:, None]

    def separable(self, rows: Indices, hyperplane: Ring | None = None) -> bool:
        """Whether these rows' labels are separable. A `hyperplane` that fits saves the search."""
        if hyperplane is not None:
            normal = hyperplane.astype(float)
            error = _rounding(len(normal)) * budget.FEATURE_LIMIT * np.abs(normal).sum()
            if (self._floats[rows] @ normal < -error).all():
                return True
        # By Gordan's theorem they are not, exactly when a mean of the rays is zero.
        raised = budget.lift(self._floats[np.ix_(rows, self._columns)])
        up = budget.lift(np.zeros((1, len(self._columns)), np.int64))[0]

        def exactly() -> tuple[np.ndarray, np.ndarray]:
            rays = self._exact(rows)
            return np.column_stack([rays, np.abs(rays[:, -1])]), up

        return not _holds(Cone(raised, _ERROR), up, exactly)

    def cone_of(self, generators: Indices) -> Callable[[int], bool]:
        """A test of whether a row's ray is a non-negative combination of these rows' rays."""
        cone = Cone(self._floats[np.ix_(generators, self._columns)], _ERROR)
        return lambda row: _holds(
            cone,
            self._floats[row, self._columns],
            lambda: (self._exact(generators), self._exact(np.array([row]))[0]),
        )

    def surely_inside(self, bases: Mapping[int, Indices]) -> set[int]:
        """Those rows that floats prove to be positive combinations of their bases' rows."""
        by_size, inside = defaultdict(list), set()
        for row, basis in bases.items():
            by_size[len(basis)].append(row)
        for size, rows in by_size.items():
            for batch in spans(len(rows), _CELLS_A_BATCH // (size * len(self._columns))):
                chosen = np.array([bases[row] for row in rows[batch]])
                inside.update(self._surely_inside(np.array(rows[batch]), chosen).tolist())
        return inside

    def _surely_inside(self, rows: Indices, bases: Indices) -> Indices:
        """The bound is that of `Cone`, for many square systems at once."""
        size, columns = bases.shape[1], self._columns
        used = np.ones((len(rows), len(columns)), bool)
        if size < len(columns):  # a column in which they all agree follows from the constant one
            used[:, :-1] = (self._values[bases] != self._values[rows, None]).any(1)[:, columns[:-1]]
        square = used.sum(1) == size
        rows, bases = rows[square], bases[square]
        kept = columns[np.nonzero(used[square])[1].reshape(-1, size)]
        systems = self._floats[bases[:, None], kept[:, :, None]] / budget.FEATURE_LIMIT
        targets = self._floats[rows[:, None], kept][:, :, None] / budget.FEATURE_LIMIT
        try:
            inverses = np.linalg.inv(systems)
        except np.linalg.LinAlgError:
            return rows[:0]
        with np.errstate(over="ignore", invalid="ignore"):
            weights, rounding = inverses @ targets, _rounding(size)
            norms = np.abs(inverses).sum(2).max(1)
            defects = np.abs(inverses @ systems - np.eye(size)).sum(2).max(1)
            defects += rounding * norms * size
            misses = np.abs(targets - systems @ weights).max((1, 2))
            misses += rounding * (weights.sum((1, 2)) + 1)
            return rows[(defects < 0.25) & (weights.min((1, 2)) > 4 * norms * misses)]

    @cached_property
    def _columns(self) -> Indices:
        """Columns that determine all the others, the last being the constant one."""
        constant = self._features.shape[1]
        whole = np.array([constant, *(at for at in range(constant) if at not in self._rounded)])
        kept = whole[independent_columns(budget.lift(self._features)[:, whole])]
        kept = np.array([*kept, *(at for at in self._rounded if np.ptp(self._values[:, at]))])
        floats = self._floats[:, kept]
        if len(floats) >= len(kept) and np.linalg.cond(floats.T @ floats) < 1e14:
            return np.sort(kept)  # a column too many would only cost time
        rays = fmpz_mat(self._exact_in(np.arange(len(floats)), kept).tolist())
        return np.sort(kept[pivot_columns(rays.transpose() * rays)])

    def _exact(self, rows: Indices) -> np.ndarray:
        return self._exact_in(rows, self._columns)

    def _exact_in(self, rows: Indices, columns: Indices) -> np.ndarray:
        """Python integers: a positive multiple of each ray, which spans the same cones."""
        for row in set(rows.tolist()).difference(self._exact_rays):
            ray: list[Fraction | int] = [*self._features[row].tolist(), budget.CONSTANT]
            for at, column in self._rounded.items():
                ray[at] = _exactly_stretched(self._values.item(row, at), column)
            scale = math.lcm(*(entry.denominator for entry in ray)) * self._signs.item(row)
            self._exact_rays[row] = [part.numerator * (scale // part.denominator) for part in ray]
        rays = np.array([self._exact_rays[row] for row in rows.tolist()], object)
        return rays.reshape(len(rows), self._floats.shape[1])[:, columns]


def _holds(cone: Cone, point: np.ndarray, exactly: Callable[[], tuple[Ring, Ring]]) -> bool:
    """`exactly` gives the generators and the point as integers, where floats cannot tell."""
    place = cone.locate_by_floats(point)
    if isinstance(place, Inside | Outside):
        return isinstance(place, Inside)
    return not any(project(*exactly(), place.tolist()).residual)


def _rounding(terms: int) -> float:
    return _ERROR + 2 * (terms + 2) * float(np.finfo(float).eps)


def _stretched(values: Floats, column: ColumnEncoding) -> Floats:
    if np.abs(values).max() * column.factor <= _NEAR:
        return (values - column.centre) * column.factor
    distinct, places = np.unique(values, return_inverse=True)
    stretched = [float(_exactly_stretched(value, column)) for value in distinct.tolist()]
    return np.array(stretched)[places]


def _exactly_stretched(value: float, column: ColumnEncoding) -> Fraction:
    decimal = f"{value:.15g}"
    written = Fraction(decimal) if float(decimal) == value else Fraction(value)
    return (written - Fraction(column.centre)) * Fraction(column.factor)
