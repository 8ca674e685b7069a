"""The recall policy, which examines documents until an agreed recall is proved. Not in the paper.

Rankings find what was missed, and affect only the cost. Uniform draws give the bound.
"""

import math
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat

from plaintext_ref.recall_bound import Label, Ledger, confidence_of_attempt, may_be_missed

PROBE = 5
"""How many the probe takes from each half."""
CHASE = 10
"""The least batch of a chase."""
LARGEST_BATCH = 500

Statistics = tuple[list[int], list[int]]
"""Each column's mean and variance."""


def statistics_of(points: np.ndarray) -> Statistics:
    """Variances to four significant bits, and means to about a sixteenth of a deviation."""
    means, variances, count = [], [], max(len(points), 1)
    for total, squares in zip(points.sum(0).tolist(), (points**2).sum(0).tolist(), strict=True):
        variance = (count * squares - total**2) // count**2
        dropped, step = (
            max(variance.bit_length() - 4, 0),
            1 << max(variance.bit_length() // 2 - 4, 0),
        )
        variances.append(variance >> dropped << dropped)
        means.append(round(Fraction(total, count * step)) * step)
    return means, variances


def weights(examples: np.ndarray, statistics: Statistics, exact: bool = True) -> np.ndarray:
    """(Σ + 4·diag(variances) + d·I)⁻¹ (μ - means), for the examples' mean μ and covariance Σ.

    Those are rounded down to integers, for which d·I makes up. The largest weight is 2^10.
    """
    count, width = examples.shape
    total = examples.sum(0)
    if exact:
        squares = np.einsum("ij,ik->jk", examples, examples).astype(object)
        covariance = (count * squares - np.outer(total.astype(object), total)) // count**2
    else:
        covariance = np.atleast_2d(np.cov(examples.T, ddof=0))
    system = covariance + np.diag(4 * np.array(statistics[1]) + width)
    gap = total // count - statistics[0]
    if exact:
        solved = fmpz_mat(system.tolist()).solve(fmpz_mat(gap[:, None].tolist())).entries()
        found = [Fraction(int(entry.p), int(entry.q)) for entry in solved]
    else:
        found = np.linalg.solve(system, gap).tolist()
    peak = max(map(abs, found)) or 1
    return np.array([math.floor(1024 * weight / peak + Fraction(1, 2)) for weight in found])


def coarse_scores(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The leading 20 bits of the range that scores can have."""
    return points @ weights >> max((int(np.abs(weights).sum()) << 16).bit_length() - 19, 0)


class Step(NamedTuple):
    kind: str
    examined: list[int]
    found: int


@dataclass
class Run:
    """One matter. Labels are True, False or None, and the producer's own review is truthful."""

    points: np.ndarray
    claimed: Sequence[Label]
    truth: Sequence[Label]
    lots: Callable[[int], np.ndarray]
    """The n-th coin's lot for each row. The first orders rankings, and the rest draw samples."""
    target: float = 0.8
    confidence: float = 0.95
    textless: Collection[int] = ()
    privileged: Collection[int] = ()
    identities: Sequence[Hashable] | None = None
    """Equal for copies."""
    request: Sequence[int] | None = None
    statistics: Statistics | None = None
    """Her word. By default, the truth."""
    exact: bool = True
    """Without it, rankings are quicker and may differ in their last bit."""

    steps: list[Step] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.ledger = Ledger(len(self.points), confidence_of_attempt(self.confidence, 0))
        self.hers = dict(enumerate(self.claimed))
        self.reviewed: set[int] = set()
        """Blank documents that she was asked to label."""
        self.settled: dict[int, Label] = {}
        self._readable = np.delete(np.arange(len(self.points)), list(self.textless))
        unmarked = np.setdiff1d(self._readable, list(self.privileged)).astype(int)
        self._statistics = self.statistics or statistics_of(self.points[unmarked])
        self._order = self._readable[np.argsort(self.lots(0)[self._readable], kind="stable")]
        self._scored_with = 0

        self._examine("claimed", [row for row, label in self.hers.items() if label])
        self._learn()
        self._probe()
        while self._needed and not self.ledger.is_hopeless(self._allowed):
            lots = self.lots(self.ledger.batches + 1)
            rest = [
                row for row in np.argsort(lots, kind="stable").tolist() if row not in self.settled
            ]
            self._follow(self._examine("sample", rest[: min(self._needed, LARGEST_BATCH)]))

    @property
    def delivered(self) -> int:
        found = [row for row, yes in self.settled.items() if yes and row not in self.privileged]
        return len({self.identities[row] for row in found} if self.identities else found)

    @property
    def withheld(self) -> int:
        """Examined and not disclosed, though not settled as not responsive."""
        return sum(
            (label is not False and row in self.privileged)
            or (label is None and row in self.textless and not self.claimed[row])
            for row, label in self.settled.items()
        )

    @property
    def recall_at_least(self) -> float:
        rest = self.withheld + self.ledger.missed_at_most()
        return self.delivered / (self.delivered + rest) if rest else 1.0

    @property
    def _allowed(self) -> int:
        return may_be_missed(self.delivered, self.withheld, self.target)

    @property
    def _needed(self) -> int:
        return self.ledger.draws_to_prove(self._allowed)

    def _unexamined(self) -> list[int]:
        return [row for row in self._order.tolist() if row not in self.settled]

    def _ranked(self, rows: list[int], depth: int) -> list[int]:
        """The best of them, or none if there is no example. Ties go to the earlier."""
        unfit = {*self.textless, *self.privileged}
        examples = self.points[
            [row for row, yes in self.settled.items() if yes and row not in unfit]
        ]
        examples = np.vstack([examples, *([] if self.request is None else [self.request])])
        if not len(examples) or not rows:
            return []
        if len(examples) != self._scored_with:
            self._scores = coarse_scores(
                self.points, weights(examples, self._statistics, self.exact)
            )
            self._scored_with = len(examples)
        return [rows[at] for at in np.argsort(-self._scores[rows], kind="stable")[:depth]]

    def _examine(self, kind: str, rows: list[int]) -> list[int]:
        """Gives those that were found."""
        self._review(rows)
        labels = [self.truth[row] for row in rows]
        self.settled.update(zip(rows, labels, strict=True))
        ledger = self.ledger
        {"claimed": ledger.claimed, "sample": ledger.drew}.get(kind, ledger.picked)(labels)
        self.steps.append(Step(kind, rows, labels.count(True)))
        return [row for row in rows if self.truth[row]]

    def _review(self, rows: list[int]) -> None:
        blank = [row for row in rows if self.hers[row] is None]
        self.hers.update((row, self.truth[row]) for row in blank)
        self.reviewed.update(blank)

    def _probe(self) -> None:
        """The best few of nested random halves, down to those that a sample would cover."""
        rest, needed = self._unexamined(), self._needed
        halves = (len(rest) >> level for level in range(len(rest).bit_length()))
        sizes = [size for size in halves if size >= PROBE and size > needed > 0]
        if picked := sorted({row for size in sizes for row in self._ranked(rest[:size], PROBE)}):
            self._follow(self._examine("probe", picked))

    def _follow(self, found: list[int]) -> None:
        """A hit that she had called not responsive is a reason to doubt her other labels."""
        if found and self._needed:
            self._learn()
        size = CHASE if any(self.hers[row] is False for row in found) else 0
        while size and self._needed and (rows := self._ranked(self._unexamined(), size)):
            size = next_size(size, len(self._examine("chase", sorted(rows))))

    def _learn(self) -> None:
        """She reviews the best of the blank documents, and only those that she accepts go out."""
        size = CHASE
        while size:
            blank = [row for row in self._unexamined() if self.hers[row] is None]
            if not (rows := self._ranked([row for row in blank if row not in self.reviewed], size)):
                return
            self._review(rows)
            size = next_size(size, len(self._examine("learn", sorted(filter(self.hers.get, rows)))))


def next_size(size: int, found: int) -> int:
    """Of a chase's batch. A chase ends at a batch with no hit."""
    return found and max(CHASE, min(2 * size, 4 * found, LARGEST_BATCH))
