"""The requester: a reader who keeps every sealed document, trains, and counts needless ones."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from mpc import budget
from protocol.clients.reader import OFFER, Reader, Reviewer, SealedDocuments, Trainer
from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.memory import Store, decode, encode
from protocol.messaging.privilege import LogEntry, Logged, open_papers
from protocol.messaging.wire import Packet, Received
from protocol.roles import COURT, REQUESTER
from protocol.sealing import Document, fill_parcel, identity, seal, unseal
from protocol.shelf import Spool
from protocol.solving.certificates import safe_rows
from protocol.solving.cone import extreme_rays
from protocol.solving.max_margin import canonical_svm

SEALED, OPENED, LOGGED = "sealed ", "opened ", "logged "
GONE = "gone "
"""Before the row of a document that was clawed back. Only its id is left."""
CLASSIFIER, CLOSING = "classifier", "closing"


class _Saved(SealedDocuments):
    """In a store instead, so that they outlast a restart."""

    def __init__(self, store: Store) -> None:
        self._store, self._rows = store, set(map(int, store.names(SEALED)))

    def add(self, pairs: Iterable[tuple[int, bytes]]) -> None:
        with self._store.transaction():
            for row, sealed in pairs:
                self._store.put(f"{SEALED}{row}", sealed)
                self._rows.add(row)

    def has(self, row: int) -> bool:
        return row in self._rows

    def __getitem__(self, row: int) -> bytes:
        return self._store.get(f"{SEALED}{row}") or b""


class Requester(Reader):
    """The requester's client."""

    role = REQUESTER

    def __init__(
        self,
        reviewer: Reviewer,
        trainer: Trainer = canonical_svm,
        agreed: Container[str] | None = None,
        spool: Spool | None = None,
        store: Store | None = None,
    ) -> None:
        """All that comes is saved in the `store`, from which the production can be written."""
        super().__init__(reviewer, agreed, spool, store)
        self.trainer, self._store = trainer, store
        self._log: dict[int, Logged] = {}
        self._papers: dict[int, tuple[tuple[LogEntry, Document | None], bytes]] = {}
        if store is not None:
            self._restore(store)

    @property
    def privilege_log(self) -> list[Logged]:
        """The court's rulings so far, in the order in which they came."""
        return list(self._log.values())

    @property
    def unneeded(self) -> int:
        """How many documents came that the protocol did not call for."""
        return self._count_unneeded(self.closing) if self.closing else 0

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        """As `Reader.handle`, and it forwards sealed documents and takes the privilege log."""
        match received.message:
            case m.AskSealed(rows) if all(map(self._sealed.has, rows)):
                parcel = fill_parcel(self._sealed[row] for row in rows)
                return Packet(m.Forwarded(len(parcel)), parcel=parcel)
            case m.AskMissing():
                held = {identity(item.id, item.content) for item in self.documents.values()}
                return Packet(m.Missing(len({*self.seen.labelled, *self.seen.others} - held)))
            case m.Papers():
                self._papers |= open_papers(received, tuple[LogEntry, Document | None])
                return Packet(m.Done())
            case m.PrivilegeLog(rows, rulings):
                self._log |= {item.row: item for item in self._logged(rows, rulings)}
                places = enumerate(self._log.items())
                self._save({f"{LOGGED}{at:09}": item for at, (row, item) in places if row in rows})
                return Packet(m.Done())
        answer = super().handle(received)
        match received.message:
            case m.Release(rows):
                self._save({f"{OPENED}{row}": (self.keys[row], self.features[row]) for row in rows})
            case m.Question() if self.classifier is not None:
                self._save({CLASSIFIER: self.classifier})
            case m.Closing() as closing:
                self._save({CLOSING: closing})
        return answer

    def take_over(
        self,
        offer: m.Offer,
        opened: Iterable[tuple[int, Document, bytes]],
        log: list[Logged],
        closing: m.Closing,
    ) -> None:
        """Hold what a direct matter came to: each opened row with its key, and the log."""
        self.offer, self.closing, self._log = offer, closing, {line.row: line for line in log}
        for row, document, key in opened:
            self.documents[row], self.keys[row] = document, key
            if self._store is not None:
                self._sealed.add([(row, seal(document, key))])
                self._save({f"{OPENED}{row}": (key, np.empty(0, np.int64))})
        lines = {f"{LOGGED}{at:09}": line for at, line in enumerate(log)}
        self._save({OFFER: offer, CLOSING: closing, **lines})

    def _logged(self, rows: m.Rows, rulings: m.Rulings) -> Iterable[Logged]:
        said = rows, rulings.responsive, rulings.upheld
        try:
            papers = [self._papers.pop(row) for row in rows]
        except KeyError:
            raise PeerFault(COURT, "its privilege log cannot be read") from None
        if [rest is not None for (_, rest), _ in papers] != rulings.redacted:
            raise PeerFault(COURT, "its substitutes are not those of its rulings")
        return [
            Logged(row, responsive, upheld, entry, rest, key)
            for row, responsive, upheld, ((entry, rest), key) in zip(*said, papers, strict=True)
        ]

    def _save(self, values: dict[str, object]) -> None:
        if self._store is not None:
            with self._store.transaction():
                for name, value in values.items():
                    self._store.put(name, encode(value))

    def _restore(self, store: Store) -> None:
        def saved(name: str, kind: object) -> Any:
            return decode(data, kind) if (data := store.get(name)) else None

        self._sealed = _Saved(store)
        for row in map(int, store.names(OPENED)):
            self.keys[row], self.features[row] = saved(f"{OPENED}{row}", tuple[bytes, np.ndarray])
            self.documents[row] = unseal(self._sealed[row], self.keys[row])
        for row in map(int, store.names(GONE)):
            self.documents[row] = Document((store.get(f"{GONE}{row}") or b"").decode(), b"")
        lines = (saved(LOGGED + place, Logged) for place in store.names(LOGGED))
        self._log = {line.row: line for line in lines}
        self.classifier, self.closing = saved(CLASSIFIER, np.ndarray), saved(CLOSING, m.Closing)

    def _count_unneeded(self, closing: m.Closing) -> int:
        """The committee proves that enough was disclosed, not that no more was.

        Whatever is withheld lies in the cone of the disclosed rows, so the requester can count
        alone.
        """
        first = closing.decisions[: closing.first_batch]
        decisions = [decision for decision in first if decision.row in self.features]
        if not decisions:
            return 0
        reviewed = np.arange(len(decisions))
        rows = [decision.row for decision in decisions]
        rows += [row for row in closing.leaked if row in self.features]
        features = np.array([self.features[row] for row in rows])
        claimed = np.array([decision.producer for decision in decisions])
        settled = np.zeros(len(rows), bool)
        settled[reviewed] = [decision.settled for decision in decisions]

        inner = extreme_rays(budget.rays(features[reviewed], claimed)).combinations
        count = sum(not claimed[at] and not settled[at] for at in inner)
        if len(later := np.arange(len(decisions), len(rows))):
            count += len(safe_rows(budget.rays(features, settled), reviewed, later))
        return count
