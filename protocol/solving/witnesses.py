"""Labels that no hyperplane fits: a proof of that, and the rows that are likely to blame.

A *witness* is at most d + 2 rays of which a positive combination is zero. Every hyperplane errs on
one of them. Whether one exists is decided exactly; which one is found depends on floats.
"""

import math
import warnings
from itertools import count

import numpy as np

from mpc import budget
from mpc.ring import Ring
from protocol.solving.cone import Indices, Inside, RowMask, find_axis, zero_mean

_MOST_TRIES = 300
"""Of the search for the fewest mistakes, whose size grows exponentially."""


def find_witness(rays: Ring) -> Inside | None:
    """A witness among the rays, with its weights. None if they are separable."""
    order = np.lexsort(rays.T)  # so that the deposit's shuffle does not decide between ties
    found = zero_mean(rays[order]) if len(rays) else None
    return found.among(order) if isinstance(found, Inside) else None


def is_witness(rays: Ring) -> bool:
    """Whether these rays are a witness, exactly."""
    return len(rays) <= rays.shape[1] + 1 and find_witness(rays) is not None


def find_suspects(rays: Ring, unreviewed: RowMask, depth: int, wanted: int) -> Indices:
    """The unreviewed rays to look at next, where the rays are not separable.

    1. Take out the unreviewed rays of one witness after another, until the rest is separable.
    2. Of each witness, name the ray on which the rest's hyperplane errs most. So a wrong label
       costs about one document.

    If `depth` witnesses do not get that far, it names the `wanted` first ones whole.
    """
    rest, taken = np.arange(len(rays)), list[Indices]()
    while len(taken) < depth and (witness := find_witness(rays[rest])):
        members = np.sort(rest[witness.support])
        if not len(members := members[unreviewed[members]]):
            break
        taken.append(members)
        rest = np.setdiff1d(rest, members)
    if not len(rest) or (axis := find_axis(rays[rest])) is None:
        return np.array([row for members in taken[:wanted] for row in members], np.intp)
    return np.array([members[(rays[members] @ axis).argmin()] for members in taken], np.intp)


def few_mistakes(features: Ring, positive: RowMask, most: int) -> Indices | None:
    """At most so many rows without which the labels are separable. None if none are found."""
    if len(found := conflicting_rows(features, positive)) <= most:
        return found
    rays, tries = budget.rays(features, positive), count()

    def search(rest: Indices) -> Indices | None:
        if not (witness := find_witness(rays[rest])):
            return np.setdiff1d(np.arange(len(rays)), rest)
        members = rest[witness.support] if len(rays) - len(rest) < most else rest[:0]
        for row in members[np.argsort(~np.isin(members, found), kind="stable")]:
            if next(tries) < _MOST_TRIES and (mistakes := search(rest[rest != row])) is not None:
                return mistakes
        return None

    return search(np.arange(len(rays)))


def conflicting_rows(features: Ring, positive: RowMask) -> Indices:
    """Rows without which the labels are separable. Empty exactly if they are so already.

    They are the mistakes of the best hyperplane found, and may not be the fewest.
    """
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
