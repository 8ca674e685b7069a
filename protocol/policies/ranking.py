"""Rankers, which pick the documents most like the responsive ones. No guarantee rests on one."""

from typing import Protocol

import numpy as np
from flint import fmpz_mat

from mpc import budget
from mpc.ring import Ring
from protocol.messaging.messages import Rows
from protocol.solving.exact_nnls import solved
from protocol.trent.interface import Trent

_LARGEST = 1 << 10


class Ranker(Protocol):
    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        """Public weights that score the rows, and how many bits a score's size needs.

        `rows` is the same in every call of a matter. The positives have been disclosed.
        """
        ...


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
        weights = _solved(covariance + self._ridge, (total // count - self._means)[:, None])
        return weights, (int(np.abs(weights).sum()) * budget.FEATURE_LIMIT).bit_length()


def _solved(system: np.ndarray, column: np.ndarray) -> Ring:
    """The exact solution, scaled and rounded."""
    numerators, _ = solved(fmpz_mat(system.tolist()), fmpz_mat(column.tolist())).numer_denom()
    weights = [int(entry) for entry in numerators.entries()]
    peak = max(map(abs, weights)) or 1
    return np.array([(2 * _LARGEST * weight + peak) // (2 * peak) for weight in weights])
