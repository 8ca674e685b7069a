"""A client's signatures of what it has said of documents, which go into the record."""

from collections.abc import Callable

import msgspec
import numpy as np
from msgspec.structs import replace

from protocol.errors import PeerFault
from protocol.limits import MAX_DOCUMENTS
from protocol.messaging import messages as m
from protocol.messaging.memory import Store, decode, encode
from protocol.messaging.record import disclosed_digest
from protocol.messaging.wire import Packet, Received
from protocol.roles import COURT, REQUESTER
from protocol.sealing import DIGEST_BYTES

_DOMAIN = b"minimal-disclosure statement 1\0"
_SAVED, _HASHES, _LABELS = "notary 1 ", "hashes", "labels"


def to_sign(matter: str, step: int, role: str, statement: m.Statement) -> bytes:
    """What a client signs, so that its statement fits only that step of that matter's record."""
    return _DOMAIN + msgspec.json.encode([matter, step, role, statement], order="sorted")


def sealed_digest(rows: m.Rows, hash_of: Callable[[int], bytes]) -> str:
    """A statement's `sealed`, from the SHA-256 of each row's sealed document."""
    return disclosed_digest((row, hash_of(row)) for row in rows)


class Notary:
    """Watches one client's exchanges, and signs a statement only if the client has made it.

    A reader signs its latest answer. A producer signs any labels that it has ever given, since the
    whole of its answer would tell of withheld documents.
    """

    def __init__(
        self, matter: str, role: str, sign: Callable[[bytes], bytes], store: Store | None
    ) -> None:
        self._matter, self._role, self._sign, self._store = matter, role, sign, store
        self._is_reader = role in (REQUESTER, COURT)
        self._latest: m.Statement | None = None
        # Only the pages that are written to take memory.
        self._hashes = np.zeros((MAX_DOCUMENTS, DIGEST_BYTES), np.uint8)
        self._given = np.zeros((MAX_DOCUMENTS, 2), bool)
        """Whether the producer has called each row not responsive, and whether responsive."""
        self._tables: dict[str, np.ndarray] = {_HASHES: self._hashes, _LABELS: self._given}
        self._saved = 0
        if store is not None:
            for name in store.names(_SAVED):
                saved = store.get(_SAVED + name) or b""
                table, rows, values = decode(saved, tuple[str, m.Rows, np.ndarray])
                self._tables[table][rows] = values
                self._saved += 1

    def hash_of(self, row: int) -> bytes:
        """That of the sealed document which this client deposited or was sent as this row."""
        return self._hashes[row].tobytes()

    def note(self, received: Received[m.FromTrent], answer: Packet) -> None:
        """Take in a message and its answer. Raises PeerFault if a row gets a second document."""
        match received.message, answer.message:
            case m.AskDeposit(start), m.Deposit(digests):
                sent = _table_of(digests)[: MAX_DOCUMENTS - start]
                self._save(_HASHES, [*range(start, start + len(sent))], sent)
            case m.Sealed(rows, digests), _:
                known, sent = self._hashes[rows], _table_of(digests)
                if (known.any(1) & (known != sent).any(1)).any():
                    raise PeerFault(received.sender, "it sent a second document for one row")
                self._save(_HASHES, rows, sent)
            case m.AskLabels(rows), m.Labels():
                self._note_labels(
                    rows, (np.asarray(answer.secrets.get("labels")).ravel() == 1).tolist()
                )
            case m.AskPositives(rows), m.Positives(positives, blank):
                labels = dict.fromkeys(blank) | dict.fromkeys(positives, True)
                self._note_labels(rows, [labels.get(row, False) for row in rows])
            case object(rows=rows), m.Review(responsive) if self._is_reader:
                self._latest = m.Statement(rows, responsive)
            case object(rows=rows), m.Review(responsive):
                self._note_labels(rows, responsive)
            case m.AskTags(rows), m.Tagged(requests):
                self._latest = m.Statement(rows, [], requests=requests)
            case m.AskRulings(rows), m.Rulings(responsive, upheld, redacted):
                self._latest = m.Statement(rows, [*responsive], "", upheld, redacted)
            case m.AskPapers(), m.Papers(digests=digests) if self._latest:
                entries = self._latest.entries + digests.hex(" ", DIGEST_BYTES).split()
                self._latest = replace(self._latest, entries=entries)

    def sign(self, asked: m.AskSignature, sender: str) -> Packet:
        """The answer. Raises PeerFault if this client has not said that, of those documents."""
        step, statement = asked.step, asked.statement
        said, self._latest = self._latest, None
        rows = statement.rows
        if max(rows, default=0) < MAX_DOCUMENTS:
            said = said if self._is_reader or statement.requests else self._as_given(statement)
            if said and statement == replace(said, sealed=sealed_digest(rows, self.hash_of)):
                signature = self._sign(to_sign(self._matter, step, self._role, statement))
                return Packet(m.Signature(signature))
        raise PeerFault(sender, f"it asked the {self._role} to sign something other than it said")

    def _as_given(self, asked: m.Statement) -> m.Statement | None:
        """A blank stands only where the producer has given no label since."""
        given = self._given[asked.rows].tolist()
        holds = len(given) == len(asked.responsive) and all(
            not any(both) if label is None else both[label]
            for both, label in zip(given, asked.responsive, strict=True)
        )
        return m.Statement(asked.rows, asked.responsive) if holds else None

    def _note_labels(self, rows: m.Rows, labels: list[bool | None]) -> None:
        if len(labels) == len(rows):  # the parties refuse any other answer
            new = np.array([(label is False, label is True) for label in labels], bool)
            self._save(_LABELS, rows, self._given[rows] | new.reshape(-1, 2))

    def _save(self, table: str, rows: m.Rows, values: np.ndarray) -> None:
        if np.array_equal(self._tables[table][rows], values):  # a restart repeats exchanges
            return
        self._tables[table][rows] = values
        if self._store is not None:
            self._store.put(f"{_SAVED}{self._saved:09}", encode((table, rows, values)))
            self._saved += 1


def _table_of(digests: bytes) -> np.ndarray:
    whole = len(digests) // DIGEST_BYTES
    return np.frombuffer(digests, np.uint8, whole * DIGEST_BYTES).reshape(whole, DIGEST_BYTES)
