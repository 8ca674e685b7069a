"""The producer's private work: what she must disclose, and the certificates for the rest."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from mpc import budget
from mpc.ring import Ring
from protocol.errors import Undecided
from protocol.progress import Progress, silent, tracked
from protocol.solving.cone import Cone, Inside, find_axis
from protocol.solving.exact_nnls import independent_columns
from protocol.solving.extreme_rays import extreme_rays

Rows = NDArray[np.intp]
Labels = NDArray[np.bool_]


@dataclass(frozen=True)
class Certificate:
    """Rows are indices into the features that were solved."""

    hyperplane: Ring
    disclosed: Rows
    """The rows that must go out now."""
    uncertified: int
    """How many of those are safe, but have no weights within the budget."""
    rays: Rows
    weights: dict[int, tuple[Rows, Ring]]
    """For each withheld row, the rows of the rays that it uses and their fixed-point weights."""
    corrections: dict[int, Ring] = field(default_factory=dict)
    """What to add to those weights, once they are shifted to make room for the extra bits."""


def certify_labels(
    features: Ring,
    positive: Labels,
    progress: Progress = silent,
    extra_bits: int = budget.EXTRA_BITS,
) -> Certificate | None:
    """Disclose the positives and the critical points. None if the labels are not separable."""
    rays = budget.rays(features, positive)
    if (hyperplane := fitting_hyperplane(rays)) is None:
        return None
    frame = extreme_rays(rays, progress)
    safe = {row: found for row, found in frame.combinations.items() if not positive[row]}
    extreme = np.array(frame.extreme)
    return _certificate(hyperplane, rays, extreme, np.arange(len(rays)), safe, extra_bits)


def certify_leak(
    features: Ring,
    reviewed: Rows,
    settled: Labels,
    progress: Progress = silent,
    extra_bits: int = budget.EXTRA_BITS,
) -> Certificate | None:
    """Disclose Leak of the settled labels. None if they are not separable."""
    positive = np.zeros(len(features), bool)
    positive[reviewed] = settled
    rays = budget.rays(features, positive)
    if (hyperplane := fitting_hyperplane(rays[reviewed])) is None:
        return None
    extreme = reviewed[extreme_rays(rays[reviewed], progress).extreme]
    unreviewed = np.setdiff1d(np.arange(len(rays)), reviewed)
    safe = safe_rows(rays, extreme, unreviewed, progress)
    return _certificate(hyperplane, rays, extreme, unreviewed, safe, extra_bits)


def safe_rows(
    rays: Ring, generators: Rows, candidates: Rows, progress: Progress = silent
) -> dict[int, Inside]:
    """The candidates that lie in the cone of the generators."""
    rays = rays[:, independent_columns(rays)]
    cone = Cone(rays[generators])
    safe = {}
    for row in tracked(candidates.tolist(), "Finding what the corrections leak", progress):
        if isinstance(place := cone.locate(rays[row]), Inside):
            safe[row] = place.among(generators)
    return safe


def fitting_hyperplane(rays: Ring) -> Ring | None:
    """None if the rays are inseparable. Raises `Undecided` if no hyperplane fits the budget."""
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
    hyperplane: Ring,
    rays: Ring,
    extreme: Rows,
    candidates: Rows,
    safe: dict[int, Inside],
    extra_bits: int,
) -> Certificate:
    if len(extreme) > budget.MAX_RAYS:
        raise Undecided(f"the proof needs {len(extreme):,} rays; the limit is {budget.MAX_RAYS:,}")
    weights, corrections = {}, {}
    for row, combination in safe.items():
        fixed = _fixed_point(rays, row, combination, extra_bits)
        if fixed is None and (lightest := _lightest(rays, row, extreme)):
            fixed = _fixed_point(rays, row, combination := lightest, extra_bits)
        if fixed is not None:
            leading = np.rint(combination.weights * budget.WEIGHT_ONE).astype(np.int64)
            weights[row] = combination.support, leading
            corrections[row] = fixed - (leading << extra_bits)
    disclosed = np.setdiff1d(candidates, list(weights))
    uncertified = len(safe) - len(weights)
    return Certificate(hyperplane, disclosed, uncertified, extreme, weights, corrections)


def _fixed_point(rays: Ring, row: int, combination: Inside, extra_bits: int) -> Ring | None:
    """The rounded weights, if they pass what the committee will check."""
    room = budget.MAX_WEIGHT - len(combination.support) * bool(extra_bits)  # for rounding
    if np.rint(combination.weights * budget.WEIGHT_ONE).sum() > room:
        return None
    one, used = budget.WEIGHT_ONE << extra_bits, rays[combination.support]
    tolerance = budget.max_residual(rays.shape[1] - 1)
    fixed = np.rint(combination.weights * one).astype(np.int64)
    residual = fixed @ used - rays[row] * one  # small, so exact even where the products wrap
    if extra_bits and np.abs(residual).max() > tolerance:  # a float has too few digits for them
        change = np.linalg.lstsq(used.T.astype(float), residual.astype(float))[0]
        fixed = (fixed - np.rint(change).astype(np.int64)).clip(0)
        residual = fixed @ used - rays[row] * one
    return fixed if np.abs(residual).max() <= tolerance else None


def _lightest(rays: Ring, row: int, extreme: Rows) -> Inside | None:
    """A second try, with the smallest sum of weights."""
    scaled = rays[extreme].T / budget.FEATURE_LIMIT
    guess = linprog(np.ones(len(extreme)), A_eq=scaled, b_eq=rays[row] / budget.FEATURE_LIMIT).x
    if guess is None:
        return None
    place = Cone(rays[extreme]).locate_exactly(rays[row], np.flatnonzero(guess > 0))
    return place.among(extreme) if isinstance(place, Inside) else None
