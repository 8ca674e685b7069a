"""A collection's labels. A document that nobody has reviewed is never read as "no"."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from protocol.documents.collection import Collection, read_records
from protocol.documents.keys import positions
from protocol.documents.version1.mail import header_of
from protocol.errors import BadInput
from protocol.tables import labels as words
from protocol.tables.column import JOINT, Column, name_key
from protocol.tables.messages import POSITIVE, TEXT, fault, listed, quoted, setting

NOT_REVIEWED = -1

_Blame = Callable[[int, str], BadInput]  # takes a row and a problem


def read_labels(
    collection: Collection,
    column: str,
    positive: str | None = None,
    file: Path | None = None,
    id: str | None = None,
    *,
    encoding: str | None = None,
) -> NDArray[np.int8]:
    """1, 0 or NOT_REVIEWED for each document. `id` and `encoding` are those of `file`."""
    if file is not None:
        return _from_file(collection, column, positive, file, id, encoding)
    if collection.table is None:
        return _from_mail(collection, column, positive)
    cells = collection.table.column(column)
    if cells.name in collection.text_columns:
        problem = f"one column cannot hold both text and labels; leave it out of {TEXT}"
        raise fault(collection.name, problem, collection.table.header_line, cells.name)
    return _verdicts(list(cells), positive, cells.file, cells.name, cells.fault)


def _from_file(
    collection: Collection,
    column: str,
    positive: str | None,
    file: Path,
    id: str | None,
    encoding: str | None,
) -> NDArray[np.int8]:
    table = read_records(file, [column, id or "id"], encoding=encoding)
    cells = table.column(column)
    labels = np.full(len(collection.documents), NOT_REVIEWED, np.int8)
    named = positions(table, cells, id, collection)
    labels[named] = _verdicts(list(cells), positive, cells.file, cells.name, cells.fault)
    return labels


def _from_mail(collection: Collection, column: str, positive: str | None) -> NDArray[np.int8]:
    def blame(row: int, problem: str) -> BadInput:
        return fault(f"{collection.name}, {quoted(collection.documents[row].id)}", problem)

    if name_key(column) == "folder":
        return _verdicts(collection.folders, positive, collection.name, column, blame)
    cells = [header_of(document, column) for document in collection.documents]
    if not any(cells):
        problem = f"name a header or 'folder', or give the labels in a file with {setting('file')}"
        raise fault(collection.name, f"no message has the header {quoted(column)}; {problem}")
    return _verdicts(cells, positive, collection.name, column, blame)


@dataclass(frozen=True)
class _Spellings(Column):
    """The distinct labels, whose `row_lines` are the rows where each first occurs."""

    blame: _Blame | None = None

    def fault(self, row: int, problem: str) -> BadInput:
        assert self.blame
        return self.blame(self.row_lines[row], problem)


def _verdicts(
    cells: list[str], positive: str | None, file: str, column: str, blame: _Blame
) -> NDArray[np.int8]:
    first: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if name_key(cell) not in ("", "null"):
            first.setdefault(cell, row)
    lists = {cell: items for cell in first if (items := _items(cell)) is not None}
    verdicts: dict[str, bool] = {}
    if lists:
        if positive is None:
            problem = f"the labels are lists; name the responsive item with {POSITIVE}"
            raise blame(first[next(iter(lists))], problem)
        if stray := next((cell for cell in first if cell not in lists), None):
            raise blame(first[stray], f"the label {quoted(stray)} is no list, unlike the others")
        wanted = words.label_key(positive)
        verdicts = {cell: wanted in map(words.label_key, items) for cell, items in lists.items()}
        if not any(verdicts.values()):
            known = listed(dict.fromkeys(item for items in lists.values() for item in items))
            problem = f"{POSITIVE} {quoted(positive)} never occurs; choose from {known}"
            raise fault(file, problem, column=column)
    elif first:
        _refuse_joined(first, positive, blame)
        blocks, rows = [JOINT.join(first)], list(first.values())
        spellings = _Spellings(file, column, True, blocks, rows, (), blame=blame)
        verdicts = dict(zip(first, words.read_labels(spellings, positive, None), strict=True))
    return np.array([verdicts.get(cell, NOT_REVIEWED) for cell in cells], np.int8)


def _refuse_joined(first: dict[str, int], positive: str | None, blame: _Blame) -> None:
    """Tags such as "Hot; Responsive" would otherwise be read as a class of their own."""
    if positive is None:
        return
    wanted = words.label_key(positive)
    for cell, row in first.items():
        tags = [words.label_key(tag.strip("[]'\" ")) for tag in re.split("[;,|]", cell)]
        if wanted in tags and words.label_key(cell) != wanted:
            problem = f"holds {quoted(positive)} among others; write one label, or a JSON list"
            raise blame(row, f"the label {quoted(cell)} {problem}")


def _items(cell: str) -> list[str] | None:
    if not cell.startswith("["):
        return None
    try:
        return [item if isinstance(item, str) else json.dumps(item) for item in json.loads(cell)]
    except (ValueError, RecursionError):
        return None
