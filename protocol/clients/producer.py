"""The producer, who deposits every document, labels them, and proves what may stay withheld."""

import hmac
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from mpc.ring import KeyStream
from protocol import roles
from protocol.clients.prover import Prover
from protocol.clients.reader import Reviewer, Seen
from protocol.clients.screening import Screener, Screening
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.errors import BadInput
from protocol.features.arrays import UNLABELLED
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.messaging.memory import Memory, Store, Transient, derived_key
from protocol.messaging.privilege import open_papers, paper_of, send_papers
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, silent
from protocol.requests import Tagger, Tags, untagged
from protocol.sealing import KEY_WORDS, Document, digests, fill_parcel, seal
from protocol.shelf import Lazy
from protocol.solving.cone import Indices, first_copies

SHUFFLE, SHUFFLED, CONTENTS = "shuffle", "shuffled", "contents"
"""In its memory: the shuffle's key and first size, which outlast a renewal, and a digest of all."""


@dataclass(frozen=True)
class EarlierMatters:
    """What the producer brings from the matters that this one renews."""

    positions: Mapping[bytes, int] = field(default_factory=dict)
    """Where in the corpus each document is, by its identity."""
    released: Set[bytes] | None = None
    """The identities of those that went to the requester, or to the court as privileged.

    None if the folder is of an earlier release, which kept no such list.
    """
    batch_keys: Callable[[Sequence[Document]], set[str]] = lambda documents: set()
    """What the requester's desk would have named a batch of these."""


class Producer(Prover):
    """The producer's client: the deposit, claims of privilege and renewal, beside the proofs."""

    def __init__(
        self,
        corpus: Corpus,
        label: Callable[[Indices], np.ndarray],
        progress: Progress = silent,
        memory: Memory | None = None,
        store: Store | None = None,
        copies_in_order: bool = False,
    ) -> None:
        """Shuffle the corpus, and draw a key for each document.

        Args:
            label: gives the producer's labels of the documents at some positions: 1, 0 or
                UNLABELLED.
            memory: with it the shuffle and the keys survive a restart. The corpus must be the same.
            store: where the labelled rows and the claims of privilege are saved.
            copies_in_order: whether rows with equal features keep their order. Parties who solve
                on shares can then take the first, with no need to learn which rows are equal.
        """
        self.closing: m.Closing | None = None
        self.reviewer: Reviewer = lambda documents: [None] * len(documents)
        """Who labels, as the matter goes on, documents that the producer left blank."""
        self.tagger: Tagger = untagged
        """The tags that were given with those labels."""
        self.screener: Screener = lambda documents, claims: claims
        self.on_release: Callable[[Sequence[Document]], None] = lambda documents: None
        self.before = EarlierMatters()
        self._memory = memory = Transient() if memory is None else memory
        count = len(corpus.features)
        key, size = memory.keep(SHUFFLE, derived_key(memory, "deposit")), b"%d" % count
        if memory.keep(SHUFFLED, size) != size:  # or the two orders would tell of each other
            key = hmac.digest(key, size, "sha256")[: len(key)]
        position = np.lexsort(KeyStream(key).draw((2, count)))
        if copies_in_order:
            first = first_copies(corpus.features)
            position[np.argsort(first[position], kind="stable")] = np.argsort(first, kind="stable")
        super().__init__(corpus, position, label, progress, store)
        # Other contents get other keys, since a key must never seal two documents.
        keys = KeyStream(derived_key(memory, "keys", memory.keep(CONTENTS, b"")))
        self._keys = keys.draw((count, KEY_WORDS))
        self.screening = Screening(corpus, self._store)
        self._fingerprints: dict[int, bytes] = {}
        self._seen: dict[str, Seen] = {}

    @property
    def claims(self) -> dict[int, PrivilegeClaim | None]:
        """By row, the claim of privilege or None for each document that has been screened."""
        return {int(self._row[at]): claim for at, claim in self.screening.claims.items()}

    @property
    def readable_features(self) -> np.ndarray:
        """The features of the documents that have text and are not marked as privileged."""
        return self._corpus.features[np.setdiff1d(self._corpus.with_text, self._corpus.privileged)]

    def row_of(self, text: str) -> list[int] | None:
        """The features that a document with this text would have. None if it gives none."""
        return self._corpus.row_of(text)

    def documents(self, rows: m.Rows) -> Sequence[Document]:
        """The documents in these rows, each read when it is needed."""
        return Lazy(len(rows), lambda at: self._corpus.document(int(self.position[rows[at]])))

    def key_of(self, row: int) -> bytes:
        """The key that seals this row's document. In a direct matter, it is the hash's salt."""
        return self._keys[row].tobytes()

    def rows_released(self) -> set[int]:
        """The rows of the documents that the matters before this one have let go."""
        return self._rows_of(self.before.released or ())

    def tags_of(self, rows: m.Rows) -> list[Tags]:
        """The requests that the producer says these rows answer."""
        given = (self._corpus.tags.get(at, ()) for at in self.position[rows].tolist())
        return [
            own or said for own, said in zip(given, self.tagger(self.documents(rows)), strict=True)
        ]

    def count_distinct(self, rows: m.Rows) -> int:
        """How many of these rows' documents differ in their fingerprints."""
        for row in set(rows).difference(self._fingerprints):
            self._fingerprints[row] = self._corpus.fingerprint(int(self.position[row]))
        return len({self._fingerprints[row] for row in rows})

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        """Answer one message from Trent. Raises `PeerFault` if it comes out of turn."""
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
            case m.AskTags(rows):
                return Packet(m.Tagged(self.tags_of(rows)))
            case m.AskScreening(rows):
                claimed = self.screening.screen(self.position[rows].tolist(), self.screener)
                return Packet(m.Chosen(self._row[claimed].tolist()))
            case m.Shown(rows):
                self.on_release(self.documents(rows))
                return Packet(m.Done())
            case m.AskPapers(rows):
                self.on_release(self.documents(rows))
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
            seal(self._corpus.document(position), self.key_of(row))
            for row, position in enumerate(self.position[start : start + at_most].tolist(), start)
        )
        rows = slice(start, start + len(parcel))
        secrets = {"features": self._corpus.features[self.position[rows]], "keys": self._keys[rows]}
        return Packet(m.Deposit(digests(parcel)), secrets, parcel)

    def _carried(self, asked: m.AskCarried) -> m.Carried:
        """The producer's own list says what is carried over, or without one the requester's."""
        requester, court = self._seen[roles.REQUESTER], self._seen[roles.COURT]
        released, batches, unmatched = self.before.released, list[m.Rows](), 0
        if released is None:
            released = {*requester.labelled, *requester.others}
            batches, unmatched = self._recognised(asked, len(released), requester.batches)
        rows, marked = self._rows_of(released), set(self._row[[*self._corpus.privileged]].tolist())
        ruled = [*asked.claimed, sorted(rows | self._rows_of(court.others))]
        labelled = rows.intersection(self._rows_of(requester.labelled)).union(*batches)
        return m.Carried(
            claimed=list(filter(None, (sorted(marked.intersection(batch)) for batch in ruled))),
            reviewed=sorted(labelled),
            batches=batches,
            unreviewed=sorted(rows - labelled - marked),
            examined=sorted(self._rows_of(court.labelled)),
            lost=len(set(released).difference(self.before.positions)) + unmatched,
        )

    def _recognised(
        self, asked: m.AskCarried, listed: int, hashed: Mapping[str, int]
    ) -> tuple[list[m.Rows], int]:
        """The batches that the requester's hashes match, and how many documents are left over.

        Each hash tests a guess at a document, so the requester may list no more than were ever
        sent.
        """
        if listed + sum(hashed.values()) > asked.at_most:
            raise BadInput(
                "the requester lists more documents than the parties remember sending. A party "
                "that has come back from a backup must restore its latest state of the earlier "
                "matter, and the sides must then renew this one"
            )
        left, batches = dict(hashed), []
        for batch in asked.reviewed if left else ():
            if batch == sorted(set(batch)) and 0 <= max(batch, default=-1) < len(self.position):
                keys = self.before.batch_keys(self.documents(batch))
                if key := next(
                    (candidate for candidate in keys if left.get(candidate) == len(batch)), None
                ):
                    del left[key]
                    batches.append(batch)
        return batches, sum(left.values())

    def _rows_of(self, identities: Iterable[bytes]) -> set[int]:
        positions = self.before.positions
        places = {positions[identity] for identity in identities if identity in positions}
        return {int(self._row[at]) for at in places.difference(self._corpus.oversized)}
