"""The producer's private work on the integers: what to disclose, and certificates for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    outer: Sequence[Indices] = ()
    """Further layers of rays, outermost first. Each holds the next in its cone, and the last
    holds `rays`."""


def certify_labels(
    features: Ring,
    positive: RowMask,
    progress: Progress = silent,
    rows: Indices | None = None,
    layers: int = 1,
) -> Certificate | None:
    """The certificate that discloses the positives and the critical points, of all or of `rows`.

    With more `layers`, the extreme rays are disclosed and taken away, and those of the rest are
    found. None if the labels are not separable. Raises `Undecided` if no proof fits 64-bit shares.
    """
    rays, outer = budget.rays(features, positive), list[Indices]()
    rest = candidates = np.arange(len(rays)) if rows is None else rows
    if (hyperplane := fitting_hyperplane(rays[rest])) is None:
        return None
    while (cone := extreme_rays(rays[rest], progress)).combinations and len(outer) + 1 < layers:
        outer.append(rest[cone.extreme])
        rest = np.delete(rest, cone.extreme)
    inner = ((rest.item(at), found) for at, found in cone.combinations.items())
    safe = {row: found.among(rest) for row, found in inner if not positive[row]}
    found = _certificate(hyperplane, rays, rest[cone.extreme], candidates, safe)
    return replace(found, outer=outer)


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


def cover_within(rays: Ring, witness: Inside) -> tuple[int, Indices, Ring] | None:
    """A witness in the form that `checks.in_cone` takes: a positive that the others prove safe.

    Returns that row, the others and their weights. None if those do not fit the budget.
    """
    at = int(np.where(rays[witness.support, -1] < 0, witness.weights, 0).argmax())
    row, others = witness.support.item(at), np.delete(witness.support, at)
    as_negative = np.vstack([rays[others], -rays[row]])
    weights = np.delete(witness.weights, at) / witness.weights[at]
    fixed = _fixed_point(as_negative, len(others), Inside(np.arange(len(others)), weights))
    return None if fixed is None else (row, others, fixed)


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
