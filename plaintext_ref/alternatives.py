"""Definition 19: whether a learner is independent of irrelevant alternatives (IIA)."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plaintext_ref.critical_points import critical_points
from plaintext_ref.points import PointsLike, RowsLike, as_points, as_rows


@dataclass(frozen=True)
class Swayed:
    """With the positives, these negatives give one classifier, and with one more another."""

    negatives: list[int]
    """Among them are all the critical points."""
    irrelevant: int


def swaying_row(
    points: PointsLike,
    positives: RowsLike,
    alike: Callable[[Sequence[int], Sequence[int]], bool],
    subsets: int = 5,
    seed: int = 0,
) -> Swayed | None:
    """`alike` says whether two sets of negatives give the same classifier. None proves nothing."""
    s = as_points(points)
    plus = as_rows(positives, s)
    critical = sorted(critical_points(s, plus))
    others = sorted(set(range(len(s))) - plus - set(critical))
    lots = random.Random(seed)
    for trial in range(subsets if others else 0):
        added = lots.sample(others, lots.randint(1, len(others)) if trial else len(others))
        if alike(critical, critical + added):
            continue
        same, different = 0, len(added)
        while different - same > 1:
            middle = (same + different) // 2
            if alike(critical, critical + added[:middle]):
                same = middle
            else:
                different = middle
        return Swayed(sorted(critical + added[:same]), added[same])
    return None
