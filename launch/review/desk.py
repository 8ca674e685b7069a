"""Batches of documents that wait for a person, kept in the role's SQLite file."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from launch.matter.state import State
from launch.review.decisions import (
    Answer,
    Change,
    Earlier,
    Task,
    alike,
    begun,
    digest_of,
    needs,
)
from launch.review.decisions import standing as standing_answer
from launch.review.finding import Index
from launch.review.merging import Conflict, from_page, from_sheet
from protocol.documents.readings import Lazy
from protocol.documents.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput
from protocol.sealing import About, Document, decoded, encoded, identity

__all__ = ["Answer", "Batch", "Change", "Desk", "Former", "Task"]

MAX_NOTE_CHARACTERS = 10_000

_POLL_SECONDS = 0.2
_LAST_ASKED = "review: last batch asked"
_STANDING = "review: standing"
# Answers are apart from documents, since SQLite rewrites a whole row to change one cell.
_TABLES = (
    """review_batches (key TEXT PRIMARY KEY, task TEXT, request TEXT, columns TEXT,
        may_abstain INTEGER, total INTEGER, submitted INTEGER DEFAULT 0)""",
    """review_sealed (batch TEXT, number INTEGER, id TEXT, sha256 BLOB, document BLOB,
        PRIMARY KEY (batch, number))""",
    """review_answers (batch TEXT, number INTEGER, responsive INTEGER, upheld INTEGER,
        note TEXT DEFAULT '', PRIMARY KEY (batch, number)) WITHOUT ROWID""",
    """review_remembered (task TEXT, identity BLOB, responsive INTEGER, upheld INTEGER, note TEXT,
        claim BLOB, PRIMARY KEY (task, identity))""",
)
_ADDED_COLUMNS = {
    **{"claim": "BLOB", "marked": "INTEGER DEFAULT 0", "author": "TEXT DEFAULT ''"},
    **{"identity": "BLOB", "digest": "BLOB"},
}
_ANSWER = "responsive, upheld, note, claim"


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
        return f"({' OR '.join(f'{one} IS NULL' for one in needs(self.task))})"


class Pending(NamedTuple):
    task: Task
    decided: int
    total: int


class _Question(NamedTuple):
    identity: bytes
    claim: PrivilegeClaim | None
    digest: bytes


class Desk:
    """It holds nothing in memory, so several processes can work at one file."""

    identity = staticmethod(identity)

    def __init__(self, state: State) -> None:
        self._state = state
        with state.transaction():
            for table in _TABLES:
                state.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            present = [row[1] for row in state.execute("PRAGMA table_info(review_answers)")]
            for name in (name for name in _ADDED_COLUMNS if name not in present):
                state.execute(f"ALTER TABLE review_answers ADD {name} {_ADDED_COLUMNS[name]}")
            state.execute("CREATE INDEX IF NOT EXISTS review_known ON review_answers (identity)")
            self.index = Index(state)
            self._take_over_stored()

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
        """An answer for each document. It blocks until a person submits those that are new.

        A document is not shown again if a submitted answer to the same question still holds.
        What was said of it in a batch that was left half done is filled in.
        """
        may_abstain = may_abstain and task != "screen"  # nothing undecided is released
        asked = [
            _Question(identity(one.id, one.content), claim, digest_of(task, one.content, claim))
            for one, claim in zip(documents, claims or [None] * len(documents), strict=True)
        ]
        self._identify_discarded(task, documents, asked)
        known = {one: self._settled(task, one, may_abstain) for one in asked}
        if rest := {one: at for at, one in enumerate(asked) if known[one] is None}:
            places = list(rest.values())
            shown = Lazy(len(places), lambda at: documents[places[at]])
            key = self._key(task, shown, list(rest))
            self._state.put(_STANDING, standing.encode())
            self.index.add(key, shown, columns)
            batch = Batch(key, task, request, tuple(columns), may_abstain, len(rest))
            self._store(batch, shown, list(rest))
            while not self._is_submitted(key):
                waiting()
                time.sleep(_POLL_SECONDS)
            known.update(zip(rest, self.answers(key), strict=True))
        return [known[one] or Answer() for one in asked]

    def seen(self, *tasks: Task) -> list[tuple[str, bytes]]:
        """The id and identity of each document that was ever asked about under these tasks.

        The id is "" once the document is discarded. One that state 1 or 2 discarded is missing,
        until its batch is asked again.
        """
        rows = self._state.execute(
            "SELECT max(coalesce(id, '')), identity FROM review_answers "
            "JOIN review_batches ON key = batch LEFT JOIN review_sealed USING (batch, number) "
            f"WHERE identity IS NOT NULL AND task IN ({', '.join('?' * len(tasks))}) "
            "GROUP BY identity ORDER BY min(review_batches.rowid), min(number)",
            tasks,
        )
        return [(id_, known) for id_, known in rows]

    def called_responsive(self) -> set[bytes]:
        """The identities whose last submitted label, from the producer, is responsive."""
        rows = self._state.execute(
            "SELECT identity, responsive FROM review_answers JOIN review_batches ON key = batch "
            "WHERE task = 'label' AND submitted ORDER BY review_batches.rowid"
        )
        return {known for known, is_responsive in dict(rows).items() if is_responsive}

    def claims(self, only_own: bool = False) -> dict[bytes, PrivilegeClaim]:
        """By identity: the producer's last word in any screening, if that is a claim.

        `only_own` leaves out those that came to her already claimed. If the matter was ended, the
        passages are gone, and each claim covers its whole document.
        """
        rows = self._state.execute(
            "SELECT identity, upheld, claim, marked FROM review_answers "
            "JOIN review_batches ON key = batch WHERE task = 'screen' AND upheld IS NOT NULL "
            "ORDER BY review_batches.rowid"
        )
        sql = "SELECT identity, upheld, claim, 0 FROM review_remembered WHERE task = 'screen'"
        rows += self._state.execute(sql)
        own = {known for known, upheld, _, is_marked in rows if upheld and not is_marked}
        last = {known: _answer(None, upheld, "", claim) for known, upheld, claim, _ in rows}
        return {
            known: said.claim or PrivilegeClaim()
            for known, said in last.items()
            if known and said.upheld and (known in own or not only_own)
        }

    def unidentified(self, task: Task) -> dict[str, int]:
        """By key, the size of each batch of which a state of format 1 kept no document."""
        sql = "SELECT key, total FROM review_batches WHERE task = ? AND NOT EXISTS "
        sql += "(SELECT 1 FROM review_answers WHERE batch = key AND identity IS NOT NULL)"
        return dict(self._state.execute(sql, [task]))

    def remember(self, task: Task, identity: bytes, answer: Answer) -> None:
        """A decision that was made elsewhere. It overrides those made here, for any claim."""
        claim = _for_the_log(answer.claim) if task == "privilege" else answer.claim
        self._state.execute(
            "INSERT OR REPLACE INTO review_remembered VALUES (?, ?, ?, ?, ?, ?)",
            [
                alike(task)[0],
                identity,
                answer.responsive,
                answer.upheld,
                answer.note,
                _packed(claim),
            ],
        )

    def close_open_batch(self) -> None:
        """It can no longer be changed or submitted. What was said in it is filled in later."""
        with self._state.transaction():
            if batch := self.open_batch():
                self._state.forget(_LAST_ASKED)
                if batch.task == "privilege":
                    self._keep_rulings_only(batch.key)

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
            "SELECT key, task, request, columns, may_abstain AND task != 'screen', total, "
            "submitted FROM review_batches ORDER BY rowid"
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
        sql = "SELECT id FROM review_sealed WHERE batch = ? ORDER BY number"
        return [row[0] for row in self._state.execute(sql, [key])]

    def document(self, key: str, number: int) -> Document:
        return decoded(self._row("document FROM review_sealed", key, number)[0])

    def keeps(self, key: str, number: int) -> bool:
        sql = "SELECT 1 FROM review_sealed WHERE batch = ? AND number = ?"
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
                given = ((name, getattr(change, name)) for name in _ANSWER.split(", "))
                cells = {name: value for name, value in given if value is not msgspec.UNSET}
                if "claim" in cells:
                    cells["claim"] = msgspec.msgpack.encode(change.claim)
                if cells.keys() & {"responsive", "upheld"}:
                    is_reopened = change.upheld is None and "claim" in cells
                    cells["author"] = "" if is_reopened else author  # or an undo would narrow it
                self._update(key, number, cells)
                if batch.task == "screen" and isinstance(change.upheld, bool):
                    self._check_screening(key, number)

    def decide(self, key: str, number: int, change: Change, author: str) -> tuple[Former, str]:
        """A change from a page. Gives the decision before it, and what to tell the person."""
        with self._state.transaction():
            responsive, upheld, by = self._row(
                "responsive, upheld, author FROM review_answers", key, number
            )
            change, told = from_page(self.require_open(key).task, self.answer(key, number), change)
            self.save(key, {number: change}, author)
        return Former(_MEANINGS[responsive], _MEANINGS[upheld], by), told

    def import_(
        self, key: str, changes: Mapping[int, Change], winner: Literal["sheet", "saved"] | None
    ) -> list[Conflict]:
        """The changes from a sheet. With conflicts and no `winner`, nothing is saved."""
        with self._state.transaction():
            task, merged, conflicts = self.require_open(key).task, {}, []
            for number, change in changes.items():
                merged[number], its = from_sheet(
                    task, number, self.answer(key, number), change, replacing=winner == "sheet"
                )
                conflicts += its
            if winner or not conflicts:
                self.save(key, merged)
        return conflicts

    def undo(self, key: str, number: int, former: Former, author: str) -> None:
        with self._state.transaction():
            self.require_open(key)
            if self._row("author FROM review_answers", key, number) != (author,):
                raise BadInput(f"document {number:,} has since been decided elsewhere")
            self._update(key, number, msgspec.structs.asdict(former))

    def submit(self, key: str, releasing: int = 0) -> None:
        """`releasing` is how many undecided documents of a screening the person has agreed to."""
        with self._state.transaction():
            batch = self.require_open(key)
            if releasing:
                self._release_the_rest(batch, releasing)
            if not batch.may_abstain and (first := self.next_undecided(batch)):
                left = batch.total - self.decided(batch)
                raise BadInput(
                    f"the batch cannot be submitted with {left:,} of {batch.total:,} undecided; "
                    f"the first is number {first}"
                )
            for number in range(1, batch.total + 1) if batch.task == "screen" else ():
                self._check_screening(key, number)
            self._state.execute("UPDATE review_batches SET submitted = 1 WHERE key = ?", [key])
            if batch.task == "privilege":
                for number, answer in enumerate(self.answers(key), 1):
                    if answer.upheld and self.keeps(key, number):  # a twin may have taken it
                        self.discard(self.document(key, number).content)
                self._keep_rulings_only(key)

    def discard(self, content: bytes | None = None) -> None:
        """Every copy of one document, or else all. Decisions and notes stay."""
        with self._state.transaction():
            if content is None:
                self._state.execute("UPDATE review_remembered SET claim = NULL")
                return self._discard("TRUE", [])
            sql = "SELECT batch, number FROM review_sealed WHERE sha256 = ?"
            for place in self._state.execute(sql, [hashlib.sha256(content).digest()]):
                self._discard("batch = ? AND number = ?", place)

    def _discard(self, where: str, parameters: Sequence[object]) -> None:
        self._state.execute(f"DELETE FROM review_sealed WHERE {where}", parameters)
        self.index.blank(where, parameters)

    def _keep_rulings_only(self, key: str) -> None:
        """The court keeps nothing privileged."""
        for number, answer in enumerate(self.answers(key), 1):
            self._update(key, number, {"claim": _packed(_for_the_log(answer.claim))})
        self._discard("batch = ?", [key])

    def _release_the_rest(self, batch: Batch, count: int) -> None:
        if batch.task != "screen":
            raise BadInput("only a screening releases documents")
        if (left := batch.total - self.decided(batch)) != count:
            raise BadInput(f"{left:,} are undecided now, and not {count:,}; look again")
        sql = "UPDATE review_answers SET upheld = 0, author = '' WHERE batch = ? AND upheld IS NULL"
        self._state.execute(sql, [batch.key])

    def _check_screening(self, key: str, number: int) -> None:
        """Nothing that the producer has begun to claim is released by a slip."""
        answer = self.answer(key, number)
        claim, which = answer.claim or PrivilegeClaim(), f"document {number:,}"
        if not answer.upheld:
            if self._row("marked FROM review_answers", key, number)[0]:
                raise BadInput(
                    f"{which} is marked, or holds what is claimed, so it goes to the court"
                )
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

    def _settled(self, task: Task, asked: _Question, may_abstain: bool) -> Answer | None:
        if (said := self._remembered(task, asked.identity)) and said.decides(task):
            return said
        history = self._history(task, asked.identity)
        return standing_answer(task, history, asked.claim, asked.digest, may_abstain)

    def _remembered(self, task: Task, known: bytes) -> Answer | None:
        sql = f"SELECT {_ANSWER} FROM review_remembered WHERE task = ? AND identity = ?"
        rows = self._state.execute(sql, [alike(task)[0], known])
        return _answer(*rows[0]) if rows else None

    def _history(self, task: Task, known: bytes) -> list[Earlier]:
        rows = self._state.execute(
            f"SELECT task, submitted, digest, {_ANSWER} FROM review_answers "
            "JOIN review_batches ON key = batch WHERE identity = ? "
            "ORDER BY review_batches.rowid DESC",
            [known],
        )
        return [
            Earlier(_answer(*said), bool(submitted), digest)
            for its, submitted, digest, *said in rows
            if its in alike(task)
        ]

    def _take_over_stored(self) -> None:
        """States 1 and 2 kept a document field by field, and no identity with its answer."""
        execute = self._state.execute
        if not execute("SELECT 1 FROM sqlite_master WHERE name = 'review_documents'"):
            return
        execute("CREATE TABLE IF NOT EXISTS review_abouts (batch TEXT, number INTEGER, about BLOB)")
        both = "review_documents LEFT JOIN review_abouts USING (batch, number)"
        for key, number, task, is_marked in execute(
            "SELECT batch, number, task, marked FROM review_answers "
            "JOIN review_documents USING (batch, number) JOIN review_batches ON key = batch"
        ):
            id_, content, kind, about = self._row(
                f"id, content, kind, about FROM {both}", key, number
            )
            said = msgspec.msgpack.decode(about, type=About) if about else None
            execute("DELETE FROM review_documents WHERE batch = ? AND number = ?", [key, number])
            self._keep(key, number, Document(id_, content, kind, said))
            claim = self.answer(key, number).claim
            if task == "screen":  # their marks were of whole documents
                claim = PrivilegeClaim() if is_marked else None
            known, digest = identity(id_, content), digest_of(task, content, claim)
            self._update(key, number, {"identity": known, "digest": digest})
        execute(  # submitting a screening released whatever was undecided
            "UPDATE review_answers SET upheld = 0 WHERE upheld IS NULL AND batch IN "
            "(SELECT key FROM review_batches WHERE task = 'screen' AND submitted)"
        )
        execute("DROP TABLE review_documents")
        execute("DROP TABLE review_abouts")

    def _keep(self, key: str, number: int, one: Document) -> None:
        row = [key, number, one.id, hashlib.sha256(one.content).digest(), encoded(one)]
        self._state.execute("INSERT INTO review_sealed VALUES (?, ?, ?, ?, ?)", row)

    def _identify_discarded(
        self, task: Task, documents: Sequence[Document], asked: list[_Question]
    ) -> None:
        """Where states 1 and 2 discarded documents, the key of a batch still shows what it held."""
        sql = "SELECT key FROM review_batches WHERE task = ? AND total = ? AND EXISTS "
        sql += "(SELECT 1 FROM review_answers WHERE batch = key AND digest IS NULL)"
        if not (unknown := {key for (key,) in self._state.execute(sql, [task, len(asked)])}):
            return
        with self._state.transaction():
            for key in unknown & former_keys(task, documents):
                for number, one in enumerate(asked, 1):
                    self._state.execute(
                        "UPDATE review_answers SET identity = ?, digest = ? "
                        "WHERE batch = ? AND number = ? AND digest IS NULL",
                        [one.identity, one.digest, key, number],
                    )

    def _key(self, task: Task, documents: Sequence[Document], asked: list[_Question]) -> str:
        """That of the open batch if it asks the same, as after a restart; and else a new one."""
        if (batch := self.open_batch()) and batch.task == task:
            sql = "SELECT identity, digest FROM review_answers WHERE batch = ? ORDER BY number"
            is_same = self._state.execute(sql, [batch.key]) == [one[::2] for one in asked]
            if is_same and all(
                self.keeps(batch.key, number) and self.document(batch.key, number) == one
                for number, one in enumerate(documents, 1)
            ):
                return batch.key
        digest = hashlib.sha256(msgspec.msgpack.encode([task, len(self.batches())]))
        for document in documents:
            digest.update(encoded(document))
        return digest.hexdigest()

    def _store(self, batch: Batch, documents: Sequence[Document], asked: list[_Question]) -> None:
        execute, key = self._state.execute, batch.key
        with self._state.transaction():
            if not execute("SELECT 1 FROM review_batches WHERE key = ?", [key]):
                self.close_open_batch()
                execute(
                    "INSERT INTO review_batches (key, task, total) VALUES (?, ?, ?)",
                    [key, batch.task, batch.total],
                )
                for number, (one, question) in enumerate(zip(documents, asked, strict=True), 1):
                    self._keep(key, number, one)
                    self._begin(batch, number, question)
            execute(
                "UPDATE review_batches SET request = ?, columns = ?, may_abstain = ? WHERE key = ?",
                [batch.request, json.dumps(batch.columns), batch.may_abstain, key],
            )
            self._state.put(_LAST_ASKED, key.encode())

    def _begin(self, batch: Batch, number: int, asked: _Question) -> None:
        history = self._history(batch.task, asked.identity)
        if remembered := self._remembered(batch.task, asked.identity):
            history.append(Earlier(remembered, False, asked.digest))
        said = begun(batch.task, history, asked.claim, asked.digest)
        is_marked = batch.task == "screen" and asked.claim is not None
        self._state.execute(
            f"INSERT INTO review_answers (batch, number, identity, digest, marked, {_ANSWER}) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(batch.key, number, asked.identity, asked.digest, is_marked),
                *(said.responsive, said.upheld, said.note, _packed(said.claim)),
            ],
        )

    def _is_submitted(self, key: str) -> bool:
        sql = "SELECT 1 FROM review_batches WHERE key = ? AND submitted"
        return bool(self._state.execute(sql, [key]))

    def _row(self, what: str, key: str, number: int) -> tuple:
        sql = f"SELECT {what} WHERE batch = ? AND number = ?"
        # SQLite's integers end at 63 bits.
        if number.bit_length() > 63 or not (rows := self._state.execute(sql, [key, number])):
            raise BadInput(f"the batch has no document number {number}")
        return rows[0]


def former_keys(task: Task, documents: Sequence[Document]) -> set[str]:
    """What states 1 and 2 named this batch, in sealed format 1 and in format 2."""
    first, second = (hashlib.sha256(msgspec.msgpack.encode(task)) for _ in range(2))
    for one in documents:
        fields = one.id, one.content, one.kind
        first.update(msgspec.msgpack.encode(fields))
        second.update(msgspec.msgpack.encode((*fields, one.about) if one.about else fields))
    return {first.hexdigest(), second.hexdigest()}


def _for_the_log(claim: PrivilegeClaim | None) -> PrivilegeClaim | None:
    return claim and PrivilegeClaim(claim.basis, claim.description)


def _packed(claim: PrivilegeClaim | None) -> bytes | None:
    return msgspec.msgpack.encode(claim) if claim else None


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
        raise BadInput("only the producer claims privilege, in a screening")
    if isinstance(change.note, str) and len(change.note) > MAX_NOTE_CHARACTERS:
        raise BadInput(f"a note takes at most {MAX_NOTE_CHARACTERS:,} characters")
