"""Batches of documents that wait for a person, kept in the role's SQLite file."""

import hashlib
import json
import struct
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from launch.matter.state import State
from protocol.documents.extraction import Extracted, extract
from protocol.documents.version2 import ocr
from protocol.errors import BadInput
from protocol.sealing import About, Document, encoded

Task = Literal["label", "review", "dispute", "examine", "privilege"]

MAX_NOTE_CHARACTERS = 10_000

_POLL_SECONDS = 0.2
_LAST_ASKED = "review: last batch asked"
_STANDING = "review: standing"
# Answers are apart from documents, since SQLite rewrites a whole row to change one cell.
_TABLES = (
    """review_batches (key TEXT PRIMARY KEY, task TEXT, request TEXT, columns TEXT,
        may_abstain INTEGER, total INTEGER, submitted INTEGER DEFAULT 0)""",
    """review_documents (batch TEXT, number INTEGER, id TEXT, kind TEXT, content BLOB,
        PRIMARY KEY (batch, number))""",
    """review_abouts (batch TEXT, number INTEGER, about BLOB, PRIMARY KEY (batch, number))""",
    """review_answers (batch TEXT, number INTEGER, responsive INTEGER, upheld INTEGER,
        note TEXT DEFAULT '', PRIMARY KEY (batch, number)) WITHOUT ROWID""",
)


@dataclass(frozen=True)
class Answer:
    responsive: bool | None = None
    upheld: bool | None = None
    note: str = ""


class Change(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is unset stays as it is, and None takes a decision back."""

    responsive: bool | msgspec.UnsetType | None = msgspec.UNSET
    upheld: bool | msgspec.UnsetType | None = msgspec.UNSET
    note: str | msgspec.UnsetType = msgspec.UNSET


@dataclass(frozen=True)
class Batch:
    """Its documents are numbered from 1, because their ids may repeat."""

    key: str
    task: Task
    request: str
    columns: tuple[str, ...]
    may_abstain: bool
    total: int


class Pending(NamedTuple):
    task: Task
    decided: int
    total: int


class Desk:
    """It holds nothing in memory, so several processes can work at one file."""

    def __init__(self, state: State) -> None:
        self._state = state
        for table in _TABLES:
            state.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def ask(
        self,
        task: Task,
        documents: Sequence[Document],
        *,
        request: str,
        columns: Sequence[str] = (),
        may_abstain: bool = False,
        standing: str = "",
        waiting: Callable[[], None],
    ) -> list[Answer]:
        """Block until a person submits this batch, unless one did before a restart."""
        if not documents:
            return []
        key = _key(task, documents)
        if not self._is_submitted(key):
            batch = Batch(key, task, request, tuple(columns), may_abstain, len(documents))
            self._state.put(_STANDING, standing.encode())
            self._store(batch, documents)
        while not self._is_submitted(key):
            waiting()
            time.sleep(_POLL_SECONDS)
        return self.answers(key)

    @property
    def standing(self) -> str:
        """Where the matter stood when the open batch came."""
        return (self._state.get(_STANDING) or b"").decode()

    def pending(self) -> Pending | None:
        batch = self.open_batch()
        return Pending(batch.task, self.decided(batch), batch.total) if batch else None

    def open_batch(self) -> Batch | None:
        rows = self._state.execute(
            "SELECT key, task, request, columns, may_abstain, total FROM review_batches "
            "WHERE key = ? AND NOT submitted",
            [(self._state.get(_LAST_ASKED) or b"").decode()],
        )
        if not rows:
            return None
        key, task, request, columns, may_abstain, total = rows[0]
        return Batch(key, task, request, tuple(json.loads(columns)), bool(may_abstain), total)

    def require_open(self, key: str) -> Batch:
        """A stale page or file must never decide the documents of another batch."""
        batch = self.open_batch()
        if batch is None or batch.key != key:
            raise BadInput("this batch is no longer open, and cannot be changed")
        return batch

    def decided(self, batch: Batch) -> int:
        sql = f"SELECT count(*) FROM review_answers WHERE batch = ? AND NOT {_undecided(batch)}"
        return int(self._state.execute(sql, [batch.key])[0][0])

    def next_undecided(self, batch: Batch, after: int = 0) -> int | None:
        """It wraps around at the end."""
        sql = (
            "SELECT number FROM review_answers "
            f"WHERE batch = ? AND number > ? AND {_undecided(batch)} ORDER BY number LIMIT 1"
        )
        for start in (after, 0):
            if rows := self._state.execute(sql, [batch.key, start]):
                return int(rows[0][0])
        return None

    def ids(self, key: str) -> list[str]:
        sql = "SELECT id FROM review_documents WHERE batch = ? ORDER BY number"
        return [row[0] for row in self._state.execute(sql, [key])]

    def document(self, key: str, number: int) -> Document:
        both = "review_documents LEFT JOIN review_abouts USING (batch, number)"
        id_, content, kind, about = self._row(f"id, content, kind, about FROM {both}", key, number)
        return Document(id_, content, kind, about and msgspec.msgpack.decode(about, type=About))

    def answer(self, key: str, number: int) -> Answer:
        return _answer(*self._row("responsive, upheld, note FROM review_answers", key, number))

    def answers(self, key: str) -> list[Answer]:
        sql = "SELECT responsive, upheld, note FROM review_answers WHERE batch = ? ORDER BY number"
        return [_answer(*row) for row in self._state.execute(sql, [key])]

    def save(self, key: str, changes: Mapping[int, Change]) -> None:
        """All of the changes or none, by document number."""
        with self._state.transaction():
            batch = self.require_open(key)
            for number, change in changes.items():
                _check(batch, number, change)
                for name, value in msgspec.to_builtins(change).items():
                    self._state.execute(
                        f"UPDATE review_answers SET {name} = ? WHERE batch = ? AND number = ?",
                        [value, key, number],
                    )

    def submit(self, key: str) -> None:
        with self._state.transaction():
            batch = self.require_open(key)
            if not batch.may_abstain and (first := self.next_undecided(batch)):
                left = batch.total - self.decided(batch)
                raise BadInput(
                    f"the batch cannot be submitted with {left:,} of {batch.total:,} undecided; "
                    f"the first is number {first}"
                )
            self._state.execute("UPDATE review_batches SET submitted = 1 WHERE key = ?", [key])
            # Only the answers are asked for again.
            for table in ("review_documents", "review_abouts"):
                self._state.execute(f"DELETE FROM {table} WHERE batch = ?", [key])

    def _store(self, batch: Batch, documents: Sequence[Document]) -> None:
        execute, key = self._state.execute, batch.key
        with self._state.transaction():
            if not execute("SELECT 1 FROM review_batches WHERE key = ?", [key]):
                execute(
                    "INSERT INTO review_batches (key, task, total) VALUES (?, ?, ?)",
                    [key, batch.task, batch.total],
                )
                for number, one in enumerate(documents, 1):
                    execute(
                        "INSERT INTO review_documents VALUES (?, ?, ?, ?, ?)",
                        [key, number, one.id, one.kind, one.content],
                    )
                    if one.about:
                        about = msgspec.msgpack.encode(one.about)
                        execute("INSERT INTO review_abouts VALUES (?, ?, ?)", [key, number, about])
                    execute(
                        "INSERT INTO review_answers (batch, number) VALUES (?, ?)", [key, number]
                    )
            execute(
                "UPDATE review_batches SET request = ?, columns = ?, may_abstain = ? WHERE key = ?",
                [batch.request, json.dumps(batch.columns), batch.may_abstain, key],
            )
            self._state.put(_LAST_ASKED, key.encode())

    def _is_submitted(self, key: str) -> bool:
        sql = "SELECT 1 FROM review_batches WHERE key = ? AND submitted"
        return bool(self._state.execute(sql, [key]))

    def _row(self, what: str, key: str, number: int) -> tuple:
        sql = f"SELECT {what} WHERE batch = ? AND number = ?"
        # SQLite's integers end at 63 bits.
        if number.bit_length() > 63 or not (rows := self._state.execute(sql, [key, number])):
            raise BadInput(f"the open batch has no document number {number}")
        return rows[0]


def _key(task: Task, documents: Sequence[Document]) -> str:
    digest = hashlib.sha256(msgspec.msgpack.encode(task))
    for document in documents:
        digest.update(encoded(document))
    return digest.hexdigest()


def _undecided(batch: Batch) -> str:
    """As a condition in SQL."""
    ruling = " OR upheld IS NULL" if batch.task == "privilege" else ""
    return f"(responsive IS NULL{ruling})"


def _answer(responsive: int | None, upheld: int | None, note: str) -> Answer:
    meanings = {None: None, 0: False, 1: True}
    return Answer(meanings[responsive], meanings[upheld], note)


def _check(batch: Batch, number: int, change: Change) -> None:
    if not 1 <= number <= batch.total:
        raise BadInput(f"the open batch has no document number {number}")
    if isinstance(change.upheld, bool) and batch.task != "privilege":
        raise BadInput("this batch has no claims of privilege to rule on")
    if isinstance(change.note, str) and len(change.note) > MAX_NOTE_CHARACTERS:
        raise BadInput(f"a note takes at most {MAX_NOTE_CHARACTERS:,} characters")


def displayed(document: Document, columns: Sequence[str]) -> Extracted:
    """As a reviewer reads it. A row's values stand where headers do. It never raises."""
    if document.kind != "row":
        # With Tesseract here, a reviewer need not take the producer's word for what a scan says.
        return extract(msgspec.structs.replace(document, about=None) if ocr.version() else document)
    count, rest = divmod(len(document.content), 8)
    if rest or not count or (columns and count != len(columns)):
        problem = f"its {len(document.content):,} bytes are not a row of this table"
        return Extracted("", "", notices=[("unreadable", problem)])
    names = columns or [f"column {position + 1}" for position in range(count)]
    values = (repr(one).removesuffix(".0") for one in struct.unpack(f"<{count}d", document.content))
    cells = dict(zip(names, values, strict=True))
    return Extracted(", ".join(f"{name} = {value}" for name, value in cells.items()), "", cells)
