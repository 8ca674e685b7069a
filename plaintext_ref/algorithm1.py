"""The paper's Algorithm 1, the Critical Points Protocol, with a trusted Trent.

The paper's Alice is the producer, and its Bob the requester.
"""

from dataclasses import dataclass
from typing import Literal

from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.points import PointsLike, RowsLike, as_points, as_rows, select
from plaintext_ref.separability import Separability, separable


@dataclass(frozen=True)
class Disclosed:
    """How a run ended. Each set of rows contains the next."""

    outcome: Literal["verified", "corrected", "not_separable"]
    disclosed: frozenset[int]
    """All that the requester received: the paper's M(A₊, S₊)."""
    reviewed: frozenset[int]
    """The first batch, which the requester labelled. Empty if the report was not separable."""
    overturned: frozenset[int]
    """The reviewed rows on which the court ruled against the producer."""


def critical_points_protocol(
    points: PointsLike,
    alleged_positives: RowsLike,
    true_positives: RowsLike,
    separable: Separability = separable,
) -> Disclosed:
    """Play the protocol on the producer's report A₊. The requester and the court answer from S₊.

    If S₊ is separable from the rest, the requester receives all of it whatever the report
    (Theorem 6). If it is not, there is no guarantee, and the run may not notice.
    """
    # Steps 1 and 2: the producer sends the points and the report.
    s = as_points(points)
    alleged, truth = as_rows(alleged_positives, s), as_rows(true_positives, s)
    everything = frozenset(range(len(s)))

    # Steps 3 and 4: a report that no classifier explains forfeits everything.
    if not separable(select(s, alleged), select(s, everything - alleged)):
        return Disclosed("not_separable", everything, reviewed=frozenset(), overturned=frozenset())

    # Step 5: Trent sends the alleged positives and their critical points.
    reviewed = alleged | critical_points(s, alleged, separable)

    # Steps 6 and 7: the requester labels them, and the court settles disputes.
    positives, negatives = reviewed & truth, reviewed - truth
    overturned = positives ^ alleged

    # Step 8: Trent sends Leak of the settled labels. If none changed, it adds nothing (Theorem 7).
    if not overturned:
        return Disclosed("verified", reviewed, reviewed, overturned)
    # The paper assumes this case away. With no consistent classifier, no row is known to be safe.
    if not separable(select(s, positives), select(s, negatives)):
        return Disclosed("not_separable", everything, reviewed, overturned)
    return Disclosed("corrected", leak(s, positives, negatives, separable), reviewed, overturned)
