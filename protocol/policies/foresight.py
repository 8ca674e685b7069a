"""The Critical Points Protocol in the clear, for a producer's forecast and for experiments."""

import numpy as np

from mpc import budget
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.messaging.messages import Rows
from protocol.policies.critical_points import Inquiry
from protocol.progress import Progress, silent
from protocol.solving.cone import RowMask
from protocol.solving.disclosure import DisclosureSolver
from protocol.solving.witnesses import few_mistakes, find_witness
from protocol.trent.interface import Finding, without


class ForeseenInquiry(Inquiry):
    """The producer's own solver plays every part. The errors are those of `DisclosureSolver.of`."""

    def __init__(
        self, corpus: Corpus, claimed: RowMask, truth: RowMask, progress: Progress = silent
    ) -> None:
        """Both masks have an entry for each document. Those with no text are left out."""
        self._positions = positions = corpus.with_text
        super().__init__(list(range(len(positions))))
        self._solver = DisclosureSolver(corpus, positions, progress)
        self._features = corpus.features[positions]
        self._labels, self._truth = claimed[positions], truth[positions]
        self._leaked: Rows = []

    @property
    def disclosed(self) -> list[int]:
        """The positions in the corpus of all that has gone out, ascending."""
        return sorted(self._positions[[*self.settled, *self._leaked]].tolist())

    def critical(self, asked: m.AskCritical) -> Finding | None:
        aside = asked.settled.aside
        if not (found := self._solver.of(self._labels, None, aside, asked.layers)):
            return None
        rows, layers = found.disclosed, [*found.certificate.outer, found.certificate.rays]
        if self._solver.is_rounded and (aside or asked.layers > 1):
            withheld = without(self.rows, rows + asked.settled.rows)
            rows = sorted(rows + self._solver.uncovered(layers, self._labels, withheld))
        rows = without(rows, asked.settled.rows)
        return Finding(rows, self._labels[rows].tolist(), 0, [layer.tolist() for layer in layers])

    def leak(self) -> bool:
        reviewed = np.array(sorted(self.settled))
        if found := self._solver.of(self._labels[reviewed], reviewed):
            self._leaked = found.disclosed
        return bool(found)

    def positives(self) -> Rows:
        return list(np.flatnonzero(self._labels).tolist())

    def suspects(self, asked: m.AskSuspects) -> Rows:
        rows, aside = (np.array(at, np.intp) for at in (asked.settled.rows, asked.settled.aside))
        return sorted(
            self._solver.suspects(self._labels, rows, aside, asked.depth, asked.wanted).tolist()
        )

    def witness(self, rows: Rows) -> Rows | None:
        if not (found := find_witness(budget.rays(self._features[rows], self._labels[rows]))):
            return None
        witness = np.array(rows)[np.sort(found.support)]
        self._solver.of(self._labels[witness], witness)  # it must be one as written too
        return list(witness.tolist())

    def fits_all_but(self, outliers: int) -> bool:
        rows = sorted(self.settled)
        return few_mistakes(self._features[rows], self._labels[rows], outliers) is not None

    def _settle(self, rows: Rows, claimed: list[bool]) -> list[bool]:
        self._labels[rows] = self._truth[rows]
        return list(self._labels[rows].tolist())
