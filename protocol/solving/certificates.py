"""The producer's private work on the integers: what to disclose, and certificates for the rest."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from mpc import budget
from mpc.ring import Ring
from protocol.errors import Undecided
from protocol.progress import Progress, silent, tracked
from protocol.solving.cone import Cone, Indices, Inside, RowMask, extreme_rays, find_axis
from protocol.solving.exact_nnls import independent_columns


@dataclass(frozen=True)
class Certificate:
    """A proof that the rows which are not disclosed are safe. Rows index the solved features."""

    hyperplane: Ring
    disclosed: Indices
    """The rows that must go out now."""
    uncertified: int
    """How many of those are safe, but have no weights within the budget."""
    rays: Indices
    weights: dict[int, tuple[Indices, Ring]]
    """For each withheld row, the rows of its rays, and weights as `checks.in_cone` takes them."""


def certify_labels(
    features: Ring, positive: RowMask, progress: Progress = silent
) -> Certificate | None:
    """The certificate that discloses the positives and the critical points.

    None if the labels are not separable. Raises `Undecided` if no proof fits 64-bit shares.
    """
    rays = budget.rays(features, positive)
    if (hyperplane := fitting_hyperplane(rays)) is None:
        return None
    cone = extreme_rays(rays, progress)
    safe = {row: found for row, found in cone.combinations.items() if not positive[row]}
    extreme = np.array(cone.extreme)
    return _certificate(hyperplane, rays, extreme, np.arange(len(rays)), safe)


def certify_leak(
    features: Ring, reviewed: Indices, settled: RowMask, progress: Progress = silent
) -> Certificate | None:
    """The certificate that discloses Leak of the reviewed rows' settled labels.

    None if they are not separable. Raises `Undecided` if no proof fits 64-bit shares.
    """
    positive = np.zeros(len(features), bool)
    positive[reviewed] = settled
    rays = budget.rays(features, positive)
    if (hyperplane := fitting_hyperplane(rays[reviewed])) is None:
        return None
    extreme = reviewed[extreme_rays(rays[reviewed], progress).extreme]
    unreviewed = np.setdiff1d(np.arange(len(rays)), reviewed)
    safe = safe_rows(rays, extreme, unreviewed, progress)
    return _certificate(hyperplane, rays, extreme, unreviewed, safe)


def safe_rows(
    rays: Ring, generators: Indices, candidates: Indices, progress: Progress = silent
) -> dict[int, Inside]:
    """By row, the combination of each candidate that lies in the cone of the generators."""
    rays = rays[:, independent_columns(rays)]
    cone = Cone(rays[generators])
    safe = {}
    for row in tracked(candidates.tolist(), "Finding what the corrections leak", progress):
        if isinstance(place := cone.locate(rays[row]), Inside):
            safe[row] = place.among(generators)
    return safe


def fitting_hyperplane(rays: Ring) -> Ring | None:
    """Integer coefficients that are negative on every ray. None if the rays are inseparable.

    Raises `Undecided` if no such hyperplane fits the budget.
    """
    axis = find_axis(rays)
    if axis is None:
        return None
    hyperplane = np.rint(-axis * budget.max_coefficient(rays.shape[1] - 1)).astype(np.int64)
    if (rays @ hyperplane > -1).any():
        raise Undecided(
            "the labels are separable, but by too thin a margin to prove on 64-bit shares"
        )
    return hyperplane


def _certificate(
    hyperplane: Ring, rays: Ring, extreme: Indices, candidates: Indices, safe: dict[int, Inside]
) -> Certificate:
    if len(extreme) > budget.MAX_RAYS:
        raise Undecided(f"the proof needs {len(extreme):,} rays; the limit is {budget.MAX_RAYS:,}")
    weights = {}
    for row, combination in safe.items():
        fixed = _fixed_point(rays, row, combination)
        if fixed is None and (lightest := _lightest(rays, row, extreme)):
            fixed = _fixed_point(rays, row, combination := lightest)
        if fixed is not None:
            weights[row] = combination.support, fixed
    disclosed = np.setdiff1d(candidates, list(weights))
    return Certificate(hyperplane, disclosed, len(safe) - len(weights), extreme, weights)


def _fixed_point(rays: Ring, row: int, combination: Inside) -> Ring | None:
    """The rounded weights, if they pass what the committee will check."""
    room = budget.MAX_WEIGHT - len(combination.support)  # for rounding
    if np.rint(combination.weights * budget.WEIGHT_ONE).sum() > room:
        return None
    one, used = budget.WEIGHT_ONE << budget.EXTRA_BITS, rays[combination.support]
    tolerance = budget.max_residual(rays.shape[1] - 1)
    fixed = np.rint(combination.weights * one).astype(np.int64)
    residual = fixed @ used - rays[row] * one  # small, so exact even where the products wrap
    if np.abs(residual).max() > tolerance:  # a float has too few digits for the extra bits
        change = np.linalg.lstsq(used.T.astype(float), residual.astype(float))[0]
        fixed = (fixed - np.rint(change).astype(np.int64)).clip(0)
        residual = fixed @ used - rays[row] * one
    return fixed if np.abs(residual).max() <= tolerance else None


def _lightest(rays: Ring, row: int, extreme: Indices) -> Inside | None:
    """A second try, with the smallest sum of weights."""
    scaled = rays[extreme].T / budget.FEATURE_LIMIT
    guess = linprog(np.ones(len(extreme)), A_eq=scaled, b_eq=rays[row] / budget.FEATURE_LIMIT).x
    if guess is None:
        return None
    place = Cone(rays[extreme]).locate_exactly(rays[row], np.flatnonzero(guess > 0))
    return place.among(extreme) if isinstance(place, Inside) else None


def conflicting_rows(features: Ring, positive: np.ndarray) -> np.ndarray:
    """Rows without which the labels are separable. Empty exactly if they are so already.

    They are the mistakes of the best hyperplane found, and may not be the fewest.
    """
    from sklearn.linear_model import LogisticRegression

    if len(set(positive)) < 2 or find_axis(budget.rays(features, positive)) is not None:
        return np.empty(0, np.intp)
    scaled = (features - features.mean(0)) / np.maximum(features.std(0), 1)
    kept, best = np.ones(len(features), bool), np.flatnonzero(positive)
    for _ in range(8):  # outliers drag a fit, so each round drops the worse half of its mistakes
        with warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(C=1e4, solver="newton-cholesky", max_iter=30)
            fitted.fit(scaled[kept], positive[kept])
        margins = np.where(positive, 1, -1) * fitted.decision_function(scaled)
        best = min(best, np.flatnonzero(margins <= 0), key=lambda rows: len(rows) or math.inf)
        wrong = [row for row in np.argsort(margins) if kept[row] and margins[row] <= 0]
        kept[wrong[: (len(wrong) + 1) // 2]] = False
        if not wrong or len(set(positive[kept])) < 2:
            break
    return best
