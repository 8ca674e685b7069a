"""The logistic loss, its estimate from rados, and private ways to minimise it.

Over all 2^m rados, logistic loss = log 2 + log(rado loss) / m. The private learners take edges of
length at most 1. The curators only measure accuracy: their noise is seeded and inexact, so no
result of theirs is fit to release.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

from plaintext_ref.rados import checks
from plaintext_ref.rados.mechanisms import GRID, NoiseSource, noisy_moments


def logistic_loss(edges: ArrayLike, theta: ArrayLike) -> float:
    """The mean of log(1 + exp(-θ·e))."""
    return float(np.logaddexp(0, -_margins("edges", edges, theta)).mean())


def rado_loss(rados: ArrayLike, theta: ArrayLike) -> float:
    """The mean of exp(-θ·π)."""
    return float(np.exp(log_rado_loss(rados, theta)))


def log_rado_loss(rados: ArrayLike, theta: ArrayLike) -> float:
    """The logarithm of `rado_loss`. It stays finite where the loss leaves the range of a float."""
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


def noisy_newton(
    edges: ArrayLike, z: float, steps: int, noise: NoiseSource
) -> tuple[np.ndarray, np.ndarray]:
    """The committee's mechanism, for edges on the grid: a row of noisy moments a step, and θ.

    z is that of each step, so together they spend as much as one release with z / √steps.
    """
    checks.require_count("the number of steps", steps)
    table = checks.as_integers("edges", edges)
    count, width = table.shape
    theta, whitening, releases = np.zeros(width), np.eye(width), []
    for _ in range(steps):
        rows = table @ whitening.T
        rows /= np.maximum(1, np.linalg.norm(rows, axis=1, keepdims=True) * (1 + 2**-30) / GRID)
        weights = GRID * np.minimum(1, 2 * expit(-table @ theta / GRID))
        releases.append(noisy_moments(rows.astype(np.int64), z, noise, weights.astype(np.int64)))

        gradient, products = releases[-1][:width] / GRID**2, np.zeros((width, width))
        products[np.triu_indices(width)] = releases[-1][width:] / GRID**2
        values, vectors = np.linalg.eigh(products, UPLO="U")
        values = np.maximum(values, 0) + 2.4 * z * math.sqrt(width)
        theta += whitening.T @ (2 * (vectors / values) @ vectors.T @ gradient)
        gain = 2.25 ** (1 / max(1, steps - 1)) * math.sqrt(count / width)
        whitening = gain * (vectors / np.sqrt(values)) @ vectors.T @ whitening
    return np.array(releases), theta


def regression(edges: np.ndarray, ridge: float = 1e-3, tilt: np.ndarray | float = 0) -> np.ndarray:
    """The θ with the least total loss + ridge·‖θ‖²/2 + tilt·θ."""

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        loss = len(edges) * logistic_loss(edges, theta) + theta @ (ridge * theta / 2 + tilt)
        return loss, ridge * theta + tilt - expit(-edges @ theta) @ edges

    return np.asarray(minimize(objective, np.zeros(edges.shape[1]), jac=True, method="L-BFGS-B").x)


def perturbed_objective(
    edges: np.ndarray, epsilon: float, random: np.random.Generator
) -> np.ndarray:
    """A trusted curator's θ, by Algorithm 2 of Chaudhuri, Monteleoni and Sarwate (2011). δ is 0."""
    ridge, left = 1.0, epsilon - 2 * math.log1p(1 / 4)
    if left <= 0:
        ridge, left = 1 / 4 / math.expm1(epsilon / 4), epsilon / 2
    direction = random.normal(size=edges.shape[1:])
    length = random.gamma(edges.shape[1], 2 / left)
    return regression(edges, ridge, length * direction / np.linalg.norm(direction))


def gradient_descent(edges: np.ndarray, z: float, random: np.random.Generator) -> np.ndarray:
    """A trusted curator's θ, with noise in each gradient. The loss's curvature is at most ¼."""
    theta, steps = np.zeros(edges.shape[1]), 200
    for _ in range(steps):
        noise = random.normal(0, 2 * z * math.sqrt(steps), len(theta))
        theta += 4 * (expit(-edges @ theta) @ edges + noise) / len(edges)
    return theta
