"""The open batch as a spreadsheet, and the decisions read back from one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from msgspec import UNSET, UnsetType

from launch.files import csv_bytes
from launch.review.desk import MAX_NOTE_CHARACTERS, Batch, Change, Desk, displayed
from protocol.documents.extracted import well_formed
from protocol.tables import Table, read_table
from protocol.tables.column import Column
from protocol.tables.labels import MEANINGS, label_key
from protocol.tables.messages import quoted

_HEADER = ("number", "id", "subject or excerpt", "label", "privilege", "note")
_LABELS = {True: "responsive", False: "not responsive", None: ""}
_RULINGS = {True: "upheld", False: "denied", None: ""}
_RULING_MEANINGS = {"upheld": True, "uphold": True, "denied": False, "deny": False}
_EXCERPT_CHARACTERS = 200
# The apostrophe that `csv_bytes` adds. Some spreadsheets save it, and others drop it.
_ESCAPE = re.compile(r"^'(?=\s*[=+\-@'])")


def export_sheet(desk: Desk, batch: Batch) -> bytes:
    def rows() -> Iterator[list[object]]:
        for number, answer in enumerate(desk.answers(batch.key), 1):
            document = desk.document(batch.key, number)
            shown = displayed(document, batch.columns)
            subject = shown.headers.get("Subject") if document.kind == "message" else None
            excerpt = _one_line((subject or shown.body or shown.text)[:_EXCERPT_CHARACTERS])
            decisions = _LABELS[answer.responsive], _RULINGS[answer.upheld]
            yield [number, _one_line(document.id), excerpt, *decisions, well_formed(answer.note)]

    return csv_bytes(_HEADER, rows())


def read_sheet(
    data: bytes,
    name: str,
    desk: Desk,
    batch: Batch,
    *,
    encoding: str | None = None,
    notify: Callable[[str], None] = lambda note: None,
) -> dict[int, Change]:
    """By document number. One doubtful cell refuses the whole file."""
    table = read_table(data, name, expect=_HEADER, encoding=encoding)
    for guess in table.notes:
        notify(guess)
    ids = table.column("id")
    numbers = _numbers(ids, table.find("number"), desk.ids(batch.key))
    labels = _decisions(table, "label", MEANINGS, "responsive or not responsive, yes or no")
    rulings = _decisions(table, "privilege", _RULING_MEANINGS, "upheld or denied")
    notes = table.find("note")
    if batch.task != "privilege" or table.find("privilege") is None:
        table.column("label")  # a misspelt heading must not pass for a column of blanks
    changes: dict[int, Change] = {}
    cells = zip(numbers, labels, rulings, notes or [""] * len(table), strict=True)
    for row, (number, label, ruling, note) in enumerate(cells):
        if ruling is not UNSET and batch.task != "privilege":
            problem = "this batch has no claims of privilege; leave the cell blank"
            raise table.column("privilege").fault(row, problem)
        note = _ESCAPE.sub("", note)
        if notes and len(note) > MAX_NOTE_CHARACTERS:
            raise notes.fault(row, f"a note takes at most {MAX_NOTE_CHARACTERS:,} characters")
        if (change := Change(label, ruling, note or UNSET)) != Change():
            changes[number] = change
    return changes


def _one_line(text: str) -> str:
    """An id is the producer's text, and may hold what no table can."""
    line = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(c if c.isprintable() else "\ufffd" for c in line)


def _numbers(ids: Column, given: Column | None, known: list[str]) -> list[int]:
    ids.require_single_lines()
    holders: dict[str, set[int]] = defaultdict(set)
    for number, id_ in enumerate(known, 1):
        holders[_one_line(id_)].add(number)
    rows: dict[int, int] = {}
    for row, (cell, stated) in enumerate(zip(ids, given or [""] * len(ids), strict=True)):
        id_ = _one_line(cell)
        plain = _ESCAPE.sub("", id_).strip()
        candidates = holders.get(id_, set())
        if plain != id_:
            candidates = candidates | holders.get(plain, set())
        if not candidates:
            raise ids.fault(
                row,
                f"the id {quoted(cell)} is not in the open batch; export the batch again, "
                "and keep a spreadsheet from changing ids by opening that column as text",
            )
        if (chosen := _choose(candidates, stated)) is None:
            numbers = ", ".join(map(str, sorted(candidates)[:8]))
            problem = f"belongs to several documents ({numbers}); say which in a column 'number'"
            raise ids.fault(row, f"the id {quoted(cell)} {problem}")
        if (first := rows.setdefault(chosen, row)) != row:
            problem = f"is also on line {ids.line(first)}; keep one of the two rows"
            raise ids.fault(row, f"the document {quoted(cell)} {problem}")
    return list(rows)


def _choose(candidates: set[int], stated: str) -> int | None:
    if len(candidates) == 1:
        return next(iter(candidates))
    digits = label_key(stated)
    return int(digits) if re.fullmatch("[0-9]{1,9}", digits) and int(digits) in candidates else None


def _decisions(
    table: Table, name: str, meanings: Mapping[str, bool], advice: str
) -> list[bool | UnsetType]:
    if (column := table.find(name)) is None:
        return [UNSET] * len(table)
    keys = [label_key(cell) for cell in column]
    for row, (key, cell) in enumerate(zip(keys, column, strict=True)):
        if key and key not in meanings:
            raise column.fault(row, f"{quoted(cell)} is not known; write {advice}, or nothing")
    if "0" in keys and "-1" in keys:
        problem = "-1 occurs beside 0, so either could mean undecided; leave those cells blank"
        raise column.fault(keys.index("-1"), problem)
    return [meanings.get(key, UNSET) for key in keys]
