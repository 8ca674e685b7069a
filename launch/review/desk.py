"""Batches of documents that wait for a person, kept in the role's SQLite file."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from launch.matter.state import State
from launch.review.finding import Index
from protocol.documents.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput
from protocol.sealing import About, Document, encoded

Task = Literal["label", "screen", "review", "dispute", "examine", "privilege"]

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
_SINCE_FORMAT_2 = {"claim": "BLOB", "marked": "INTEGER DEFAULT 0", "author": "TEXT DEFAULT ''"}
_ANSWER = "responsive, upheld, note, claim"


@dataclass(frozen=True)
class Answer:
    responsive: bool | None = None
    upheld: bool | None = None
    """In a screening: whether she claims privilege."""
    note: str = ""
    claim: PrivilegeClaim | None = None


class Change(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is unset stays as it is, and None takes a decision back."""

    responsive: bool | msgspec.UnsetType | None = msgspec.UNSET
    upheld: bool | msgspec.UnsetType | None = msgspec.UNSET
    note: str | msgspec.UnsetType = msgspec.UNSET
    claim: PrivilegeClaim | msgspec.UnsetType = msgspec.UNSET


class Former(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A decision that another has replaced, and the tab of the browser that made it."""

    responsive: bool | None
    upheld: bool | None
    author: str


@dataclass(frozen=True)
class Batch:
    """Its documents are numbered from 1, because their ids may repeat."""

    key: str
    task: Task
    request: str
    columns: tuple[str, ...]
    may_abstain: bool
    total: int
    submitted: bool = False

    @property
    def undecided(self) -> str:
        """As a condition in SQL."""
        needs = {"screen": ["upheld"], "privilege": ["responsive", "upheld"]}
        return f"({' OR '.join(f'{one} IS NULL' for one in needs.get(self.task, ['responsive']))})"


class Pending(NamedTuple):
    task: Task
    decided: int
    total: int


class Desk:
    """It holds nothing in memory, so several processes can work at one file."""

    def __init__(self, state: State) -> None:
        self._state = state
        with state.transaction():
            for table in _TABLES:
                state.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            present = [row[1] for row in state.execute("PRAGMA table_info(review_answers)")]
            for name in (name for name in _SINCE_FORMAT_2 if name not in present):
                state.execute(f"ALTER TABLE review_answers ADD {name} {_SINCE_FORMAT_2[name]}")
            self.index = Index(state)

    def ask(
        self,
        task: Task,
        documents: Sequence[Document],
        *,
        request: str,
        columns: Sequence[str] = (),
        may_abstain: bool = False,
        standing: str = "",
        claims: Sequence[PrivilegeClaim | None] = (),
        waiting: Callable[[], None],
    ) -> list[Answer]:
        """Block until a person submits this batch, unless one did before a restart."""
        if not documents:
            return []
        key = _key(task, documents)
        if not self._is_submitted(key):
            batch = Batch(key, task, request, tuple(columns), may_abstain, len(documents))
            self._state.put(_STANDING, standing.encode())
            self.index.add(key, documents, columns)
            self._store(batch, documents, claims)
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

    def batches(self) -> list[Batch]:
        """In the order in which they came."""
        rows = self._state.execute(
            "SELECT key, task, request, columns, may_abstain, total, submitted "
            "FROM review_batches ORDER BY rowid"
        )
        return [
            Batch(key, task, request, tuple(json.loads(columns)), bool(may), total, bool(done))
            for key, task, request, columns, may, total, done in rows
        ]

    def batch(self, key: str) -> Batch:
        if not (found := [one for one in self.batches() if one.key == key]):
            raise BadInput("there is no such batch")
        return found[0]

    def open_batch(self) -> Batch | None:
        last = (self._state.get(_LAST_ASKED) or b"").decode()
        return next((one for one in self.batches() if one.key == last and not one.submitted), None)

    def require_open(self, key: str) -> Batch:
        """A stale page or file must never decide the documents of another batch."""
        batch = self.open_batch()
        if batch is None or batch.key != key:
            raise BadInput("this batch is no longer open, and cannot be changed")
        return batch

    def decided(self, batch: Batch) -> int:
        sql = f"SELECT count(*) FROM review_answers WHERE batch = ? AND NOT {batch.undecided}"
        return int(self._state.execute(sql, [batch.key])[0][0])

    def next_undecided(self, batch: Batch, after: int = 0) -> int | None:
        """It wraps around at the end."""
        sql = (
            "SELECT number FROM review_answers "
            f"WHERE batch = ? AND number > ? AND {batch.undecided} ORDER BY number LIMIT 1"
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

    def keeps(self, key: str, number: int) -> bool:
        sql = "SELECT 1 FROM review_documents WHERE batch = ? AND number = ?"
        return number.bit_length() < 64 and bool(self._state.execute(sql, [key, number]))

    def answer(self, key: str, number: int) -> Answer:
        return _answer(*self._row(f"{_ANSWER} FROM review_answers", key, number))

    def answers(self, key: str) -> list[Answer]:
        sql = f"SELECT {_ANSWER} FROM review_answers WHERE batch = ? ORDER BY number"
        return [_answer(*row) for row in self._state.execute(sql, [key])]

    def save(self, key: str, changes: Mapping[int, Change], author: str = "") -> None:
        """All of the changes or none, by document number."""
        with self._state.transaction():
            batch = self.require_open(key)
            for number, change in changes.items():
                _check(batch, number, change)
                given = msgspec.structs.asdict(change).items()
                cells = {name: value for name, value in given if value is not msgspec.UNSET}
                if "claim" in cells:
                    cells["claim"] = msgspec.msgpack.encode(change.claim)
                if is_decision := bool(cells.keys() & {"responsive", "upheld"}):
                    cells["author"] = author
                self._update(key, number, cells)
                if batch.task == "screen" and is_decision and change.upheld is not None:
                    self._check_screening(key, number)

    def decide(self, key: str, number: int, change: Change, author: str) -> Former:
        with self._state.transaction():
            responsive, upheld, by = self._row(
                "responsive, upheld, author FROM review_answers", key, number
            )
            self.save(key, {number: change}, author)
        return Former(_MEANINGS[responsive], _MEANINGS[upheld], by)

    def undo(self, key: str, number: int, former: Former, author: str) -> None:
        with self._state.transaction():
            self.require_open(key)
            if self._row("author FROM review_answers", key, number) != (author,):
                raise BadInput(f"document {number:,} has since been decided elsewhere")
            self._update(key, number, msgspec.structs.asdict(former))

    def submit(self, key: str) -> None:
        with self._state.transaction():
            batch = self.require_open(key)
            if not batch.may_abstain and (first := self.next_undecided(batch)):
                left = batch.total - self.decided(batch)
                raise BadInput(
                    f"the batch cannot be submitted with {left:,} of {batch.total:,} undecided; "
                    f"the first is number {first}"
                )
            for number in range(1, batch.total + 1) if batch.task == "screen" else ():
                self._check_screening(key, number)
            self._state.execute("UPDATE review_batches SET submitted = 1 WHERE key = ?", [key])
            if batch.task == "privilege":  # the court keeps its rulings, and nothing privileged
                for number, answer in enumerate(self.answers(key), 1):
                    said = answer.claim and PrivilegeClaim(
                        answer.claim.basis, answer.claim.description
                    )
                    self._update(key, number, {"claim": said and msgspec.msgpack.encode(said)})
                    if answer.upheld and self.keeps(key, number):  # a twin may have taken it
                        self.discard(self.document(key, number).content)
                self._discard("batch = ?", [key])

    def discard(self, content: bytes | None = None) -> None:
        """Every copy of one document, or else all. Decisions and notes stay."""
        with self._state.transaction():
            if content is None:
                return self._discard("TRUE", [])
            where = "length(content) = ? AND content = ?"
            sql = f"SELECT batch, number FROM review_documents WHERE {where}"
            for place in self._state.execute(sql, [len(content), content]):
                self._discard("batch = ? AND number = ?", place)

    def _discard(self, where: str, parameters: Sequence[object]) -> None:
        for table in ("review_documents", "review_abouts"):
            self._state.execute(f"DELETE FROM {table} WHERE {where}", parameters)
        self.index.blank(where, parameters)

    def _check_screening(self, key: str, number: int) -> None:
        """Nothing that she has begun to claim is released by a slip."""
        answer = self.answer(key, number)
        claim, which = answer.claim or PrivilegeClaim(), f"document {number:,}"
        if not answer.upheld:
            if self._row("marked FROM review_answers", key, number)[0]:
                raise BadInput(f"{which} was marked at the deposit, so it must go to the court")
            if claim != PrivilegeClaim():
                raise BadInput(f"{which} has the start of a claim; make the claim, or clear it")
        elif not (claim.basis.strip() and claim.description.strip()):
            raise BadInput(f"the claim over {which} needs a basis and a description")
        elif claim.is_partial:
            try:
                substitute(self.document(key, number), claim)
            except BadInput as error:
                raise BadInput(f"{which}: {error}") from None

    def _update(self, key: str, number: int, cells: Mapping[str, object]) -> None:
        for name, value in cells.items():
            sql = f"UPDATE review_answers SET {name} = ? WHERE batch = ? AND number = ?"
            self._state.execute(sql, [value, key, number])

    def _store(
        self, batch: Batch, documents: Sequence[Document], claims: Sequence[PrivilegeClaim | None]
    ) -> None:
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
                for number, claim in ((n, one) for n, one in enumerate(claims, 1) if one):
                    self._update(key, number, {"claim": msgspec.msgpack.encode(claim)})
                    if batch.task == "screen":
                        self._update(key, number, {"upheld": True, "marked": True})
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
            raise BadInput(f"the batch has no document number {number}")
        return rows[0]


def _key(task: Task, documents: Sequence[Document]) -> str:
    digest = hashlib.sha256(msgspec.msgpack.encode(task))
    for document in documents:
        digest.update(encoded(document))
    return digest.hexdigest()


_MEANINGS = {None: None, 0: False, 1: True}


def _answer(responsive: int | None, upheld: int | None, note: str, claim: bytes | None) -> Answer:
    said = msgspec.msgpack.decode(claim, type=PrivilegeClaim) if claim else None
    return Answer(_MEANINGS[responsive], _MEANINGS[upheld], note, said)


def _check(batch: Batch, number: int, change: Change) -> None:
    if not 1 <= number <= batch.total:
        raise BadInput(f"the open batch has no document number {number}")
    if isinstance(change.upheld, bool) and batch.task not in ("privilege", "screen"):
        raise BadInput("this batch has no claims of privilege to rule on")
    if batch.task == "screen" and isinstance(change.responsive, bool):
        raise BadInput("a screening is for privilege alone, and takes no label")
    if batch.task != "screen" and change.claim is not msgspec.UNSET:
        raise BadInput("only the producer claims privilege, when she screens a batch")
    if isinstance(change.note, str) and len(change.note) > MAX_NOTE_CHARACTERS:
        raise BadInput(f"a note takes at most {MAX_NOTE_CHARACTERS:,} characters")
