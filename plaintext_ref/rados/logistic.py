"""Private logistic regression on edges of length at most 1, in floats, to measure accuracy.

The noise here is seeded and inexact, so no result of these is fit to release.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from plaintext_ref.rados.loss import logistic_loss


def noisy_newton(
    edges: np.ndarray, z: float, steps: int, random: np.random.Generator, excess: float = 1
) -> np.ndarray:
    """The committee's mechanism. Its noise has `excess` times the variance that z calls for."""
    count, width = edges.shape
    theta, whitening, scale = np.zeros(width), np.eye(width), 2 * z * math.sqrt(steps)
    deviation = scale * math.sqrt(excess)
    for _ in range(steps):
        rows = edges @ whitening.T
        rows /= np.maximum(1, np.linalg.norm(rows, axis=1, keepdims=True))
        gradient = np.minimum(1, 2 * expit(-edges @ theta)) @ rows
        gradient += random.normal(0, deviation, width)
        noise = random.normal(0, deviation, (width, width))
        values, vectors = np.linalg.eigh(rows.T @ rows + (noise + noise.T) / math.sqrt(2))
        values = np.maximum(values, 0) + 1.2 * scale * math.sqrt(width)
        theta += 2 * whitening.T @ (vectors / values) @ vectors.T @ gradient
        gain = 2.25 ** (1 / max(1, steps - 1)) * math.sqrt(count / width)
        whitening = gain * (vectors / np.sqrt(values)) @ vectors.T @ whitening
    return theta


def regression(edges: np.ndarray, ridge: float = 1e-3, tilt: np.ndarray | float = 0) -> np.ndarray:
    """The θ with the least total loss + ridge·‖θ‖²/2 + tilt·θ."""

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        loss = len(edges) * logistic_loss(edges, theta) + theta @ (ridge * theta / 2 + tilt)
        return loss, ridge * theta + tilt - expit(-edges @ theta) @ edges

    return np.asarray(minimize(objective, np.zeros(edges.shape[1]), jac=True, method="L-BFGS-B").x)


def perturbed_objective(
    edges: np.ndarray, epsilon: float, random: np.random.Generator
) -> np.ndarray:
    """A trusted curator, by Algorithm 2 of Chaudhuri, Monteleoni and Sarwate (2011). δ is 0."""
    ridge, left = 1.0, epsilon - 2 * math.log1p(1 / 4)
    if left <= 0:
        ridge, left = 1 / 4 / math.expm1(epsilon / 4), epsilon / 2
    direction = random.normal(size=edges.shape[1:])
    length = random.gamma(edges.shape[1], 2 / left)
    return regression(edges, ridge, length * direction / np.linalg.norm(direction))


def gradient_descent(
    edges: np.ndarray, z: float, random: np.random.Generator, steps: int = 200
) -> np.ndarray:
    """A trusted curator, who adds noise to each gradient. The loss's curvature is at most ¼."""
    theta = np.zeros(edges.shape[1])
    for _ in range(steps):
        noise = random.normal(0, 2 * z * math.sqrt(steps), len(theta))
        theta += 4 * (expit(-edges @ theta) @ edges + noise) / len(edges)
    return theta
