"""The arithmetic of the ranking, which scores documents by their likeness to the responsive ones.

It affects only what a matter costs. No guarantee rests on it. Features are int64 within ±2^16.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

ColumnStatistics = tuple[list[int], list[int]]
"""Each column's mean, and each column's variance."""

_LARGEST_WEIGHT = 1 << 10
_FEATURE_BITS = 16
_RANKED_BITS = 20


def statistics_of(features: np.ndarray) -> ColumnStatistics:
    """Coarse statistics of the columns, which say little of any one row.

    Variances are cut to four significant bits, and means rounded to about a sixteenth of a
    deviation. With no rows, all are zero.
    """
    count = max(len(features), 1)
    totals = features.sum(0)
    # Squares are taken about the mean's whole part, which keeps every product within int64.
    whole, remainder = np.divmod(totals, count)
    squares = np.einsum("ij,ij->j", features, features) - whole * (totals + remainder)
    variances = (squares + -(remainder**2) // count) // count
    lengths = np.frexp(variances)[1].astype(np.int64)
    dropped, steps = np.maximum(lengths - 4, 0), 1 << np.maximum(lengths // 2 - 4, 0)
    means = np.rint(totals / (count * steps)).astype(np.int64) * steps
    return means.tolist(), (variances >> dropped << dropped).tolist()


def weights(
    examples: np.ndarray,
    statistics: ColumnStatistics,
    solve: Callable[[Any, Any], Any] = lambda system, gap: system.solve(gap),
) -> np.ndarray:
    """Integer weights, the largest 2^10 in size, that set `examples` apart from the collection.

    They are (Σ + 4·diag(variances) + d·I)⁻¹ (μ - means), for the examples' mean μ and covariance Σ,
    and are the same on every machine. `solve` does what FLINT's `fmpz_mat.solve` does.
    """
    from flint import fmpz_mat  # every command imports this module, and FLINT is slow to load

    count, total = len(examples), examples.sum(0).astype(object)
    squares = np.einsum("ij,ik->jk", examples, examples).astype(object)
    covariance = (count * squares - np.outer(total, total)) // count**2
    system, gap = covariance + _ridge(statistics), total // count - statistics[0]
    solution = solve(fmpz_mat(system.tolist()), fmpz_mat(gap[:, None].tolist()))
    numerators = [int(entry) for entry in solution.numer_denom()[0].entries()]
    peak = max(map(abs, numerators)) or 1
    return np.array([(2 * _LARGEST_WEIGHT * entry + peak) // (2 * peak) for entry in numerators])


def rough_weights(examples: np.ndarray, statistics: ColumnStatistics) -> np.ndarray:
    """`weights` in floats, for a forecast. They come far sooner, and may differ in the last bit."""
    centred = examples - examples.mean(0)
    system = centred.T @ centred / len(examples) + _ridge(statistics)
    solution = np.linalg.solve(system, examples.sum(0) // len(examples) - statistics[0])
    return np.rint(solution * _LARGEST_WEIGHT / (np.abs(solution).max() or 1)).astype(np.int64)


def score_bits(weights: np.ndarray) -> int:
    """How many bits hold the size of any score under these weights."""
    return int(np.abs(weights).sum() << _FEATURE_BITS).bit_length()


def ignored_bits(bits: int) -> int:
    """How many low bits a ranking drops from scores whose size takes `bits`. Twenty are kept."""
    return max(bits + 1 - _RANKED_BITS, 0)


def ranked(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The positions of the rows, best first, as the committee ranks. Ties go to the earlier."""
    scores = features @ weights >> ignored_bits(score_bits(weights))
    return np.argsort(-scores, kind="stable")


def _ridge(statistics: ColumnStatistics) -> np.ndarray:
    """Its term d·I outweighs the rounding of the covariance, so the system has a solution."""
    _, variances = statistics
    return np.diag(4 * np.array(variances) + len(variances))
