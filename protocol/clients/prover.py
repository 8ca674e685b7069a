"""The producer's part in the Critical Points Protocol: her labels, and proofs about them."""

from collections.abc import Callable

import numpy as np

from protocol.errors import BadInput, Undecided
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.messaging import messages as m
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.journal import decode, encode
from protocol.messaging.memory import Store, Transient
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.solving.certificates import Certificate, Rows, certify_labels, certify_leak

_LABELLED = "rows to label"


class Prover:
    """A *position* is a document's place in her corpus; a *row* is its place in the deposit."""

    def __init__(
        self,
        corpus: Corpus,
        position: Rows,
        label: Callable[[Rows], np.ndarray],
        progress: Progress,
        extra_bits: int,
        store: Store | None,
    ) -> None:
        self.position, self._row = position, np.argsort(position)
        self._corpus, self._label = corpus, label
        self._progress, self._extra_bits = progress, extra_bits
        self._store = Transient() if store is None else store
        self._scope = np.empty(0, np.intp)  # positions that the protocol runs on, ascending
        self._labels = np.empty(0, bool)
        self._certificate: Certificate | None = None

    @property
    def labelled(self) -> list[int]:
        """The positions that she was asked to label."""
        return list(self._scope.tolist())

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        match received.message:
            case m.AskLabels(rows):
                self._store.put(_LABELLED, encode(rows))
                self._take_labels(rows)
                labels = self._labels[self._in_scope(rows)].astype(np.int64)
                return Packet(m.Labels(), {"labels": labels})
            case m.AskCritical() | m.AskLeak() if not len(self._scope) and (
                saved := self._store.get(_LABELLED)
            ):  # she gave her labels before a restart
                self._take_labels(decode(saved, m.Rows))
                return self.handle(received)
            case m.AskCritical():
                return self._claim(certify_labels, self._labels)
            case m.AskLeak(reviewed, settled):
                return self._claim(certify_leak, self._in_scope(reviewed), np.array(settled))
            case m.AskWeights(rows) if self._certificate:
                return self._weights(self._certificate, rows)
            case m.AskCopies(groups):
                return Packet(m.Chosen([min(group, key=self.position.item) for group in groups]))
        raise out_of_turn(received)

    def _take_labels(self, rows: m.Rows) -> None:
        self._scope = np.sort(self.position[rows])
        if ((given := self._label(self._scope)) == UNLABELLED).any():
            raise BadInput("a document that the proof needs has no label")
        self._labels = given == 1

    def _claim(self, certify: Callable[..., Certificate | None], *labels: np.ndarray) -> Packet:
        try:
            features = self._corpus.features[self._scope]
            found = certify(features, *labels, self._progress, self._extra_bits)
        except Undecided:
            return Packet(m.OverBudget())
        self._certificate = found
        if found is None:
            return Packet(m.Inseparable())
        # Sorted by row: the solver's order would tell the parties about hers.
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
            line[column[rays]] = (weights << self._extra_bits) + certificate.corrections.get(at, 0)
        return Packet(m.Weights(), {"weights": dense})

    def _in_scope(self, rows: m.Rows) -> Rows:
        return np.searchsorted(self._scope, self.position[rows])

    def _rows(self, in_scope: Rows) -> Rows:
        return self._row[self._scope[in_scope]]
