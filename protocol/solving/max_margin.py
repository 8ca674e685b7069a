"""The canonical maximum-margin classifier, as the requester and the parties each derive it.

The normal is the shortest w with w·(p - n) >= 1 for every positive p and negative n. That is a
projection onto a cone of differences, of which only the few that matter are ever formed.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from mpc import budget
from mpc.ring import Ring
from protocol.errors import Undecided
from protocol.solving.exact_nnls import guessed_weights, project

_Pairs = list[tuple[int, int]]


def canonical_svm(features: Ring, positive: np.ndarray) -> Ring | None:
    """Coefficients for x̃. None if the labels, which hold both classes, are not separable.

    Raises `Undecided` if rounding the coefficients would misclassify a row.
    """
    plus, minus = features[positive], features[~positive]
    if not (exact := _exact(plus, minus, _likely_pairs(plus, minus))):
        return None
    classifier = as_coefficients(*exact)
    if (budget.rays(features, positive) @ classifier >= 0).any():
        raise Undecided("the sample's margin is too thin for a classifier of 64-bit scores")
    return classifier


def as_coefficients(weights: Sequence[float], offset: float | Fraction) -> Ring:
    """w·x + b as coefficients for x̃: stretched to the budget, and rounded with halves upwards."""
    entries = [*map(Fraction, weights), Fraction(offset) / budget.CONSTANT]
    scale = budget.max_coefficient(len(weights)) / (max(map(abs, entries)) or Fraction(1))
    return np.array([math.floor(entry * scale + Fraction(1, 2)) for entry in entries])


def _exact(plus: Ring, minus: Ring, pairs: _Pairs) -> tuple[list[int], Fraction] | None:
    up = np.append(np.zeros(plus.shape[1], np.int64), 1)
    classes = fmpz_mat(plus.tolist()), fmpz_mat(minus.tolist())
    while True:
        nearest = project(_differences(plus, minus, pairs), up, range(len(pairs)))
        *downhill, level = nearest.residual
        if not level:
            return None
        normal = [-entry for entry in downhill]
        column = fmpz_mat(len(normal), 1, normal)
        high, low = ([int(score) for score in (rows * column).entries()] for rows in classes)
        if min(high) - max(low) >= level * budget.CONSTANT:
            return normal, Fraction(-min(high) - max(low), 2)
        pairs = [pairs[at] for at in nearest.weights]
        pairs.append((high.index(min(high)), low.index(max(low))))


def _likely_pairs(plus: Ring, minus: Ring) -> _Pairs:
    """The same search in floats, which saves nearly every exact step."""
    up = np.append(np.zeros(plus.shape[1]), 1)
    high, low = plus.astype(float), minus.astype(float)
    pairs = [(0, 0)]
    for _ in range(50 * len(up)):
        columns = _differences(plus, minus, pairs).T / budget.CONSTANT
        if (weights := guessed_weights(columns, up)) is None:
            break
        normal = columns[:-1] @ weights
        closest = int((high @ normal).argmin()), int((low @ normal).argmax())
        repeated = closest in pairs
        pairs = [pair for pair, weight in zip(pairs, weights, strict=True) if weight > 0]
        if repeated or _differences(plus, minus, [closest])[0, :-1] @ normal >= (
            budget.CONSTANT * (1 - weights.sum())
        ):
            break
        pairs.append(closest)
    return pairs


def _differences(plus: Ring, minus: Ring, pairs: _Pairs) -> Ring:
    first, second = np.array(pairs).T
    return budget.lift(plus[first] - minus[second])
