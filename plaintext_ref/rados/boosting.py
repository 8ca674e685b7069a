"""RadoBoost, and the single-feature learner that it shares with AdaBoost."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from plaintext_ref.rados import checks
from plaintext_ref.rados.threads import one_blas_thread

MAX_EDGE = 0.8
_TILE_ITERATES, _TILE_EXAMPLES = 64, 1024  # a tile of scores stays in the cache

Reweighting = Callable[[float, np.ndarray], np.ndarray]
"""From r and the chosen column, scaled into [-1, 1], to a factor for each weight."""

WeakLearner = Callable[[np.ndarray], SupportsIndex]
"""From each feature's signed edge r, to the number of the feature to step along."""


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
    """Rados with the same spread, about a mean that is √m times nearer to zero.

    Uniform rados lie about √m deviations from zero, so nearly any θ fits them all, and boosting
    learns little but their mean. On these, the least loss is near that of least squares.
    """
    table = checks.as_floats("rados", rados)
    return table - np.roll(table, 1, 0) + table / 2 ** max(1, examples.bit_length() // 2)


def doubt_for(count: int) -> float:
    """For so many tempered rados. Few show their spread poorly, so a small edge is luck."""
    return min(0.5, 32 / count)


def radoboost(
    rados: ArrayLike,
    rounds: int,
    *,
    prudence: float | None = None,
    weak_learner: WeakLearner | None = None,
    doubt: float = 0,
) -> Boosted:
    """With a prudence κ, picks the feature of (lower) median |r| and divides the step by κ.

    Every |r| is first reduced by `doubt` times the first round's.
    """
    table = checks.as_floats("rados", rados)
    return boost(
        table, rounds, lambda edge, column: 1 - edge * column, prudence, weak_learner, doubt
    )


def best_iterate(boosted: Boosted, features: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """The first θ with the fewest mistakes, where θ·x > 0 predicts True. It is not private."""
    table = checks.as_floats("features", features)
    truth = checks.as_labels(labels, len(table))
    if table.shape[1] != len(boosted.theta):
        raise ValueError(f"theta has {len(boosted.theta)} features, not {table.shape[1]}")
    iterates = boosted.iterates()
    mistakes = np.zeros(len(iterates), dtype=np.int64)
    with one_blas_thread():
        for left in range(0, len(table), _TILE_EXAMPLES):
            examples = slice(left, left + _TILE_EXAMPLES)
            columns = np.ascontiguousarray(table[examples].T)
            for top in range(0, len(iterates), _TILE_ITERATES):
                band = slice(top, top + _TILE_ITERATES)
                wrong = (iterates[band] @ columns > 0) != truth[examples]
                counts = np.bitwise_count(np.packbits(wrong, axis=1))
                mistakes[band] += counts.sum(axis=1, dtype=np.int64)
    return iterates[mistakes.argmin()].copy()


def boost(
    table: np.ndarray,
    rounds: int,
    reweighting: Reweighting,
    prudence: float | None = None,
    weak_learner: WeakLearner | None = None,
    doubt: float = 0,
) -> Boosted:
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
        if weak_learner:
            every = np.zeros(len(theta))
            every[usable] = candidates
            if (chosen := operator.index(weak_learner(every))) not in usable:
                raise ValueError(f"the weak learner chose {chosen}, which is no feature or is zero")
            pick = np.searchsorted(usable, chosen)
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
