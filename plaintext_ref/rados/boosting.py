"""RadoBoost, the single-feature learner that it shares with AdaBoost, and rados to give it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from plaintext_ref.rados import checks

MAX_EDGE = 0.8

Reweighting = Callable[[float, np.ndarray], np.ndarray]
"""From r and the chosen column, scaled into [-1, 1], to a factor for each weight."""


@dataclass(frozen=True, eq=False)
class Boosted:
    """Round t found the edge `edges[t]` (signed, clamped) and added `steps[t]` to θ."""

    theta: np.ndarray
    features: np.ndarray
    edges: np.ndarray
    steps: np.ndarray

    def iterates(self) -> np.ndarray:
        """θ after each round."""
        moves = np.zeros((len(self.steps), len(self.theta)))
        moves[np.arange(len(moves)), self.features] = self.steps
        return moves.cumsum(axis=0)


def tempered(rados: ArrayLike, examples: int) -> np.ndarray:
    """π_j - π_(j-1) + π_j / c for each j, cyclically, where c is a power of two near √m."""
    pi, c = checks.as_floats("rados", rados), 2 ** max(1, examples.bit_length() // 2)
    return np.array([pi[j] - pi[j - 1] + pi[j] / c for j in range(len(pi))])


def synthetic_rados(
    sums: np.ndarray,
    products: np.ndarray,
    examples: int,
    z: float,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """s/(2m) ± ½·(M/m)^½·g, in pairs that share a standard normal g, from noisy s and M.

    M first loses its negative eigenvalues, and gains a ridge of 2z√d.
    """
    d = len(sums)
    root = np.zeros((d, d))
    values, vectors = np.linalg.eigh(products)
    for value, vector in zip(values, vectors.T, strict=True):
        repaired = max(value, 0) + 2 * z * math.sqrt(d)
        root += math.sqrt(repaired / examples) * np.outer(vector, vector)
    g = random.standard_normal(((count + 1) // 2, d))
    return sums / (2 * examples) + np.vstack([g, -g])[:count] @ root / 2


def doubt_for(count: int) -> float:
    """The `doubt` that goes with so many tempered rados."""
    return min(0.5, 32 / count)


def radoboost(
    rados: ArrayLike,
    rounds: int,
    *,
    prudence: float | None = None,
    doubt: float = 0,
) -> Boosted:
    """Algorithm 1, with each edge clamped to ±0.8. Raises ValueError for bad input.

    With a `prudence` κ, it picks the feature of (lower) median |r| and divides the step by κ. Every
    |r| is first reduced by `doubt` times the first round's.
    """
    table = checks.as_floats("rados", rados)
    return boost(table, rounds, lambda edge, column: 1 - edge * column, prudence, doubt)


def boost(
    table: np.ndarray,
    rounds: int,
    reweighting: Reweighting,
    prudence: float | None = None,
    doubt: float = 0,
) -> Boosted:
    """The rounds that RadoBoost and AdaBoost share, on the rows of `table`. See `radoboost`."""
    checks.require_count("the number of rounds", rounds)
    if prudence is not None:
        checks.require_positive("prudence", prudence)
        if prudence < 1:
            raise ValueError(f"prudence must be at least 1, not {prudence}")
    theta, features = np.zeros(table.shape[1]), np.zeros(rounds, dtype=np.int64)
    edges, steps = np.zeros(rounds), np.zeros(rounds)
    peaks = np.abs(table).max(axis=0)
    if len(usable := np.flatnonzero(peaks)) == 0:
        return Boosted(theta, features, edges, steps)

    columns = np.ascontiguousarray((table[:, usable] / peaks[usable]).T)
    weights = np.full(len(table), 1 / len(table))
    for t in range(rounds):
        # Not BLAS, which can round equal columns differently and so break their tie.
        candidates = np.einsum("kj,j->k", columns, weights)
        sizes = np.abs(candidates)
        pick = sizes.argmax() if prudence is None else _first_median(sizes)
        if not t:
            luck = doubt * sizes[pick]
        # Clamping before the pick would make all the strong features tie.
        edge = math.copysign(min(MAX_EDGE, max(0, sizes[pick] - luck)), candidates[pick])
        feature = usable[pick]
        step = math.atanh(edge) / peaks[feature] / (prudence or 1)
        theta[feature] += step
        features[t], edges[t], steps[t] = feature, edge, step
        weights *= reweighting(edge, columns[pick])
        weights /= weights.sum()  # the paper's 1 - r² lets rounding errors grow
    return Boosted(theta, features, edges, steps)


def _first_median(sizes: np.ndarray) -> np.intp:
    return np.argmax(sizes == np.sort(sizes)[(len(sizes) - 1) // 2])
