"""Finding documents in a batch: a line and a text for each, kept beside the batch."""

from collections.abc import Sequence
from typing import NamedTuple

from launch.matter.state import State
from launch.review.reading import with_parts
from protocol.documents.extracted import well_formed
from protocol.documents.parts import own_text, time_sent
from protocol.documents.terms import folded
from protocol.sealing import Document

FILTERS = {
    "responsive": "responsive",
    "not responsive": "NOT responsive",
    "privileged": "upheld",
    "not privileged": "NOT upheld",
    "with a note": "note != ''",
    "with attachments": "attachments",
}
"""As conditions in SQL."""

_AT_ONCE = 200
_TABLES = (
    """review_lines (batch TEXT, number INTEGER, id TEXT, sender TEXT, date TEXT, subject TEXT,
        attachments INTEGER, PRIMARY KEY (batch, number))""",
    "review_texts (batch TEXT, number INTEGER, text TEXT, PRIMARY KEY (batch, number))",
)
_LINES = "review_answers LEFT JOIN review_lines USING (batch, number)"


class Line(NamedTuple):
    number: int
    id: str | None
    sender: str | None
    date: str | None
    subject: str | None
    attachments: int | None
    responsive: int | None
    upheld: int | None
    note: str


class Index:
    def __init__(self, state: State) -> None:
        self._state = state
        for table in _TABLES:
            state.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def add(self, key: str, documents: Sequence[Document], columns: Sequence[str]) -> None:
        """It goes on from where it was stopped."""
        execute = self._state.execute
        done = execute("SELECT count(*) FROM review_lines WHERE batch = ?", [key])[0][0]
        for start in range(done, len(documents), _AT_ONCE):
            places = range(start, min(start + _AT_ONCE, len(documents)))
            read = [_read(documents[at], columns) for at in places]
            with self._state.transaction():
                for number, (*line, text) in enumerate(read, start + 1):
                    execute("INSERT INTO review_lines VALUES (?,?,?,?,?,?,?)", [key, number, *line])
                    execute("INSERT INTO review_texts VALUES (?, ?, ?)", [key, number, text])

    def blank(self, where: str, parameters: Sequence[object]) -> None:
        self._state.execute(f"DELETE FROM review_texts WHERE {where}", parameters)
        sql = f"UPDATE review_lines SET sender = '', date = '', subject = '' WHERE {where}"
        self._state.execute(sql, parameters)

    def matches(self, key: str, query: str = "", condition: str = "TRUE") -> list[int]:
        """The numbers of those that meet the condition, and have every word or quoted phrase."""
        words = [_plain(word) for word in words_of(query)]
        found = "(instr(text, ?) OR instr(lower(note), ?))"
        texts = " LEFT JOIN review_texts USING (batch, number)" * bool(words)
        sql = f"SELECT number FROM {_LINES}{texts} WHERE batch = ? AND {condition}"
        sql += f" AND {found}" * len(words) + " ORDER BY number"
        twice = (word for word in words for _ in range(2))
        return [number for (number,) in self._state.execute(sql, [key, *twice])]

    def lines(self, key: str, numbers: Sequence[int]) -> list[Line]:
        sql = f"SELECT {', '.join(Line._fields)} FROM {_LINES} WHERE batch = ? AND number = ?"
        return [Line(*row) for one in numbers for row in self._state.execute(sql, [key, one])]


def words_of(query: str) -> list[str]:
    pieces = query[:1000].split('"')
    words = [*(word for piece in pieces[::2] for word in piece.split()), *pieces[1::2]]
    return [word for word in words if word.strip()][:50]


def _plain(text: str) -> str:
    return " ".join(folded(well_formed(text)).replace("\0", " ").split())


def _read(document: Document, columns: Sequence[str]) -> tuple[object, ...]:
    (own, *attached), found = with_parts(document, columns)
    headers = {} if document.kind == "row" else own.headers
    subject = headers.get("Subject") or " ".join((own.body or found.text)[:200].split())
    custodians = document.about.custodians if document.about else ()
    texts = [*custodians, *(f"{part.name} {own_text(part)}" for part in (own, *attached))]
    sender, date = headers.get("From", "")[:200], time_sent(headers)[:16]
    return document.id, sender, date, subject[:200], len(attached), _plain(" ".join([date, *texts]))
