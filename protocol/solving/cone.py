"""Whether a point lies in a cone, and which rays of a cone are extreme.

Floats propose each answer; an error bound or rational arithmetic proves it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from mpc.budget import CONSTANT, FEATURE_LIMIT
from mpc.ring import Floats, Ring
from protocol.progress import Progress, silent, tracked
from protocol.solving.exact_nnls import guessed_weights, independent_columns, project

Indices = NDArray[np.intp]
RowMask = NDArray[np.bool_]


@dataclass(frozen=True)
class Inside:
    """The point is a combination of these generators, with about these positive weights."""

    support: Indices
    weights: Floats

    def among(self, rows: Indices) -> "Inside":
        """The same combination, with each generator named by its entry in `rows`."""
        return Inside(rows[self.support], self.weights)


@dataclass(frozen=True)
class Outside:
    """Up to rounding, this direction is positive on the point and on no generator."""

    direction: Floats


class Cone:
    """The non-negative combinations of integer generators whose entries are at most 2^16."""

    def __init__(self, generators: Ring, error: float = 0) -> None:
        """For `locate_by_floats`, entries may be floats that are off by `error` times 2^16."""
        self._generators = generators
        self._columns = np.ascontiguousarray(generators.T / FEATURE_LIMIT)  # divides exactly
        self._lengths = np.linalg.norm(self._columns, axis=0)
        self._units = self._columns / self._lengths
        # Bounds the rounding of a dot product, relative to the sum of its terms' sizes.
        self._rounding = error + 2 * (generators.shape[1] + 2) * np.finfo(float).eps

    def locate(self, point: Ring, hunch: Floats | None = None) -> Inside | Outside:
        """Whether the point is in the cone, exactly.

        `hunch` is a direction that may show the point to be outside, and so save the search.
        """
        place = self.locate_by_floats(point, hunch)
        return place if isinstance(place, Inside | Outside) else self.locate_exactly(point, place)

    def locate_by_floats(
        self, point: Ring, hunch: Floats | None = None
    ) -> Inside | Outside | Indices:
        """As `locate`; or where floats prove neither, a guess for `locate_exactly`."""
        target = point / FEATURE_LIMIT
        if hunch is not None and self._surely_separates(hunch, target):
            return Outside(hunch)
        weights = self._guess(target)
        support = np.flatnonzero(weights)
        basis, weights = self._columns[:, support], weights[support]
        residual = target - basis @ weights
        if len(support) == len(target) and self._surely_positive(basis, weights, residual):
            return Inside(support, weights)
        direction = self._tilted(residual, basis)
        if self._surely_separates(direction, target):
            return Outside(direction)
        return support

    def locate_exactly(self, point: Ring, guess: Indices) -> Inside | Outside:
        """As `locate`, in rationals, from a guess at the generators that the nearest point uses."""
        nearest = project(self._generators, point, guess.tolist())
        if size := max(map(abs, nearest.residual)):
            return Outside(np.array([entry / size for entry in nearest.residual]))
        weights = [int(weight.p) / int(weight.q) for weight in nearest.weights.values()]
        return Inside(np.array(list(nearest.weights), np.intp), np.array(weights))

    def _guess(self, target: Floats) -> Floats:
        if len(self._generators) and (found := guessed_weights(self._units, target)) is not None:
            return found / self._lengths
        return np.zeros(len(self._generators))

    def _surely_positive(self, basis: Floats, weights: Floats, residual: Floats) -> bool:
        """Whether the exact solution of the square system is positive, as the weights are.

        For any R with ‖I - R·B‖ <= 1/2, the weights are off by at most 2·‖R‖·‖residual‖.
        """
        inverse, singular = lapack.dgetri(*lapack.dgetrf(basis)[:2])
        if singular:
            return False
        size = np.abs(inverse).sum(1).max()
        defect = np.abs(inverse @ basis - np.eye(len(basis))).sum(1).max()
        defect += self._rounding * size * len(basis)
        miss = np.abs(residual).max() + self._rounding * (weights.sum() + 1)
        return bool(defect < 0.25 and weights.min() > 4 * size * miss)

    def _tilted(self, residual: Floats, basis: Floats) -> Floats:
        """The residual is zero on the support, give or take rounding. Make it clearly negative."""
        if not 0 < basis.shape[1] < len(residual):
            return residual
        excess = np.zeros(len(residual))
        slack = 4 * self._rounding * np.abs(residual).sum()
        excess[: basis.shape[1]] = residual @ basis + slack
        return residual - lapack.dgels(basis.T, excess)[1]

    def _surely_separates(self, direction: Floats, target: Floats) -> bool:
        error = self._rounding * np.abs(direction).sum() + np.finfo(float).tiny
        return bool(direction @ target > error and (direction @ self._columns < -error).all())


def zero_mean(rays: Ring) -> Inside | Outside:
    """Whether some convex combination of the rays is zero, exactly."""
    up = np.zeros(rays.shape[1] + 1, np.int64)
    up[-1] = CONSTANT
    return Cone(np.column_stack([rays, np.full(len(rays), CONSTANT)])).locate(up)


def find_axis(rays: Ring) -> Floats | None:
    """A direction with nearly the widest margin on the rays, or None if they are inseparable.

    By Gordan's theorem there is none exactly when they have a `zero_mean`.
    """
    if isinstance(found := zero_mean(rays), Inside):
        return None
    return -found.direction[:-1] / np.abs(found.direction[:-1]).max()


@dataclass(frozen=True)
class ExtremeRays:
    """The extreme rays, and every other ray as a combination of them. All by row."""

    extreme: list[int]
    combinations: dict[int, Inside]


def extreme_rays(rays: Ring, progress: Progress = silent) -> ExtremeRays:
    """The extreme rays, exactly. Of identical ones, the first stands for all.

    It is Clarkson's method, whose time follows their number. Raises `ValueError` for inseparable
    rays.
    """
    # Floats can prove a point inside only where the cone has volume.
    rays = rays[:, independent_columns(rays)]
    axis = find_axis(rays)
    if axis is None:
        raise ValueError("inseparable rays have no extreme ones")
    first_copy = first_copies(rays)
    distinct = np.unique(first_copy)
    distinct = distinct[_innermost_first(rays[distinct], axis)]
    found, combinations = _search(rays[distinct], axis, progress)
    extreme = _prune(rays[distinct], found, progress)

    cone, kept = Cone(rays[distinct[extreme]]), set(extreme)
    by_row = {int(distinct[at]): Inside(distinct[[at]], np.ones(1)) for at in extreme}
    for at, row in enumerate(distinct.tolist()):
        if at in combinations and kept.issuperset(combinations[at].support.tolist()):
            by_row[row] = combinations[at].among(distinct)
        elif at not in kept:
            again = cone.locate(rays[row])
            assert isinstance(again, Inside), "pruning leaves the cone as it was"
            by_row[row] = again.among(distinct[extreme])
    rows = sorted(distinct[extreme].tolist())
    others = np.setdiff1d(np.arange(len(rays)), rows).tolist()
    return ExtremeRays(rows, {row: by_row[first_copy[row]] for row in others})


def first_copies(rows: Ring) -> Indices:
    """For each row, the first row that equals it."""
    whole = np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}")[:, 0]
    _, first, group = np.unique(whole, return_index=True, return_inverse=True)
    return first[group]


def _section(rays: Ring, axis: Floats) -> Floats:
    """Where each ray crosses a plane through the cone. Extreme rays become a hull's vertices."""
    return rays / np.maximum(rays @ axis, np.finfo(float).eps)[:, None]


def _innermost_first(rays: Ring, axis: Floats) -> Indices:
    """Inner rays are covered by few extreme ones, so they are cheapest to place early."""
    units = rays / np.linalg.norm(rays, axis=1)[:, None]
    leverage = np.square(np.linalg.qr(units).Q).sum(1)
    return np.argsort(leverage / np.maximum(units @ axis, np.finfo(float).eps) ** 2)


def _search(
    rays: Ring, axis: Floats, progress: Progress
) -> tuple[dict[int, Floats], dict[int, Inside]]:
    """Grow a set that spans the cone: whenever a ray sticks out, add the one furthest out.

    Each comes with a direction that, unless there was a tie, is positive on it alone.
    """
    section = _section(rays, axis)
    found = np.empty(0, np.intp)
    is_found = np.zeros(len(rays), bool)
    hunches, combinations = {}, {}
    cone = Cone(rays[found])
    for row in tracked(range(len(rays)), "Finding the critical points", progress):
        while not is_found[row]:
            place = cone.locate(rays[row])
            if isinstance(place, Inside):
                combinations[row] = place.among(found)
                break
            reach = np.where(is_found[row:], -np.inf, section[row:] @ place.direction)
            furthest = int(reach.argmax())
            runner_up = np.delete(reach, furthest).max(initial=0)
            hunches[row + furthest] = place.direction - axis * (reach[furthest] + runner_up) / 2
            found = np.append(found, row + furthest)
            is_found[found[-1]] = True
            cone = Cone(rays[found])
    return hunches, combinations


def _prune(rays: Ring, found: dict[int, Floats], progress: Progress) -> list[int]:
    """On a tie, the search may have picked a ray from the middle of a face."""
    kept = np.array(sorted(found))
    for row in tracked(kept.tolist(), "Confirming the critical points", progress):
        others = kept[kept != row]
        if not isinstance(Cone(rays[others]).locate(rays[row], found[row]), Outside):
            kept = others
    return kept.tolist()
