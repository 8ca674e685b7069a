"""The producer: she deposits every document, labels them, and proves what may stay withheld."""

from collections.abc import Callable, Sequence

import numpy as np

from mpc.budget import EXTRA_BITS
from mpc.keystream import KeyStream
from protocol import roles
from protocol.clients.prover import Prover
from protocol.clients.reader import Reviewer
from protocol.documents.readings import Lazy
from protocol.documents.redaction import PrivilegeClaim
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.messaging import messages as m
from protocol.messaging.journal import decode, encode
from protocol.messaging.memory import Memory, Store, Transient, derived_key
from protocol.messaging.privilege import paper_of, send_papers
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, silent
from protocol.sealing import KEY_WORDS, Document, digests, fill_parcel, seal
from protocol.solving.certificates import Rows

Claims = Sequence[PrivilegeClaim | None]
Screener = Callable[[Sequence[Document], Claims], Claims]
"""From documents that are about to be released, and her claims so far, to her claims."""

_SCREENED = "screened "


class Producer(Prover):
    def __init__(
        self,
        corpus: Corpus,
        label: Callable[[Rows], np.ndarray],
        progress: Progress = silent,
        memory: Memory | None = None,
        extra_bits: int = EXTRA_BITS,
        store: Store | None = None,
    ) -> None:
        """`label` gives her claim for the documents at some positions: 1, 0 or UNLABELLED.

        With a `memory` her shuffle and keys survive a restart, and the corpus must be the same.
        """
        self.closing: m.Closing | None = None
        self.reviewer: Reviewer = lambda documents: [None] * len(documents)
        """Who labels, as the matter goes on, documents that she left blank."""
        self.screener: Screener = lambda documents, claims: claims
        self.claims: dict[int, PrivilegeClaim | None] = {}
        """By row, for each document that she has screened."""
        self._memory = Transient() if memory is None else memory
        count = len(corpus.features)
        stream = KeyStream(derived_key(self._memory, "deposit"))
        position = np.lexsort(stream.draw((2, count)))
        super().__init__(corpus, position, label, progress, extra_bits, store)
        self._keys = stream.draw((count, KEY_WORDS))
        for batch in self._store.names(_SCREENED):
            saved = self._store.get(_SCREENED + batch) or b""
            self.claims |= decode(saved, dict[int, PrivilegeClaim | None])
        self._fingerprints: dict[int, bytes] = {}

    @property
    def readable_features(self) -> np.ndarray:
        """Of the documents that have text and are not marked as privileged."""
        return self._corpus.features[np.setdiff1d(self._corpus.with_text, self._corpus.privileged)]

    def documents(self, rows: m.Rows) -> Sequence[Document]:
        return Lazy(len(rows), lambda at: self._corpus.document(int(self.position[rows[at]])))

    def count_distinct(self, rows: m.Rows) -> int:
        for row in set(rows).difference(self._fingerprints):
            self._fingerprints[row] = self._corpus.fingerprint(int(self.position[row]))
        return len({self._fingerprints[row] for row in rows})

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        match received.message:
            case m.AskOffer():
                marks = self._corpus.textless, self._corpus.privileged
                textless, privileged = (sorted(self._row[list(at)].tolist()) for at in marks)
                about = self._corpus.featuriser, textless, privileged, self._corpus.partly_read
                return Packet(m.Offer(len(self.position), *about))
            case m.AskLeftOut():
                return Packet(m.OutOfScope(self._corpus.left_out))
            case m.AskDeposit(start, at_most):
                return self._deposit(start, at_most)
            case m.AskPositives(rows):
                given, asked = self._label(self.position[rows]), np.array(rows)
                kinds = (asked[given == kind].tolist() for kind in (1, UNLABELLED))
                return Packet(m.Positives(*kinds))
            case m.AskScreening(rows):
                return Packet(m.Chosen(self._screen(rows)))
            case m.AskPapers(rows):
                papers = (paper_of(self.claims.get(row) or PrivilegeClaim()) for row in rows)
                return send_papers(rows, papers, self._memory)
            case m.Question(asked_of=roles.PRODUCER) as question:
                return question.answer(self)
            case m.Closing() as closing:
                self.closing = closing
                return Packet(m.Done())
        return super().handle(received)

    def _screen(self, rows: m.Rows) -> m.Rows:
        if new := [row for row in rows if row not in self.claims]:
            marked = dict.fromkeys(self._corpus.privileged, PrivilegeClaim()) | self._corpus.claims
            so_far = [marked.get(at) for at in self.position[new].tolist()]
            made = dict(zip(new, self.screener(self.documents(new), so_far), strict=True))
            self._store.put(f"{_SCREENED}{new[0]}", encode(made))
            self.claims |= made
        return [row for row in rows if self.claims[row]]

    def _deposit(self, start: int, at_most: int) -> Packet:
        parcel = fill_parcel(
            seal(self._corpus.document(position), self._keys[row].tobytes())
            for row, position in enumerate(self.position[start : start + at_most].tolist(), start)
        )
        rows = slice(start, start + len(parcel))
        secrets = {"features": self._corpus.features[self.position[rows]], "keys": self._keys[rows]}
        return Packet(m.Deposit(digests(parcel)), secrets, parcel)
