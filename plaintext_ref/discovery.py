"""The paper's Algorithms 2 and 3: label a sample, learn a classifier, apply it to the corpus.

The two agree if the learner is independent of irrelevant alternatives (IIA, Definition 19). The SVM
is. The perceptron is not, and `swaying_row` looks for such a counter-example for any learner.
"""

import operator
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, SupportsIndex

import numpy as np

from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.critical_points import critical_points
from plaintext_ref.points import Point, Points, PointsLike, RowsLike, as_points, as_rows, dot
from plaintext_ref.separability import Separability, separable
from plaintext_ref.svm import Linear, canonical_svm

PointTable = Sequence[Sequence[SupportsIndex]] | np.ndarray
Predicate = Callable[[Point], bool]
ExactLearner = Callable[[Points, Points], Predicate | None]
"""From positives and negatives, neither empty. None if no classifier is consistent with them."""


_SUBSETS = 5


class Inconsistent(ValueError):
    """A learner broke its contract."""


@dataclass(frozen=True)
class Discovered:
    """How a discovery ended, and the rows that it produced and disclosed."""

    outcome: Literal["verified", "corrected", "not_separable", "one_class"]
    produced: frozenset[int]
    """U₊. If there is no classifier, the positives of the sample."""
    disclosed: frozenset[int]
    classifier: Predicate | None


def single_party_discovery(
    corpus: PointTable,
    sample: RowsLike,
    true_positives: RowsLike,
    learner: ExactLearner = canonical_svm,
) -> Discovered:
    """Algorithm 2. The caller draws the sample, so that two runs can share one.

    Raises Inconsistent if the learner's classifier contradicts a label.
    """
    rows = as_rows(sample, corpus)
    positives = rows & as_rows(true_positives, corpus)
    return _learn_and_apply(corpus, positives, rows - positives, learner)


def multi_party_discovery(
    corpus: PointTable,
    sample: RowsLike,
    alleged_positives: RowsLike,
    true_positives: RowsLike,
    learner: ExactLearner = canonical_svm,
    separable: Separability = separable,
) -> Discovered:
    """Algorithm 3. With a learner that is IIA, it produces what Algorithm 2 does (Theorem 20)."""
    rows = sorted(as_rows(sample, corpus))
    alleged, truth = as_rows(alleged_positives, corpus), as_rows(true_positives, corpus)

    # Step 4: the Critical Points Protocol on the sample. All that is received is settled.
    run = critical_points_protocol(
        [corpus[row] for row in rows],
        [at for at, row in enumerate(rows) if row in alleged],
        [at for at, row in enumerate(rows) if row in truth],
        separable,
    )
    received = frozenset(rows[at] for at in run.disclosed)

    # Steps 5 and 6: the requester learns from what was received, and Trent applies the classifier.
    found = _learn_and_apply(corpus, received & truth, received - truth, learner)
    if found.outcome == "verified" and received & (alleged ^ truth):
        found = replace(found, outcome="corrected")
    return replace(found, disclosed=found.produced | received)


def _learn_and_apply(
    corpus: PointTable, positives: frozenset[int], negatives: frozenset[int], learner: ExactLearner
) -> Discovered:
    if not positives or not negatives:
        return Discovered("one_class", positives, positives, None)
    plus, minus = (as_points(corpus[at] for at in sorted(rows)) for rows in (positives, negatives))
    if (classifier := learner(plus, minus)) is None:
        return Discovered("not_separable", positives, positives, None)
    if not all(map(classifier, plus)) or any(map(classifier, minus)):
        raise Inconsistent("the learner's classifier contradicts a label")
    produced = frozenset(
        row for row, x in enumerate(corpus) if classifier(tuple(map(operator.index, x)))
    )
    return Discovered("verified", produced, produced, classifier)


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
    seed: int = 0,
) -> Swayed | None:
    """A negative that is not critical and yet changes the classifier. None proves nothing.

    `alike` says whether two sets of negatives give the same classifier.
    """
    s = as_points(points)
    plus = as_rows(positives, s)
    critical = sorted(critical_points(s, plus))
    others = sorted(set(range(len(s))) - plus - set(critical))
    lots = random.Random(seed)
    for trial in range(_SUBSETS if others else 0):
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


def perceptron(positives: PointsLike, negatives: PointsLike) -> Linear | None:
    """A consistent classifier, or None if there is none. It takes up to 1/margin² steps."""
    plus, minus = as_points(positives), as_points(negatives)
    if not separable(plus, minus):
        return None
    edges = [(*x, 1) for x in plus] + [tuple(-value for value in (*x, 1)) for x in minus]
    h = (0,) * len(edges[0])
    while mistake := next((edge for edge in edges if dot(h, edge) <= 0), None):
        h = tuple(old + step for old, step in zip(h, mistake, strict=True))
    return Linear(h[:-1], h[-1])
