"""Whether a point lies in a cone. Floats propose an answer; error bounds or rationals prove it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from mpc.budget import CONSTANT, FEATURE_LIMIT
from mpc.ring import Ring
from protocol.solving.exact_nnls import guessed_weights, project

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Inside:
    """The point is a combination of these generators, with about these positive weights."""

    support: NDArray[np.intp]
    weights: Floats

    def among(self, rows: NDArray[np.intp]) -> "Inside":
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
        """`hunch` is a direction that may show the point to be outside, and so save the search."""
        place = self.locate_by_floats(point, hunch)
        return place if isinstance(place, Inside | Outside) else self.locate_exactly(point, place)

    def locate_by_floats(
        self, point: Ring, hunch: Floats | None = None
    ) -> Inside | Outside | NDArray[np.intp]:
        """Where floats prove neither, the generators that they guess the nearest point to use."""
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

    def locate_exactly(self, point: Ring, guess: NDArray[np.intp]) -> Inside | Outside:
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


def find_axis(rays: Ring) -> Floats | None:
    """A direction with nearly the widest margin on the rays, or None if they are inseparable.

    By Gordan's theorem there is none exactly when a convex combination of the rays is zero.
    """
    up = np.zeros(rays.shape[1] + 1, np.int64)
    up[-1] = CONSTANT
    raised = np.column_stack([rays, np.full(len(rays), CONSTANT)])
    found = Cone(raised).locate(up)
    if isinstance(found, Inside):
        return None
    return -found.direction[:-1] / np.abs(found.direction[:-1]).max()
