"""RadoBoost in the clear, for a receiver who holds the rados or their noisy moments.

`mpc/radoboost.py` does the same on shares.
"""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import SupportsIndex

import numpy as np
from threadpoolctl import ThreadpoolController

from mpc.ring import Floats, Ring
from protocol.errors import BadInput
from protocol.rados.newton import spectrum
from protocol.rados.terms import GRID

WeakLearner = Callable[[np.ndarray], SupportsIndex]
"""From each feature's signed edge r, to the number of the feature to step along."""

_LARGEST_EDGE = 0.8
_TIE = 1 - 1e-12
"""An edge this near the largest ties with it, since BLAS can round equal columns differently."""

_thread_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def radoboost(
    rados: Floats, rounds: int, doubt: float = 0, weak_learner: WeakLearner | None = None
) -> Floats:
    """θ after so many rounds on the rows of `rados`.

    Each round steps along the first feature with the largest edge, or along the `weak_learner`'s
    choice. The edge's size is reduced by `doubt` times the first round's, and then clamped.
    Raises BadInput if the weak learner picks no feature, or one that is zero in every rado.
    """
    peaks, totals = np.abs(rados).max(0), np.zeros(rados.shape[1])
    if not peaks.any():
        return totals
    scales = np.where(peaks, peaks, 1)
    columns = np.ascontiguousarray((rados / scales).T)
    weights, luck = np.full(len(rados), 1 / len(rados)), None
    with _thread_pools().limit(limits=1, user_api="blas"):  # more threads would only wait
        for _ in range(rounds):
            edges = columns @ weights
            sizes = np.abs(edges)
            if weak_learner is None:
                feature = int((sizes >= _TIE * sizes[sizes.argmax()]).argmax())
            else:
                feature = operator.index(weak_learner(edges.copy()))
                if not (0 <= feature < len(peaks) and peaks[feature]):
                    raise BadInput(
                        f"the weak learner chose {feature}, which is no feature or is zero"
                    )
            if luck is None:
                luck = doubt * sizes[feature]
            size = min(max(sizes[feature] - luck, 0), _LARGEST_EDGE)
            edge = math.copysign(size, edges[feature])
            totals[feature] += math.atanh(edge)
            weights -= edge * weights * columns[feature]
            weights /= weights.sum()
    return totals / scales


def tempered(rados: Floats, examples: int) -> Floats:
    """Rados with the same spread, about a mean that is √examples times nearer to zero.

    Uniform rados lie about √examples deviations from zero, so nearly any θ fits them all, and
    boosting learns little but their mean. On these, the least loss is near that of least squares.
    """
    spread = np.diff(rados, axis=0, prepend=rados[-1:])
    return spread + np.ldexp(rados, -max(1, examples.bit_length() // 2))


def doubt_for(count: int) -> float:
    """The `doubt` for so many tempered rados. Few show their spread poorly, so an edge is luck."""
    return 32 / max(count, 64)


def synthetic_rados(
    moments: Ring,
    dimensions: int,
    examples: int,
    multiplier: float,
    count: int,
    random: np.random.Generator,
) -> Floats:
    """`count` tempered rados with the mean and spread that noisy `moments` show.

    They are s/(2m) ± ½·(M/m)^½·g in real units, in pairs that share a standard normal g. This only
    post-processes a private release, so `random` may be seeded.
    """
    values, vectors = spectrum(moments, dimensions, 2 * multiplier * math.sqrt(dimensions))
    normals = random.standard_normal((math.ceil(count / 2), dimensions))
    spread = normals @ (vectors * np.sqrt(values / (4 * examples))) @ vectors.T
    mean = moments[:dimensions] / (2 * examples * GRID)
    return np.concatenate([mean + spread, mean - spread])[:count]
