"""Rankers, which pick the documents most like the responsive ones. No guarantee rests on one."""

from typing import Protocol

import numpy as np
from flint import fmpz_mat

from mpc import budget
from mpc.ring import Ring
from protocol.messaging.messages import Rows
from protocol.solving.exact_nnls import solved
from protocol.trent.interface import Trent

_LARGEST = 1 << 16


class Ranker(Protocol):
    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        """Public weights that score the rows, and how many bits a score's size needs.

        `rows` is the same in every call of a matter. The positives have been disclosed.
        """
        ...


class LeastSquares:
    """It opens the moments of the rows and the features of the positives, but none guarded."""

    moments: Ring | None = None

    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        if self.moments is None:
            self._counted = set(trent.unguarded(rows))
            self.moments = trent.open_moments(sorted(self._counted))
        examples = trent.open_features(trent.unguarded(positives), "features of responsive rows")
        # A row whose claim of privilege was denied later is an example, but is not in the moments.
        late = examples[[row not in self._counted for row in trent.unguarded(positives)]]
        weights = ranking_weights(self.moments + _moments(late), examples, request)
        if len(self._counted) == len(rows):
            return weights, score_bits(self.moments, weights)
        return weights, (int(np.abs(weights).sum()) * budget.FEATURE_LIMIT).bit_length()


class AgainstStatistics:
    """It sets the positives against the producer's word on each column, and opens only them."""

    def __init__(self, means: list[int], variances: list[int]) -> None:
        self._means = np.array(means)
        # The last term outweighs the rounding of the covariance, so the system has a solution.
        self._ridge = np.diag(4 * np.array(variances) + len(variances))

    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        examples = trent.open_features(trent.unguarded(positives), "features of responsive rows")
        examples = examples if request is None else np.vstack([examples, request])
        count, total = len(examples), examples.sum(0).astype(object)
        squares = np.einsum("ij,ik->jk", examples, examples).astype(object)
        covariance = (count * squares - np.outer(total, total)) // count**2
        weights = _solved(
            covariance + self._ridge, (total // count - self._means)[:, None], 1 << 10
        )
        return weights, (int(np.abs(weights).sum()) * budget.FEATURE_LIMIT).bit_length()


def ranking_weights(moments: Ring, positives: Ring, request: Ring | None) -> Ring:
    """Class-balanced least squares, solved exactly so that every party gets the same integers.

    `moments` is Σ x̃·x̃ᵀ over the deposit. What the positives leave of it is the negatives'.
    """
    negative = (moments - _moments(positives)).astype(object)
    examples = positives if request is None else np.vstack([positives, request])
    positive = _moments(examples).astype(object)
    # The constant coordinate makes the last column a multiple of the sum, and its end a count.
    p, n = (held[-1, -1] // budget.CONSTANT**2 for held in (positive, negative))
    n = max(n, 1)  # every negative may be guarded
    normal = n * positive + p * negative + p * n * np.eye(len(moments), dtype=object)
    target = n * positive[:, -1:] - p * negative[:, -1:]
    return _solved(normal, target, _LARGEST, slice(-1))


def _solved(
    system: np.ndarray, column: np.ndarray, largest: int, kept: slice = slice(None)
) -> Ring:
    """The exact solution, scaled and rounded."""
    numerators, _ = solved(fmpz_mat(system.tolist()), fmpz_mat(column.tolist())).numer_denom()
    weights = [int(entry) for entry in numerators.entries()[kept]]
    peak = max(map(abs, weights)) or 1
    return np.array([(2 * largest * weight + peak) // (2 * peak) for weight in weights])


def score_bits(moments: Ring, weights: Ring) -> int:
    """Every score is below 2^bits in size, since none is above the root of their squares' sum."""
    exact = weights.astype(object)
    squares = int(exact @ moments[:-1, :-1].astype(object) @ exact)
    return squares.bit_length() // 2 + 1


def _moments(rows: Ring) -> Ring:
    lifted = budget.lift(rows)
    return np.asarray(np.einsum("ij,ik->jk", lifted, lifted))
