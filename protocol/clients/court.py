"""The court: a reader who also rules on claims of privilege."""

from collections.abc import Callable, Container, Sequence

from protocol.clients.reader import Reader, Reviewer
from protocol.documents.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput, NotSetUp
from protocol.messaging import messages as m
from protocol.messaging.memory import Store
from protocol.messaging.privilege import (
    Bench,
    Ruling,
    entry_of,
    open_papers,
    paper_of,
    send_papers,
)
from protocol.messaging.wire import Packet, Received
from protocol.sealing import Document
from protocol.shelf import ByRow, Spool

Hearing = Callable[[Sequence[Document], Sequence[PrivilegeClaim]], Sequence[Ruling]]


class Court(Reader):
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
        said = [one.responsive for one in rulings], [one.upheld for one in rulings]
        redacted = []
        for row, document, claim, ruling in zip(rows, documents, claims, rulings, strict=True):
            rest = remainder(document, claim) if ruling.upheld and ruling.responsive else None
            self._papers[row] = paper_of((entry_of(document, claim, ruling.note), rest))
            redacted.append(rest is not None)
        return Packet(m.Rulings(*said, redacted))


def remainder(document: Document, claim: PrivilegeClaim) -> Document | None:
    """The court makes it itself, so it can hold nothing but what the original does.

    A claim that does not fit the document is a claim over all of it.
    """
    try:
        return substitute(document, claim)
    except NotSetUp:
        raise
    except BadInput:
        return None
