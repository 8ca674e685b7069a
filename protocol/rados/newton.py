"""A few steps of Newton's method for a logistic loss, each from one release of noisy moments.

Each release also whitens the edges of the next. They then fill the ball to which the noise is
calibrated, however loose the public bounds were.
"""

import math
from collections.abc import Callable

import numpy as np

from mpc.ring import Floats, Ring, spans
from protocol.rados.terms import GRID, Pooling

_EXACT_ROWS = 1 << 16  # their products sum to at most 2^48, which float64 holds exactly
_RIDGE = 1.2
"""In units of the noise's deviation times √d. It keeps noise from flattening a direction."""
_OVERFILL = 2.25
"""By the last step, a typical edge is this many times too long, and is clipped."""


def moments_of(edges: Ring, weighted: Callable[[Floats], tuple[Floats, Floats]]) -> Ring:
    """Σ w·v and the upper triangle of Σ v·vᵀ, for the whole numbers (w, v) of each edge."""
    width = edges.shape[1]
    sums, products = np.zeros(width, np.int64), np.zeros((width, width), np.int64)
    for block in spans(len(edges), _EXACT_ROWS):
        weights, rows = weighted(edges[block].astype(float))
        sums += (weights @ rows).astype(np.int64)
        products += (rows.T @ rows).astype(np.int64)
    return np.concatenate([sums, products[np.triu_indices(width)]])


def spectrum(released: Ring, width: int, ridge: float) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the matrix in a release of noisy moments.

    Each value is at least `ridge`, so that nothing trusts a direction that the noise flattened.
    """
    products = np.zeros((width, width))
    products[np.triu_indices(width)] = released[width:] / GRID**2
    values, vectors = np.linalg.eigh(products, UPLO="U")
    return np.maximum(values, 0) + ridge, vectors


class Newton:
    """The state of the method. Each client follows the releases with one of its own.

    Privacy does not rest on their agreeing.
    """

    def __init__(self, terms: Pooling) -> None:
        self.theta = np.zeros(terms.dimensions)
        self._whitening, self._terms = np.eye(terms.dimensions), terms

    def moments(self, edges: Ring) -> Ring:
        """An owner's moments for the next step, in units of GRID².

        No weight exceeds 1, so they are no more sensitive than plain moments.
        """
        return moments_of(edges, self._weighted)

    def advance(self, released: Ring) -> None:
        """Takes one step, from the noisy sum of all the owners' `moments`."""
        terms, width = self._terms, self._terms.dimensions
        ridge = _RIDGE * 2 * terms.multiplier * math.sqrt(width)
        values, vectors = spectrum(released, width, ridge)
        # Half of the moments bounds the loss's curvature, so the step needs no line search.
        step = 2 * (vectors / values) @ vectors.T @ (released[:width] / GRID**2)
        self.theta = self.theta + self._whitening.T @ step
        gain = _OVERFILL ** (1 / max(1, terms.steps - 1)) * math.sqrt(sum(terms.rows) / width)
        self._whitening = gain * (vectors / np.sqrt(values)) @ vectors.T @ self._whitening

    def _weighted(self, edges: Floats) -> tuple[Floats, Floats]:
        rows = edges @ self._whitening.T
        # A shade more, so that no rounding can carry a row past the stated sensitivity.
        lengths = np.linalg.norm(rows, axis=1, keepdims=True) * (1 + 2**-30) / GRID
        slopes = np.minimum(1, 1 - np.tanh(edges @ self.theta / GRID / 2))
        return np.trunc(slopes * GRID), np.trunc(rows / np.maximum(1, lengths))
