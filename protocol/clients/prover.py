"""The producer's part in the Critical Points Protocol: labels, and proofs about them."""

from collections.abc import Callable

import numpy as np

from mpc import budget
from protocol.errors import BadInput, Undecided
from protocol.features.arrays import UNLABELLED
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.memory import Store, Transient, decode, encode
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.solving.certificates import Certificate, cover_within
from protocol.solving.cone import Indices, RowMask
from protocol.solving.disclosure import Disclosure, DisclosureSolver, TooCoarse, too_close
from protocol.solving.witnesses import find_witness

Asked = m.AskCritical | m.AskLeak

_LABELLED, _STOPPED = "rows to label", "why it stopped"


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
        self._solved: tuple[Asked, Disclosure | None] | None = None
        """The last question, and its answer."""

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
            case m.AskCritical() | m.AskLeak() as asked:
                return self._claim(asked)
            case m.AskSuspects(settled, depth, wanted):
                known = self._labels_after(settled)
                places = self._in_scope(settled.rows), self._in_scope(settled.aside)
                suspects = self._solver.suspects(known, *places, depth, wanted)
                return Packet(m.Chosen(self._sorted_rows(suspects)))
            case m.AskWitness(reviewed, settled):
                return self._witness(reviewed, settled)
            case m.AskWeights(rows) if self._solved and (disclosure := self._solved[1]):
                return self._weights(disclosure.certificate, rows)
            case m.AskCopies(groups):
                return Packet(m.Chosen([min(group, key=self.position.item) for group in groups]))
        raise out_of_turn(received)

    def overlooked(
        self, asked: Asked, found: m.Rows | None, layers: list[m.Rows]
    ) -> tuple[m.Rows, int] | None:
        """Check what Trent found on the rounded integers against the table's own values.

        Args:
            found: the new rows to disclose, or None for labels that were found inseparable.
            layers: those of the proof.

        Returns:
            The further rows that must be disclosed, and how many of the found ones only the
                rounding calls for. None if the finding cannot be put right, and the matter must
                stop.
        """
        try:
            disclosure = self._solve(asked)
            if (disclosure is None) != (found is None):
                raise too_close(f"the labels are {'' if disclosure else 'in'}separable")
        except (TooCoarse, Undecided) as error:
            self._store.put(_STOPPED, encode((isinstance(error, TooCoarse), str(error))))
            return None
        if disclosure is None or found is None:
            return [], 0
        needed = disclosure.needed
        needless = len(disclosure.disclosed) - len(needed) - disclosure.certificate.uncertified
        if isinstance(asked, m.AskLeak):  # of equal rows, one stands for a critical point only
            missing = sorted(needed.difference(self._in_scope(found).tolist()))
        elif asked.layers > 1 or asked.settled.aside:
            shown = self._in_scope(asked.settled.rows + found)
            withheld = np.delete(np.arange(len(self._scope)), shown).tolist()
            cones = list(map(self._in_scope, layers))
            missing = self._solver.uncovered(cones, self._labels_after(asked.settled), withheld)
        else:
            missing = self._solver.missing(needed, self._in_scope(asked.settled.rows + found))
        return self._sorted_rows(np.array(missing, np.intp)), max(needless, 0)

    @property
    def why_stopped(self) -> BadInput | Undecided | None:
        """For the producer alone: why the values as written stopped the matter, if they did."""
        if not (saved := self._store.get(_STOPPED)):
            return None
        is_coarse, cause = decode(saved, tuple[bool, str])
        return TooCoarse(cause) if is_coarse else Undecided(cause)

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

    def _labels_after(self, settled: m.Settled) -> RowMask:
        self._recall_labels()
        labels = self._labels.copy()
        labels[self._in_scope(settled.rows)] = settled.labels
        return labels

    def _solve(self, asked: Asked) -> Disclosure | None:
        self._recall_labels()
        if self._solved and self._solved[0] == asked:
            return self._solved[1]
        if isinstance(asked, m.AskLeak):
            found = self._solver.of(np.array(asked.settled), self._in_scope(asked.reviewed))
        else:
            aside = self._in_scope(asked.settled.aside).tolist()
            found = self._solver.of(self._labels_after(asked.settled), None, aside, asked.layers)
        self._solved = asked, found
        return found

    def _claim(self, asked: Asked) -> Packet:
        try:
            disclosure = self._solve(asked)
        except Undecided:
            return Packet(m.OverBudget())
        except TooCoarse:  # the parties then open nothing, and `overlooked` stops the matter
            disclosure = None
        if disclosure is None:
            return Packet(m.Inseparable())
        found = disclosure.certificate
        disclosed, rays, *outer = map(
            self._sorted_rows, (found.disclosed, found.rays, *found.outer)
        )
        claim = m.Claim(disclosed, rays, found.uncertified, outer)
        return Packet(claim, {"hyperplane": found.hyperplane})

    def _witness(self, reviewed: m.Rows, settled: list[bool]) -> Packet:
        rays = budget.rays(self._corpus.features[self.position[reviewed]], np.array(settled))
        if not ((witness := find_witness(rays)) and (cover := cover_within(rays, witness))):
            return Packet(m.Done())
        at, others, weights = cover
        order = np.argsort(others)
        answer = m.Witness(reviewed[at], [reviewed[other] for other in others[order]])
        return Packet(answer, {"weights": weights[None, order]})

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

    def _sorted_rows(self, in_scope: Indices) -> m.Rows:
        """The solver's order would tell the parties about the corpus's."""
        return sorted(self._rows(in_scope).tolist())
