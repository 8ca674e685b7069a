"""The clients who are shown documents and label them. The court also rules on privilege."""

from collections.abc import Callable, Sequence

import numpy as np

from mpc.ring import Ring
from protocol import roles
from protocol.errors import BadInput, PeerFault
from protocol.features.featuriser import Featuriser, digest
from protocol.features.text import EmbeddingFeaturiser, FromText
from protocol.limits import PARCEL_BYTES
from protocol.messaging import messages as m
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.privilege import Bench, pack_entries
from protocol.messaging.wire import Packet, Received
from protocol.roles import PRODUCER, producers
from protocol.sealing import KEY_WORDS, OVERSIZED, Document, digests, unseal
from protocol.shelf import ByRow, Spool, entries_of, size_of

Reviewer = Callable[[Sequence[Document]], Sequence[bool | None]]
"""A person's judgement: whether each document is responsive, or None for no label."""

Trainer = Callable[[Ring, np.ndarray], Ring | None]
"""From encoded rows and their labels to coefficients for x̃. None if none is consistent."""


class Reader:
    role = roles.COURT

    def __init__(
        self, reviewer: Reviewer, agreed: str | None = None, spool: Spool | None = None
    ) -> None:
        """`agreed` is the digest of the only featuriser to accept. `spool` takes the documents."""
        self._agreed = agreed
        self.offer: m.Offer | None = None
        self.closing: m.Closing | None = None
        self.documents = ByRow(spool=spool)
        self.features: dict[int, Ring] = {}
        self.keys: dict[int, bytes] = {}
        self.classifier: Ring | None = None
        self.trainer: Trainer = _canonical
        self.examiner = self._reviewer = reviewer
        """For the court: who labels documents that neither side has put in dispute."""
        self._sealed = ByRow(spool=self.documents.spool)

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        match received.message:
            case m.Offer() as offer if not self.offer:
                self._accept(offer.featuriser)
                self.offer = offer
                return None
            case m.AskReady() if self.offer:
                return Packet(m.Done())
            case m.Sealed(rows, expected):
                if digests(received.parcel) != expected:
                    raise PeerFault(received.sender, "it passed on an altered sealed document")
                sealed = (Document("sealed", one) for one in received.parcel)
                self._sealed.update(zip(rows, sealed, strict=True))
                return Packet(m.Done())
            case m.Release(rows) if rows and self.offer and self._sealed.keys() >= set(rows):
                self._open(self.offer, rows, received)
                return Packet(m.Done())
            case m.AskReview(rows) if self.documents.keys() >= set(rows):
                return reviewed(self._reviewer, self.documents.at(rows))
            case m.AskExamination(rows) if self.documents.keys() >= set(rows):
                return reviewed(self._examine, self.documents.at(rows))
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

    def _accept(self, featuriser: Featuriser) -> None:
        # Without an agreement, she could make a reader fetch and run any model.
        needs_agreement = self._agreed or isinstance(featuriser, EmbeddingFeaturiser)
        if needs_agreement and digest(featuriser) != self._agreed:
            raise PeerFault(PRODUCER, "her featuriser is not the agreed one")
        if isinstance(featuriser, FromText):
            featuriser.require_same_extractors()

    def _examine(self, documents: Sequence[Document]) -> list[bool | None]:
        """Nobody has seen an oversized document, so it stays in the bound whatever is said."""
        said = zip(self.examiner(documents), entries_of(documents), strict=True)
        return [None if one.kind == OVERSIZED else label for label, one in said]

    def _open(self, offer: m.Offer, rows: m.Rows, received: Received[m.FromTrent]) -> None:
        keys = received.array("keys", (len(rows), KEY_WORDS))
        features = received.array("features", (len(rows), offer.featuriser.dimensions))
        self.keys.update(zip(rows, map(np.ndarray.tobytes, keys), strict=True))
        sizes = np.cumsum([size_of(self._sealed.entries[row]) for row in rows]) // PARCEL_BYTES
        for part in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(sizes)) + 1):
            self._check(offer, [rows[at] for at in part], features[part])
        self.features.update(zip(rows, features, strict=True))

    def _check(self, offer: m.Offer, rows: m.Rows, features: Ring) -> None:
        documents, culprit = [], rows[0]
        try:
            for culprit in rows:
                documents.append(unseal(self._sealed[culprit].content, self.keys[culprit]))
            if mismatch := _first_mismatch(offer, rows, documents, features):
                if isinstance(offer.featuriser, FromText):
                    offer.featuriser.require_same_extractors(exactly=True)
                culprit, what = mismatch
                # Not its id: everyone hears this, and the document may be privileged.
                raise ValueError(f"row {culprit} {what}")
        except BadInput:  # this machine's own trouble
            raise
        except ValueError as error:
            reason = f"a sealed document does not match its row: {error}"
            raise PeerFault(_owner(offer, culprit), reason) from None
        self.documents.update(zip(rows, documents, strict=True))


def reviewed(reviewer: Reviewer, documents: Sequence[Document]) -> Packet:
    return Packet(m.Review([None if one is None else bool(one) for one in reviewer(documents)]))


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
        has_text = (np.abs(own - rule.blank) > rule.tolerance).any(1) & ~bodiless
        if len(wrong := np.flatnonzero(listed & has_text)):
            return rows[wrong[0]], "is listed as having no text, and has some"
        own[listed & (deposited == rule.blank).all(1)] = rule.blank
    else:
        own = rule.features(documents)
    if len(wrong := np.flatnonzero((np.abs(own - deposited) > rule.tolerance).any(1))):
        return rows[wrong[0]], "has other features"
    return None


def _owner(offer: m.Offer, row: int) -> str:
    if not offer.holdings:
        return PRODUCER
    return producers(len(offer.holdings))[np.searchsorted(np.cumsum(offer.holdings), row, "right")]


class Court(Reader):
    def __init__(
        self,
        reviewer: Reviewer,
        bench: Bench,
        agreed: str | None = None,
        spool: Spool | None = None,
    ) -> None:
        super().__init__(reviewer, agreed, spool)
        self._bench = bench

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        match received.message:
            case m.AskRulings(rows) if self.documents.keys() >= set(rows):
                documents = self.documents.at(rows)
                rulings = self._bench(documents)
                answer = m.Rulings(
                    [one.responsive for one in rulings], [one.upheld for one in rulings]
                )
                return Packet(answer, {"log": pack_entries(documents, rulings)})
        return super().handle(received)
