"""A kernel that is given by its Gram matrix, as coordinates that have those inner products.

Every classifier in the kernel's space acts on the documents as a linear one on these does, with
the same margin. So the parties check Theorem 26's protocol as they check any other.
"""

import hashlib
import math

import numpy as np

from mpc.budget import FEATURE_LIMIT
from protocol.errors import BadInput
from protocol.features.encoding import Column
from protocol.features.table import Floats, TableFeaturiser
from protocol.limits import MAX_DIMENSIONS

MAX_ROWS = 4096


def require_few(documents: int) -> None:
    if documents > MAX_ROWS:
        raise BadInput(f"a Gram matrix has up to {MAX_ROWS:,} rows, not {documents:,}")


def coordinates(given: object) -> tuple[Floats, TableFeaturiser]:
    try:
        gram = np.asarray(given, float)
    except (TypeError, ValueError):
        gram = np.empty(0)
    is_square = gram.ndim == 2 and 0 < len(gram) == gram.shape[1] and np.isfinite(gram).all()
    if not is_square or np.abs(gram - gram.T).max() > 1e-6 * np.abs(gram).max():
        raise BadInput("a Gram matrix is square and symmetric, with a row for each document")
    require_few(len(gram))
    _, firsts, copies = np.unique(gram, return_index=True, return_inverse=True, axis=0)
    points = _centred_factor(gram[np.ix_(firsts, firsts)])
    if (rank := points.shape[1]) > MAX_DIMENSIONS:
        raise BadInput(f"the Gram matrix has rank {rank:,}; a matter takes {MAX_DIMENSIONS:,}")
    # The principal axes would tell a reader about withheld documents. Turned axes do not.
    seed = int.from_bytes(hashlib.sha256(gram.tobytes()).digest())
    turn, triangle = np.linalg.qr(np.random.default_rng(seed).normal(size=(rank, rank)))
    points = points @ (turn * np.sign(np.diag(triangle)))
    # One scale for all columns keeps the margin, and so the kernel's SVM.
    reach = 2.0 ** math.ceil(math.log2(np.abs(points).max() or 1))
    names = tuple(f"coordinate {at + 1}" for at in range(rank))
    encoding = (Column(0.0, (FEATURE_LIMIT - 1) / reach),) * rank
    return points[copies.reshape(-1)], TableFeaturiser(names, encoding)


def _centred_factor(gram: Floats) -> Floats:
    """Without any direction that only rounding would fill, where any labels look separable."""
    size = len(gram) * np.abs(gram).max()
    values, vectors = np.linalg.eigh(gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean())
    if values[0] < -1e-6 * size:
        raise BadInput("the Gram matrix is not positive semi-definite, so it is no kernel's")
    is_real = values > max(-4 * values[0], 4 * size * np.finfo(float).eps)
    if not is_real.any():
        return np.zeros((len(gram), 1))
    points = vectors[:, is_real] * np.sqrt(values[is_real])
    extents = np.abs(points).max(0)
    return points[:, extents >= extents.max() / FEATURE_LIMIT]
