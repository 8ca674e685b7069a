"""The clients who are shown documents and label them: any reader, and the court."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Annotated

import msgspec
import numpy as np

from mpc.ring import Ring
from protocol import roles
from protocol.documents.privilege.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput, NotSetUp, PeerFault
from protocol.features.embedding import Embedded
from protocol.features.featuriser import digest
from protocol.features.text import FromText
from protocol.limits import PARCEL_BYTES
from protocol.messaging import messages as m
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.memory import Store, Transient
from protocol.messaging.privilege import Bench, Ruling, entry_of, open_papers, paper_of, send_papers
from protocol.messaging.wire import Packet, Received
from protocol.requests import Tagger, untagged
from protocol.roles import PRODUCER, producers
from protocol.sealing import KEY_WORDS, OVERSIZED, Document, digests, unseal
from protocol.shelf import ByRow, Spool

Reviewer = Callable[[Sequence[Document]], Sequence[bool | None]]
"""A person's judgement: whether each document is responsive, or None for no label."""

Trainer = Callable[[Ring, np.ndarray], Ring | None]
"""From encoded rows and their labels to coefficients for x̃. None if none is consistent."""


class Seen(msgspec.Struct, frozen=True):
    """The documents that a reader has been shown, by identity."""

    labelled: list[bytes] = []
    """Those that it was asked to label."""
    others: list[bytes] = []
    batches: dict[str, Annotated[int, msgspec.Meta(ge=1)]] = {}
    """A state of format 1 kept, of each submitted batch, only a hash and its size."""


OFFER = "offer"


class SealedDocuments:
    """Sealed documents by row, in a spool."""

    def __init__(self, spool: Spool) -> None:
        self._held = ByRow(spool=spool)

    def add(self, pairs: Iterable[tuple[int, bytes]]) -> None:
        """Keep each row's sealed document."""
        self._held.update((row, Document("sealed", sealed)) for row, sealed in pairs)

    def has(self, row: int) -> bool:
        """Whether this row's has come."""
        return row in self._held

    def __getitem__(self, row: int) -> bytes:
        return self._held[row].content


class Reader:
    """A client that opens released documents, checks each against its row, and labels them."""

    role = roles.COURT

    def __init__(
        self,
        reviewer: Reviewer,
        agreed: Container[str] | None = None,
        spool: Spool | None = None,
        store: Store | None = None,
    ) -> None:
        """Begin, or go on from what an earlier reader saved in the `store`.

        Args:
            agreed: the digests of the featurisers to accept.
            spool: where the documents are kept.
        """
        self._agreed = agreed
        self._memory = Transient() if store is None else store
        self.seen = Seen()
        """In the matters that this one renews."""
        self.offer: m.Offer | None = None
        self.closing: m.Closing | None = None
        self.documents = ByRow(spool=spool)
        self.features: dict[int, Ring] = {}
        self.keys: dict[int, bytes] = {}
        self.classifier: Ring | None = None
        self.trainer: Trainer = _canonical
        self.examiner = self._reviewer = reviewer
        """For the court: who labels documents that neither side has put in dispute."""
        self.tagger: Tagger = untagged
        self._sealed = SealedDocuments(self.documents.spool)
        if saved := self._memory.get(OFFER):
            self.offer = msgspec.msgpack.decode(saved, type=m.Offer)

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        """Take one message from Trent, and give its answer if it has one.

        Raises:
            PeerFault: it comes out of turn, or a document does not match its row.
            NotSetUp: this machine cannot run the featuriser.
        """
        match received.message:
            case m.Offer() as offer if self.offer in (None, offer):
                self._accept(offer)
                self._memory.keep(OFFER, received.public)
                return None
            case m.AskSeen():
                return send_papers([0], [paper_of(self.seen)], self._memory)
            case m.AskReady() if self.offer:
                return Packet(m.Done())
            case m.Sealed(rows, expected):
                if digests(received.parcel) != expected:
                    raise PeerFault(received.sender, "it passed on an altered sealed document")
                self._sealed.add(zip(rows, received.parcel, strict=True))
                return Packet(m.Done())
            case m.Release(rows) if rows and self.offer and all(map(self._sealed.has, rows)):
                self._open(self.offer, rows, received)
                return Packet(m.Done())
            case m.AskReview(rows) if self.documents.keys() >= set(rows):
                return reviewed(self._reviewer, self.documents.at(rows))
            case m.AskExamination(rows) if self.documents.keys() >= set(rows):
                return reviewed(self.examiner, self.documents.at(rows))
            case m.AskTags(rows) if self.documents.keys() >= set(rows):
                return Packet(m.Tagged(self.tagger(self.documents.at(rows))))
            case m.Features(rows) if self.offer:
                shape = len(rows), self.offer.featuriser.dimensions
                self.features.update(zip(rows, received.array("features", shape), strict=True))
                return Packet(m.Done())
            case m.Question() as question if question.asked_of == self.role:
                return question.answer(self)
            case m.Closing() as closing:
                self.closing = closing
                return Packet(m.Done())
        raise out_of_turn(received)

    def _accept(self, offer: m.Offer) -> None:
        featuriser = offer.featuriser
        # Without an agreement, the producer could make a reader fetch and run any model.
        runs_model = offer.with_features and isinstance(featuriser, Embedded)
        if (self._agreed or runs_model) and digest(featuriser) not in (self._agreed or ()):
            raise PeerFault(PRODUCER, "its featuriser is not the agreed one")
        if offer.with_features and isinstance(featuriser, FromText):
            featuriser.require_ready()
        self.offer = offer

    def _open(self, offer: m.Offer, rows: m.Rows, received: Received[m.FromTrent]) -> None:
        keys = received.array("keys", (len(rows), KEY_WORDS))
        features = np.empty((len(rows), 0), np.int64)
        if offer.with_features:
            features = received.array("features", (len(rows), offer.featuriser.dimensions))
        self.keys.update(zip(rows, map(np.ndarray.tobytes, keys), strict=True))
        start, size, sealed = 0, 0, []
        for end, row in enumerate(rows, 1):  # a parcel's worth at a time
            sealed.append(self._sealed[row])
            if (size := size + len(sealed[-1])) >= PARCEL_BYTES or end == len(rows):
                self._check(offer, rows[start:end], sealed, features[start:end])
                start, size, sealed = end, 0, []
        self.features.update(zip(rows, features, strict=True))

    def _check(self, offer: m.Offer, rows: m.Rows, sealed: list[bytes], features: Ring) -> None:
        def fault(row: int, what: object) -> PeerFault:
            # Not its id: everyone hears this, and the document may be privileged.
            return PeerFault(
                _owner(offer, row), f"a sealed document does not match its row: {what}"
            )

        documents, is_text = [], isinstance(offer.featuriser, FromText)
        for row, ciphertext in zip(rows, sealed, strict=True):
            try:
                documents.append(unseal(ciphertext, self.keys[row]))
            except ValueError as error:
                raise fault(row, error) from None
            if bool(documents[-1].text) != is_text:
                raise fault(row, "a document is sealed with its text, and a table's row with none")
            if documents[-1].kind == OVERSIZED:
                raise fault(row, "it is a note that stands for a document, and is not listed so")
        try:
            mismatch = offer.with_features and _first_mismatch(offer, rows, documents, features)
        except BadInput:
            raise
        except ValueError as error:
            if is_text:  # any bytes give a text and a row, so the trouble is this machine's
                raise NotSetUp(f"the featuriser fails on this machine: {error}") from None
            raise fault(rows[0], error) from None
        if mismatch:
            raise fault(mismatch[0], f"row {mismatch[0]} {mismatch[1]}")
        self.documents.update(zip(rows, documents, strict=True))


def reviewed(reviewer: Reviewer, documents: Sequence[Document]) -> Packet:
    """The answer that carries the reviewer's labels of these documents."""
    return Packet(
        m.Review([None if label is None else bool(label) for label in reviewer(documents)])
    )


def _canonical(features: Ring, labels: np.ndarray) -> Ring | None:
    from protocol.solving.max_margin import canonical_svm  # with scipy, which is slow to load

    return canonical_svm(features, labels)


def _first_mismatch(
    offer: m.Offer, rows: m.Rows, documents: Sequence[Document], deposited: Ring
) -> tuple[int, str] | None:
    """A row whose features, or whose listing as having no text, its document does not bear out."""
    rule = offer.featuriser
    if isinstance(rule, FromText):
        own, bodiless = rule.read(documents)
        listed = np.isin(rows, offer.textless)
        has_text = (np.abs(own) > rule.tolerance).any(1) & ~bodiless
        has_text &= ~np.isin(rows, offer.unopened)  # a note may stand for a container
        if len(wrong := np.flatnonzero(listed & has_text)):
            return rows[wrong[0]], "is listed as having no text, and has some"
        own[listed & ~deposited.any(1)] = 0
    else:
        own = rule.features(documents)
    if len(wrong := np.flatnonzero((np.abs(own - deposited) > rule.tolerance).any(1))):
        return rows[wrong[0]], "has other features"
    return None


def _owner(offer: m.Offer, row: int) -> str:
    if not offer.holdings:
        return PRODUCER
    return producers(len(offer.holdings))[np.searchsorted(np.cumsum(offer.holdings), row, "right")]


Hearing = Callable[[Sequence[Document], Sequence[PrivilegeClaim]], Sequence[Ruling]]


class Court(Reader):
    """A reader that also rules on claims of privilege, and writes their entries in the log."""

    def __init__(
        self,
        reviewer: Reviewer,
        bench: Bench,
        agreed: Container[str] | None = None,
        spool: Spool | None = None,
        store: Store | None = None,
    ) -> None:
        """It saves no document in the `store`. After a restart, it is shown them again."""
        super().__init__(reviewer, agreed, spool, store)
        self.hearing: Hearing = lambda documents, claims: bench(documents)
        """In place of the bench, for a court that reads the claims too."""
        self._claims: dict[int, PrivilegeClaim] = {}
        self._papers = ByRow(spool=self.documents.spool)

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        """As `Reader.handle`, and the messages about privilege."""
        match received.message:
            case m.Papers():
                opened = open_papers(received, PrivilegeClaim)
                self._claims.update((row, claim) for row, (claim, _) in opened.items())
                return Packet(m.Done())
            case m.AskRulings(rows) if self.documents.keys() >= set(rows):
                return self._rule(rows)
            case m.AskPapers(rows) if self._papers.keys() >= set(rows):
                return send_papers(rows, map(self._papers.__getitem__, rows), self._memory)
        return super().handle(received)

    def _rule(self, rows: m.Rows) -> Packet:
        documents = self.documents.at(rows)
        claims = [self._claims.get(row, PrivilegeClaim()) for row in rows]
        rulings = self.hearing(documents, claims)
        said = [ruling.responsive for ruling in rulings], [ruling.upheld for ruling in rulings]
        redacted = []
        for row, document, claim, ruling in zip(rows, documents, claims, rulings, strict=True):
            rest = remainder(document, claim) if ruling.upheld and ruling.responsive else None
            self._papers[row] = paper_of((entry_of(document, claim, ruling.note), rest))
            redacted.append(rest is not None)
        return Packet(m.Rulings(*said, redacted))


def remainder(document: Document, claim: PrivilegeClaim) -> Document | None:
    """What is left of a document once the claim is redacted. None if it covers all of it.

    The court makes this itself, so it can hold nothing but what the original does. A claim that
    does not fit the document is a claim over all of it.
    """
    try:
        return substitute(document, claim)
    except NotSetUp:
        raise
    except BadInput:
        return None
