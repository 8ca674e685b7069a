"""Which labels keep the rest from being separable."""

import math
import warnings

import numpy as np

from mpc import budget
from mpc.ring import Ring
from protocol.solving.cone import find_axis


def in_the_way(features: Ring, positive: np.ndarray) -> np.ndarray:
    """The rows that the best hyperplane found gets wrong. None exactly if some gets all right."""
    from sklearn.linear_model import LogisticRegression

    if len(set(positive)) < 2 or find_axis(budget.rays(features, positive)) is not None:
        return np.empty(0, np.intp)
    scaled = (features - features.mean(0)) / np.maximum(features.std(0), 1)
    kept, best = np.ones(len(features), bool), np.flatnonzero(positive)
    for _ in range(8):  # outliers drag a fit, so each round drops the worse half of its mistakes
        with warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(C=1e4, solver="newton-cholesky", max_iter=30)
            fitted.fit(scaled[kept], positive[kept])
        margins = np.where(positive, 1, -1) * fitted.decision_function(scaled)
        best = min(best, np.flatnonzero(margins <= 0), key=lambda rows: len(rows) or math.inf)
        wrong = [row for row in np.argsort(margins) if kept[row] and margins[row] <= 0]
        kept[wrong[: (len(wrong) + 1) // 2]] = False
        if not wrong or len(set(positive[kept])) < 2:
            break
    return best
