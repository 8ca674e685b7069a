"""The two losses. Over all 2^m rados, logistic loss = log 2 + log(rado loss) / m."""

import numpy as np
from numpy.typing import ArrayLike

from plaintext_ref.rados import checks


def logistic_loss(edges: ArrayLike, theta: ArrayLike) -> float:
    """The mean of log(1 + exp(-θ·e))."""
    return float(np.logaddexp(0, -_margins("edges", edges, theta)).mean())


def rado_loss(rados: ArrayLike, theta: ArrayLike) -> float:
    """The mean of exp(-θ·π)."""
    return float(np.exp(log_rado_loss(rados, theta)))


def log_rado_loss(rados: ArrayLike, theta: ArrayLike) -> float:
    """Stays finite where the loss itself leaves the range of a float, as it soon does."""
    margins = _margins("rados", rados, theta)
    return float(np.logaddexp.reduce(-margins) - np.log(len(margins)))


def sampling_gap(edges: ArrayLike, theta: ArrayLike, rados: ArrayLike) -> float:
    """How far the logistic loss lies above its estimate from these rados."""
    count = len(np.asarray(edges))
    return logistic_loss(edges, theta) - float(np.log(2)) - log_rado_loss(rados, theta) / count


def sampling_bound(edges: ArrayLike, theta: ArrayLike, count: int, risk: float) -> float:
    """With `count` uniform rados, the gap is larger in size with at most this probability.

    The paper gives only the order, 1/√n, for all θ at once. This is Chebyshev's inequality for one
    θ, whose rado loss has the relative variance Π(1 + tanh²(θ·e/2)) - 1. It may be infinite.
    """
    margins = _margins("edges", edges, theta)
    variance = np.expm1(min(np.log1p(np.tanh(margins / 2) ** 2).sum(), 700))
    error = np.sqrt(variance / (count * risk))
    return float(-np.log1p(-error) / len(margins)) if error < 1 else np.inf


def _margins(name: str, rows: ArrayLike, theta: ArrayLike) -> np.ndarray:
    table, weights = checks.as_floats(name, rows), checks.as_floats("theta", theta, 1)
    if table.shape[1] != len(weights):
        raise ValueError(f"{name} have {table.shape[1]} features, but theta has {len(weights)}")
    return table @ weights
