"""The producer: she deposits every document, labels them, and proves what may stay withheld."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mpc.budget import EXTRA_BITS
from mpc.keystream import KeyStream
from protocol import roles
from protocol.clients.prover import Prover
from protocol.clients.reader import Reviewer, Seen
from protocol.clients.screening import Screener, Screening
from protocol.documents.readings import Lazy
from protocol.documents.redaction import PrivilegeClaim
from protocol.errors import BadInput, PeerFault
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.messaging import messages as m
from protocol.messaging.memory import Memory, Store, Transient, derived_key
from protocol.messaging.privilege import open_papers, paper_of, send_papers
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, silent
from protocol.sealing import KEY_WORDS, Document, digests, fill_parcel, seal
from protocol.solving.certificates import Rows

SHUFFLE, CONTENTS = "shuffle", "contents"
"""In her memory: the key of her shuffle, which outlasts a renewal; and her documents' digest."""


@dataclass(frozen=True)
class Before:
    """What the producer brings from the matters that this one renews."""

    positions: Mapping[bytes, int] = field(default_factory=dict)
    """Where in her corpus each document is, by its identity."""
    released: Container[bytes] | None = None
    """The identities of those that she let go, if she has kept that list."""
    is_claimed: Callable[[Document], bool] = lambda document: False
    """Whether she has claimed it on her review page."""
    batch_keys: Callable[[Sequence[Document]], set[str]] = lambda documents: set()
    """What the requester's desk would have named a batch of these."""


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
        self.on_release: Callable[[Sequence[Document]], None] = lambda documents: None
        self.before = Before()
        self._memory = memory = Transient() if memory is None else memory
        count = len(corpus.features)
        shuffle = KeyStream(memory.keep(SHUFFLE, derived_key(memory, "deposit")))
        position = np.lexsort(shuffle.draw((2, count)))
        super().__init__(corpus, position, label, progress, extra_bits, store)
        # Other contents get other keys, since a key must never seal two documents.
        keys = KeyStream(derived_key(memory, "keys", memory.keep(CONTENTS, b"")))
        self._keys = keys.draw((count, KEY_WORDS))
        self.screening = Screening(corpus, self._store)
        self._fingerprints: dict[int, bytes] = {}
        self._seen: dict[str, Seen] = {}

    @property
    def claims(self) -> dict[int, PrivilegeClaim | None]:
        """By row, for each document that she has screened."""
        return {int(self._row[at]): one for at, one in self.screening.claims.items()}

    @property
    def readable_features(self) -> np.ndarray:
        """Of the documents that have text and are not marked as privileged."""
        return self._corpus.features[np.setdiff1d(self._corpus.with_text, self._corpus.privileged)]

    def row_of(self, text: str) -> list[int] | None:
        return self._corpus.row_of(text)

    def documents(self, rows: m.Rows) -> Sequence[Document]:
        return Lazy(len(rows), lambda at: self._corpus.document(int(self.position[rows[at]])))

    def count_distinct(self, rows: m.Rows) -> int:
        for row in set(rows).difference(self._fingerprints):
            self._fingerprints[row] = self._corpus.fingerprint(int(self.position[row]))
        return len({self._fingerprints[row] for row in rows})

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        match received.message:
            case m.AskOffer(for_a_proof):
                return Packet(self._offer(for_a_proof))
            case m.AskLeftOut():
                return Packet(m.OutOfScope(self._corpus.left_out))
            case m.AskDeposit(start, at_most):
                return self._deposit(start, at_most)
            case m.AskPositives(rows):
                given, asked = self._label(self.position[rows]), np.array(rows)
                kinds = (asked[given == kind].tolist() for kind in (1, UNLABELLED))
                return Packet(m.Positives(*kinds))
            case m.AskScreening(rows):
                claimed = self.screening.screen(self.position[rows].tolist(), self.screener)
                self.on_release(self.documents(rows))
                return Packet(m.Chosen(self._row[claimed].tolist()))
            case m.Shown(rows):
                self.on_release(self.documents(rows))
                return None
            case m.AskPapers(rows):
                claims = self.claims
                papers = (paper_of(claims.get(row) or PrivilegeClaim()) for row in rows)
                return send_papers(rows, papers, self._memory)
            case m.Papers(rows=[0], source=reader):
                self._seen[reader] = open_papers(received, Seen)[0][0]
                return Packet(m.Done())
            case m.AskCarried() as asked if len(self._seen) == 2:
                return Packet(self._carried(asked))
            case m.Question(asked_of=roles.PRODUCER) as question:
                return question.answer(self)
            case m.Closing() as closing:
                self.closing = closing
                return Packet(m.Done())
        return super().handle(received)

    def _offer(self, for_a_proof: bool) -> m.Offer:
        corpus = self._corpus
        if for_a_proof and corpus.fitted:
            raise BadInput("a proof needs features that a reader can check, and these are private")

        def rows(positions: Sequence[int]) -> m.Rows:
            return sorted(self._row[list(positions)].tolist())

        return m.Offer(
            len(self.position),
            corpus.featuriser,
            rows(corpus.textless),
            rows(corpus.privileged),
            corpus.partly_read,
            oversized=rows(corpus.oversized),
            unopened=rows(corpus.unopened),
            unopened_bytes=corpus.unopened_bytes,
        )

    def _deposit(self, start: int, at_most: int) -> Packet:
        parcel = fill_parcel(
            seal(self._corpus.document(position), self._keys[row].tobytes())
            for row, position in enumerate(self.position[start : start + at_most].tolist(), start)
        )
        rows = slice(start, start + len(parcel))
        secrets = {"features": self._corpus.features[self.position[rows]], "keys": self._keys[rows]}
        return Packet(m.Deposit(digests(parcel)), secrets, parcel)

    def _carried(self, asked: m.AskCarried) -> m.Carried:
        """The requester's list is his word, so only what was released to him is taken from it."""
        before, corpus = self.before, self._corpus
        requester, court = self._seen[roles.REQUESTER], self._seen[roles.COURT]
        held = {*requester.labelled, *requester.others}
        if len(held) > asked.at_most:
            raise PeerFault(roles.REQUESTER, "lists more documents than he was ever sent")
        found = {one for one in held if one in before.positions}
        if before.released is not None:
            found = {one for one in found if one in before.released}

        def rows(identities: set[bytes]) -> set[int]:
            places = {before.positions[one] for one in identities if one in before.positions}
            return set(self._row[list(places.difference(corpus.oversized))].tolist())

        def is_claimed(row: int) -> bool:
            at = int(self.position[row])
            return at in marked or before.is_claimed(corpus.document(at))

        def deposited(batches: list[m.Rows]) -> list[m.Rows]:
            return [sorted(set(one)) for one in batches if 0 <= max(one, default=-1) < count]

        # A party's batch is its word. One of claims only goes to the court, and one for review
        # counts only if the requester's hash shows that he had exactly those documents.
        marked, count, unmatched = set(corpus.privileged), len(self.position), {**requester.batches}
        ruled = deposited([*asked.claimed, list(rows(set(court.others)))])
        batches = [
            batch
            for batch in (deposited(asked.reviewed) if unmatched else ())
            if any(unmatched.pop(key, 0) for key in before.batch_keys(self.documents(batch)))
        ]
        labelled = rows(found.intersection(requester.labelled)).union(*batches)
        return m.Carried(
            claimed=list(filter(None, (list(filter(is_claimed, one)) for one in ruled))),
            reviewed=sorted(labelled),
            batches=batches,
            unreviewed=sorted(rows(found) - labelled),
            examined=sorted(rows(set(court.labelled))),
            lost=max(min(len(held - found) + sum(unmatched.values()), asked.at_most), 0),
        )
