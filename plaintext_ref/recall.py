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

from plaintext_ref.recall_bound import History, Judgement, confidence_of_attempt, may_be_missed

PROBE = 5
"""How many documents the probe takes from each half."""
CHASE = 10
"""The smallest batch of a chase."""
LARGEST_BATCH = 500

MeansAndVariances = tuple[list[int], list[int]]


def statistics_of(points: np.ndarray) -> MeansAndVariances:
    """Each column's mean, to about a sixteenth of a deviation, and variance, to four bits."""
    means, variances, count = [], [], max(len(points), 1)
    for total, squares in zip(points.sum(0).tolist(), (points**2).sum(0).tolist(), strict=True):
        mean = Fraction(total, count)
        variance = math.floor(Fraction(squares, count) - mean**2)
        mean_unit = 2 ** max(variance.bit_length() // 2 - 4, 0)
        variance_unit = 2 ** max(variance.bit_length() - 4, 0)
        means.append(round(mean / mean_unit) * mean_unit)
        variances.append(variance - variance % variance_unit)
    return means, variances


def weights(examples: np.ndarray, statistics: MeansAndVariances, exact: bool = True) -> np.ndarray:
    """(Σ + 4·diag(variances) + d·I)⁻¹ (μ - means), for the examples' mean μ and covariance Σ.

    μ and Σ are rounded down to integers. The result is scaled until its largest entry is 2^10, and
    rounded with halves upwards. If not `exact`, Σ and the solution are in floats.
    """
    (count, d), (means, variances) = examples.shape, statistics
    ridge = np.diag([4 * variance + d for variance in variances])
    gap = examples.sum(0) // count - means
    if exact:
        centred = fmpz_mat((count * examples - examples.sum(0)).tolist())  # count·(x - μ)
        covariance = [entry // count**3 for entry in (centred.transpose() * centred).entries()]
        system = fmpz_mat(d, d, covariance) + fmpz_mat(ridge.tolist())
        solved = system.solve(fmpz_mat(d, 1, gap.tolist())).entries()
        solution = [Fraction(int(entry.p), int(entry.q)) for entry in solved]
    else:
        solution = np.linalg.solve(np.cov(examples.T, ddof=0) + ridge, gap).tolist()
    peak = max(map(abs, solution)) or 1
    return np.array([math.floor(1024 * entry / peak + Fraction(1, 2)) for entry in solution])


def coarse_scores(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's score, cut to the leading 20 bits of the range that points in ±2^16 can span."""
    span = 2 * 2**16 * sum(abs(weight) for weight in weights.tolist())
    return points @ weights // 2 ** max(span.bit_length() - 20, 0)


def next_size(size: int, found: int) -> int:
    """The batch after one of `size` with `found` hits: four for each hit, within its limits."""
    if found == 0:
        return 0
    ceiling = min(2 * size, LARGEST_BATCH)
    return max(min(4 * found, ceiling), CHASE)


def probe_sizes(unexamined: int, needed: int) -> list[int]:
    """n, n/2, n/4 and so on, while that fills a probe and exceeds the sample that is `needed`."""
    sizes = []
    while needed and unexamined >= PROBE and unexamined > needed:
        sizes.append(unexamined)
        unexamined //= 2
    return sizes


class RunStep(NamedTuple):
    """The rows that one step examined, and how many were responsive."""

    kind: str
    examined: list[int]
    found: int


@dataclass
class Run:
    """One matter, played as soon as it is made. Every reviewer answers from `truth`."""

    points: np.ndarray
    claimed: Sequence[Judgement]
    """The producer's labels at the start. None is a blank."""
    truth: Sequence[Judgement]
    lots: Callable[[int], np.ndarray]
    """The n-th coin's lot for each row. The first orders rankings, and the rest draw samples."""
    target: float = 0.8
    confidence: float = 0.95
    textless: Collection[int] = ()
    privileged: Collection[int] = ()
    """They are on neither side of the recall, so none is a hit."""
    identities: Sequence[Hashable] | None = None
    """Equal for copies."""
    request: Sequence[int] | None = None
    statistics: MeansAndVariances | None = None
    """What the producer states. By default, the true ones."""
    exact: bool = True
    """False ranks and bounds in floats, which is quicker and may differ in the last bit."""

    steps: list[RunStep] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        confidence = confidence_of_attempt(self.confidence, 0)
        self.history = History(len(self.points), confidence, exact=self.exact)
        self.producer_labels = dict(enumerate(self.claimed))
        self.reviewed: set[int] = set()
        """The blank documents that the producer was asked to label."""
        self.settled: dict[int, Judgement] = {}
        readable = np.delete(np.arange(len(self.points)), list(self.textless))
        unmarked = np.setdiff1d(readable, list(self.privileged)).astype(int)
        self._statistics = self.statistics or statistics_of(self.points[unmarked])
        self._order = readable[np.argsort(self.lots(0)[readable], kind="stable")].tolist()
        self._scored_with = 0

        self._examine("claimed", [row for row, label in enumerate(self.claimed) if label])
        self._learn()
        self._probe()
        coin = 0
        while (needed := self._needed()) and not self.history.is_hopeless(self._allowed()):
            coin += 1
            by_lot = np.argsort(self.lots(coin), kind="stable").tolist()
            rest = [row for row in by_lot if row not in self.settled]
            self._follow(self._examine("sample", rest[: min(needed, LARGEST_BATCH)]))

    @property
    def delivered(self) -> int:
        """How many distinct responsive documents the requester holds."""
        found = [row for row, yes in self.settled.items() if yes and row not in self.privileged]
        return len({self.identities[row] for row in found} if self.identities else found)

    @property
    def withheld(self) -> int:
        """How many documents were kept back unjudged, and are not privileged."""
        return sum(
            label is None and row in self.textless and not self.claimed[row]
            for row, label in self.settled.items()
            if row not in self.privileged
        )

    @property
    def recall_at_least(self) -> float:
        """The recall that the matter has proved, of the documents that are not privileged."""
        rest = self.withheld + self.history.missed_at_most()
        return self.delivered / (self.delivered + rest) if rest else 1.0

    def _allowed(self) -> int:
        return may_be_missed(self.delivered, self.withheld, self.target)

    def _needed(self) -> int:
        return self.history.draws_to_prove(self._allowed())

    def _unexamined(self) -> list[int]:
        return [row for row in self._order if row not in self.settled]

    def _ranked(self, rows: list[int], depth: int) -> list[int]:
        """The best of the rows, or none if there is no example. Ties go to the earlier."""
        unfit = {*self.textless, *self.privileged}
        positives = [row for row, yes in self.settled.items() if yes and row not in unfit]
        examples = self.points[positives]
        if self.request is not None:
            examples = np.vstack([examples, self.request])
        if not len(examples) or not rows:
            return []
        if len(examples) != self._scored_with:
            learnt = weights(examples, self._statistics, self.exact)
            self._scores, self._scored_with = coarse_scores(self.points, learnt), len(examples)
        return [rows[at] for at in np.argsort(-self._scores[rows], kind="stable")[:depth]]

    def _examine(self, kind: str, rows: list[int]) -> list[int]:
        """Settles the rows, and gives the hits."""
        self._review(rows)
        labels = [self.truth[row] for row in rows]
        self.settled.update(zip(rows, labels, strict=True))
        counted = [False if row in self.privileged else self.truth[row] for row in rows]
        for at in range(len(rows) if kind == "sample" else 0):
            if labels[at] and not counted[at]:
                self.history.excused.add(self.history.unexamined() - at)
        self.history.steps.append((kind, counted))
        self.steps.append(RunStep(kind, rows, labels.count(True)))
        return [row for row, is_hit in zip(rows, counted, strict=True) if is_hit]

    def _review(self, rows: list[int]) -> None:
        """The producer labels those of the rows that are blank."""
        for row in rows:
            if self.producer_labels[row] is None:
                self.producer_labels[row] = self.truth[row]
                self.reviewed.add(row)

    def _probe(self) -> None:
        """Examines the best few of each of the nested random halves."""
        rest = self._unexamined()
        sizes = probe_sizes(len(rest), self._needed())
        if picked := sorted({row for size in sizes for row in self._ranked(rest[:size], PROBE)}):
            self._follow(self._examine("probe", picked))

    def _follow(self, found: list[int]) -> None:
        """A hit that the producer had called not responsive casts doubt on the other labels."""
        if found and self._needed():
            self._learn()
        size = CHASE if any(self.producer_labels[row] is False for row in found) else 0
        while size and self._needed() and (rows := self._ranked(self._unexamined(), size)):
            size = next_size(size, len(self._examine("chase", sorted(rows))))

    def _learn(self) -> None:
        """The producer reviews the best of the blanks, and only the accepted ones go out."""
        size = CHASE
        while size:
            blank = [row for row in self._unexamined() if self.producer_labels[row] is None]
            if not (rows := self._ranked([row for row in blank if row not in self.reviewed], size)):
                return
            self._review(rows)
            accepted = sorted(row for row in rows if self.producer_labels[row])
            size = next_size(size, len(self._examine("learn", accepted)))
