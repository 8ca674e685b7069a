"""The producer's part in the Critical Points Protocol: labels, and proofs about them."""

from collections.abc import Callable

import numpy as np

from protocol.errors import BadInput, Undecided
from protocol.features.arrays import UNLABELLED
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.memory import Store, Transient, decode, encode
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.solving.certificates import Certificate
from protocol.solving.cone import Indices
from protocol.solving.disclosure import Disclosure, DisclosureSolver, TooCoarse, first_few

_LABELLED = "rows to label"


class Prover:
    """Answers the questions about labels and certificates.

    A *position* is a document's place in the producer's corpus, and a *row* its place in the
    deposit.
    """

    def __init__(
        self,
        corpus: Corpus,
        position: Indices,
        label: Callable[[Indices], np.ndarray],
        progress: Progress,
        store: Store | None,
    ) -> None:
        self.position, self._row = position, np.argsort(position)
        self._corpus, self._label = corpus, label
        self._progress = progress
        self._store = Transient() if store is None else store
        self._scope = np.empty(0, np.intp)  # positions that the protocol runs on, ascending
        self._labels = np.empty(0, bool)
        self._solver = DisclosureSolver(corpus, self._scope)
        self._solved: tuple[m.Rows, Disclosure | None] | None = None
        """The reviewed rows of the last question, and its answer."""

    @property
    def labelled(self) -> list[int]:
        """The positions that the producer was asked to label."""
        return list(self._scope.tolist())

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        """Answer one message from Trent.

        Raises `PeerFault` if it comes out of turn, and `BadInput` if a label that it needs is
        missing.
        """
        match received.message:
            case m.AskLabels(rows):
                self._store.put(_LABELLED, encode(rows))
                self._take_labels(rows)
                labels = self._labels[self._in_scope(rows)].astype(np.int64)
                return Packet(m.Labels(), {"labels": labels})
            case m.AskCritical():
                return self._claim([], [])
            case m.AskLeak(reviewed, settled):
                return self._claim(reviewed, settled)
            case m.AskWeights(rows) if self._solved and (disclosure := self._solved[1]):
                return self._weights(disclosure.certificate, rows)
            case m.AskCopies(groups):
                return Packet(m.Chosen([min(group, key=self.position.item) for group in groups]))
        raise out_of_turn(received)

    def overlooked(
        self, reviewed: m.Rows, settled: list[bool], found: m.Rows | None
    ) -> tuple[m.Rows, int] | None:
        """Check what Trent found on the rounded integers against the table's own values.

        Args:
            reviewed: empty for the positives and the critical points; else the rows of Leak.
            settled: the labels of the reviewed rows.
            found: the rows to disclose, or None for labels that were found inseparable.

        Returns:
            The further rows that must be disclosed, and how many of the found ones only the
                rounding calls for. None if the finding cannot be put right, and the matter must
                stop.
        """
        try:
            disclosure = self._solve(reviewed, settled)
        except (TooCoarse, Undecided):
            return None
        if disclosure is None or found is None:
            return ([], 0) if disclosure is None and found is None else None
        rows, certificate = set(self._in_scope(found).tolist()), disclosure.certificate
        # Of equal rows, one stands for a critical point, but all are in Leak.
        needed = disclosure.needed
        missing = sorted(needed - rows) if reviewed else self._solver.missing(needed, rows)
        needless = len(disclosure.disclosed) - len(needed) - certificate.uncertified
        return sorted(self._rows(np.array(missing, np.intp)).tolist()), max(needless, 0)

    def why_stopped(self, closing: m.Closing) -> tuple[list[str], str]:
        """For the producer alone: the ids of the rows in the way, and the cause in words.

        Both are empty unless the matter stopped. One of several producers is told no settled
        label and no row of another, so only a conflict among that producer's own labels shows.
        """
        if closing.outcome != "stopped":
            return [], ""
        self._recall_labels()
        labelled = set(self._rows(np.arange(len(self._scope))).tolist())
        decided = (decision for decision in closing.decisions if decision.row in labelled)
        settled = {self.position.item(decision.row): bool(decision.settled) for decision in decided}
        try:
            ids = self._solver.in_the_way(self._labels, settled)
        except (TooCoarse, Undecided) as error:
            return [], f"The matter stopped because {error}"
        if not ids:
            return [], "The labels that you can see are separable, so none of them can be named."
        return ids, f"No linear rule fits the labels. In the way: {first_few(ids)}."

    def _recall_labels(self) -> None:
        """They may have been given before a restart."""
        if not len(self._scope) and (saved := self._store.get(_LABELLED)):
            self._take_labels(decode(saved, m.Rows))

    def _take_labels(self, rows: m.Rows) -> None:
        self._scope = np.sort(self.position[rows])
        if ((given := self._label(self._scope)) == UNLABELLED).any():
            raise BadInput("a document that the proof needs has no label")
        self._labels, self._solved = given == 1, None
        self._solver = DisclosureSolver(self._corpus, self._scope, self._progress)

    def _solve(self, reviewed: m.Rows, settled: list[bool]) -> Disclosure | None:
        self._recall_labels()
        if not self._solved or self._solved[0] != reviewed:
            asked = (np.array(settled), self._in_scope(reviewed)) if reviewed else (self._labels,)
            self._solved = reviewed, self._solver.of(*asked)
        return self._solved[1]

    def _claim(self, reviewed: m.Rows, settled: list[bool]) -> Packet:
        try:
            disclosure = self._solve(reviewed, settled)
        except Undecided:
            return Packet(m.OverBudget())
        except TooCoarse:  # the parties then open nothing, and `overlooked` stops the matter
            disclosure = None
        if disclosure is None:
            return Packet(m.Inseparable())
        found = disclosure.certificate
        # Sorted by row: the solver's order would tell the parties about the corpus's.
        disclosed, rays = (sorted(self._rows(at).tolist()) for at in (found.disclosed, found.rays))
        claim = m.Claim(disclosed, rays, found.uncertified)
        return Packet(claim, {"hyperplane": found.hyperplane})

    def _weights(self, certificate: Certificate, rows: m.Rows) -> Packet:
        column = np.zeros(len(self._scope), np.intp)
        column[certificate.rays] = np.argsort(np.argsort(self._rows(certificate.rays)))
        # Dense, because which rays a row leans on is a secret.
        dense = np.zeros((len(rows), len(certificate.rays)), np.int64)
        for line, at in zip(dense, self._in_scope(rows).tolist(), strict=True):
            rays, weights = certificate.weights[at]
            line[column[rays]] = weights
        return Packet(m.Weights(), {"weights": dense})

    def _in_scope(self, rows: m.Rows) -> Indices:
        return np.searchsorted(self._scope, self.position[rows])

    def _rows(self, in_scope: Indices) -> Indices:
        return self._row[self._scope[in_scope]]
