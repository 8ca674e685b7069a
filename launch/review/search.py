"""Listing and searching a batch. A line and a text for each document are kept beside the batch."""

from collections.abc import Sequence
from typing import NamedTuple

from launch.review.reading import with_parts
from launch.session.state import State
from protocol.documents.parts import own_text, time_sent
from protocol.documents.terms import folded
from protocol.sealing import Document
from protocol.tables.column import well_formed

FILTERS = {
    "responsive": "responsive",
    "not responsive": "NOT responsive",
    "privileged": "upheld",
    "not privileged": "NOT upheld",
    "with a note": "note != ''",
    "with attachments": "attachments",
}
"""By the name that the page shows, a condition in SQL."""

_DOCUMENTS_A_TRANSACTION = 200
_TABLES = (
    """review_lines (batch TEXT, number INTEGER, id TEXT, sender TEXT, date TEXT, subject TEXT,
        attachments INTEGER, PRIMARY KEY (batch, number))""",
    "review_texts (batch TEXT, number INTEGER, text TEXT, PRIMARY KEY (batch, number))",
)
_LINES = "review_answers LEFT JOIN review_lines USING (batch, number)"


class ListedDocument(NamedTuple):
    """A line of the page's list. What describes the document is None if it was never indexed."""

    number: int
    id: str | None
    sender: str | None
    date: str | None
    subject: str | None
    attachments: int | None
    responsive: int | None
    upheld: int | None
    note: str
    requests: str
    """As JSON."""


class SearchIndex:
    """The lines and texts of every batch in a state file. A batch is named by its `key`."""

    def __init__(self, state: State) -> None:
        self._state = state
        for table in _TABLES:
            state.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def add(self, key: str, documents: Sequence[Document], columns: Sequence[str]) -> None:
        """Read and index a batch's documents, going on from where any earlier call was stopped."""
        execute = self._state.execute
        done = execute("SELECT count(*) FROM review_lines WHERE batch = ?", [key])[0][0]
        for start in range(done, len(documents), _DOCUMENTS_A_TRANSACTION):
            places = range(start, min(start + _DOCUMENTS_A_TRANSACTION, len(documents)))
            read = [_line_and_text(documents[at], columns) for at in places]
            with self._state.transaction():
                for number, (line, text) in enumerate(read, start + 1):
                    execute("INSERT INTO review_lines VALUES (?,?,?,?,?,?,?)", [key, number, *line])
                    execute("INSERT INTO review_texts VALUES (?, ?, ?)", [key, number, text])

    def blank(self, where: str, parameters: Sequence[object]) -> None:
        """Forget all but the id of the documents that meet a condition in SQL."""
        self._state.execute(f"DELETE FROM review_texts WHERE {where}", parameters)
        sql = f"UPDATE review_lines SET sender = '', date = '', subject = '' WHERE {where}"
        self._state.execute(sql, parameters)

    def matches(self, key: str, query: str = "", condition: str = "TRUE") -> list[int]:
        """Return the numbers of the documents that meet a `condition` in SQL, and the `query`.

        Each of the query's `search_terms` must be in the document's text or in its note.
        """
        tables, conditions, parameters = _LINES, ["batch = ?", condition], [key]
        if terms := search_terms(query):
            tables += " LEFT JOIN review_texts USING (batch, number)"
        for term in map(_searchable, terms):
            conditions.append("(instr(text, ?) OR instr(lower(note), ?))")
            parameters += [term, term]
        sql = f"SELECT number FROM {tables} WHERE {' AND '.join(conditions)} ORDER BY number"
        return [number for (number,) in self._state.execute(sql, parameters)]

    def lines(self, key: str, numbers: Sequence[int]) -> list[ListedDocument]:
        """Return the lines of the documents with these numbers."""
        columns = ", ".join(ListedDocument._fields)
        sql = f"SELECT {columns} FROM {_LINES} WHERE batch = ? AND number = ?"
        rows = (row for number in numbers for row in self._state.execute(sql, [key, number]))
        return [ListedDocument(*row) for row in rows]


def tagged(name: str) -> str:
    """Return the condition in SQL that a document has this tag. Its name goes in as hex."""
    return f"'{name.encode().hex().upper()}' IN (SELECT hex(value) FROM json_each(requests))"


def search_terms(query: str) -> list[str]:
    """Return the words and quoted phrases of a query, up to 50 of them."""
    pieces = query[:1000].split('"')
    terms = [*(word for piece in pieces[::2] for word in piece.split()), *pieces[1::2]]
    return [term for term in terms if term.strip()][:50]


def _searchable(text: str) -> str:
    return " ".join(folded(well_formed(text)).replace("\0", " ").split())


def _line_and_text(document: Document, columns: Sequence[str]) -> tuple[tuple[object, ...], str]:
    (own, *attached), extracted = with_parts(document, columns)
    headers = {} if document.kind == "row" else own.headers
    subject = headers.get("Subject") or " ".join((own.body or extracted.text)[:200].split())
    sender, date = headers.get("From", "")[:200], time_sent(headers)[:16]
    custodians = document.about.custodians if document.about else ()
    texts = [date, *custodians, *(f"{part.name} {own_text(part)}" for part in (own, *attached))]
    return (document.id, sender, date, subject[:200], len(attached)), _searchable(" ".join(texts))
