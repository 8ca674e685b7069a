"""The audit policy, for labels that no hyperplane separates. It is not in the paper.

A ranking shows the requester the negatives that most resemble the positives. It proves nothing.
A uniform sample of the rest then bounds what is still withheld.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from plaintext_ref.points import RowsLike, as_rows
from plaintext_ref.recall import coarse_scores, statistics_of, weights

_CONSTANT = 1 << 16
_LARGEST_WEIGHT = 1 << 16


@dataclass(frozen=True)
class Ranking:
    """What the ranking of an audit disclosed."""

    shown: list[frozenset[int]]
    """The producer's alleged positives, and then what each round added."""
    positives: frozenset[int]
    """By the settled labels."""


def least_squares(positives: np.ndarray, negatives: np.ndarray) -> list[int]:
    """The weights of (x, 2^16) ↦ ±1 that minimise the sum of the two classes' mean squared errors.

    A ridge of 1 makes them unique. They are scaled until the largest is 2^16 and rounded with
    halves upwards. The offset is dropped, since it changes no rank.
    """
    plus, minus = (
        np.column_stack([rows, np.full(len(rows), _CONSTANT)]) for rows in (positives, negatives)
    )
    p, n = len(plus), len(minus)
    squares = [np.einsum("ij,ik->jk", rows, rows).astype(object) for rows in (plus, minus)]
    normal = n * squares[0] + p * squares[1] + p * n * np.eye(plus.shape[1], dtype=object)
    target = n * plus.sum(0).astype(object) - p * minus.sum(0).astype(object)
    solution = fmpz_mat(normal.tolist()).solve(fmpz_mat(target[:, None].tolist()))
    exact = [Fraction(int(entry.p), int(entry.q)) for entry in solution.entries()[:-1]]
    scale = _LARGEST_WEIGHT / (max(abs(weight) for weight in exact) or Fraction(1))
    return [math.floor(weight * scale + Fraction(1, 2)) for weight in exact]


def top_negatives(
    points: np.ndarray,
    positives: RowsLike,
    depth: int,
    request: Sequence[int] | None = None,
    among: Sequence[int] | None = None,
) -> frozenset[int]:
    """The `depth` rows that the recall policy's ranking finds most like the positives.

    They are taken from `among`, by default all the negatives, and a tie goes to the earlier.
    `points` are int64 within ±2^16. The request counts as one more positive.
    """
    is_positive = np.isin(np.arange(len(points)), list(as_rows(positives, points)))
    rows = np.flatnonzero(~is_positive) if among is None else np.array(among, int)
    examples = np.vstack([points[is_positive], *([] if request is None else [request])])
    if not len(examples):
        return frozenset()
    scores = coarse_scores(points[rows], weights(examples, statistics_of(points)))
    return frozenset(rows[np.argsort(-scores, kind="stable")[:depth]].tolist())


def rank_until_settled(
    points: np.ndarray,
    alleged_positives: RowsLike,
    true_positives: RowsLike,
    depth: int,
    request: Sequence[int] | None = None,
    order: Sequence[int] | None = None,
) -> Ranking:
    """Show, settle and rank again, until a round finds nothing or `depth` negatives are shown.

    `order` breaks ties.
    """
    shown, truth = [as_rows(alleged_positives, points)], as_rows(true_positives, points)
    positives, rest = shown[0] & truth, range(len(points)) if order is None else order
    while True:
        rest = [row for row in rest if row not in shown[-1]]
        shown.append(top_negatives(points, positives, depth, request, rest))
        if not shown[-1] & truth:
            return Ranking(shown, positives)
        positives |= shown[-1] & truth
        depth -= len(shown[-1] - truth)


def withheld_at_most(population: int, sample: int, hits: int, confidence: float | Fraction) -> int:
    """An exact upper confidence bound on the responsive documents that the sample missed.

    It takes the largest total R at which so few hits still had a chance above 1 - confidence.
    """
    alpha = 1 - Fraction(str(confidence))

    def ruled_out(total: int) -> bool:
        ways = sum(
            math.comb(total, found) * math.comb(population - total, sample - found)
            for found in range(hits + 1)
        )
        return Fraction(ways, math.comb(population, sample)) <= alpha

    return bisect.bisect_left(range(hits + 1, hits + population - sample + 1), True, key=ruled_out)
