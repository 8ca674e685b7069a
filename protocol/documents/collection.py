"""A path as documents, their texts, and notices of whatever could not be read."""

import collections.abc
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from protocol.documents import archives, limits
from protocol.documents.extraction import extract, kinds_of
from protocol.documents.gathering import Gathering, Notice
from protocol.documents.kinds import HEAD_BYTES, kind_of
from protocol.documents.mbox import is_mbox
from protocol.limits import MAX_DOCUMENT_BYTES, MAX_ID_CHARACTERS
from protocol.progress import Progress, silent, tracked
from protocol.sealing import Document
from protocol.tables import MAX_BYTES, Table, read_table
from protocol.tables.column import Column
from protocol.tables.decoding import decoded
from protocol.tables.messages import TEXT, fault, quoted

_TEXT_FILE = re.compile(r"(?!\w+://).{1,520}\.te?xt", re.IGNORECASE)
_ANY_FILE = re.compile(
    r".{1,520}\.(te?xt|pdf|rtf|(doc|xls|ppt)[xm]?|eml|msg|html?|tiff?|jpe?g|png)", re.IGNORECASE
)


@dataclass(frozen=True)
class Collection:
    name: str
    documents: list[Document] = field(repr=False)
    texts: list[str] = field(repr=False)
    notices: list[Notice] = field(repr=False)
    folders: list[str] = field(default_factory=list, repr=False)
    """For files and mail: the name of each document's own folder."""
    table: Table | None = field(default=None, repr=False)
    """For records: all their columns, of which only `text_columns` are in the documents."""
    text_columns: tuple[str, ...] = ()


def is_collection(path: Path) -> bool:
    """Whether it is a folder, archive, mailbox, message or other document, and so no table."""
    head = b""
    with suppress(*archives.DAMAGE):  # whoever reads it reports the fault
        if not path.is_file():  # a pipe can be read only once
            return path.is_dir()
        with path.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
        if opener := archives.decompressor(head):
            with opener(path) as stream:
                head = stream.read(HEAD_BYTES)
    name = archives.plain_name(path.name)
    is_document = kind_of(name, head, kinds_of()) not in ("text", "other")
    return is_document or archives.is_archive(name, head) or is_mbox(name, head)


def load_collection(
    path: Path,
    *,
    text: Sequence[str] = (),
    id: str | None = None,
    header: bool = True,
    progress: Progress = silent,
    skip: collections.abc.Collection[Path] = (),
    encoding: str | None = None,
    extractor: int | None = None,
) -> Collection:
    """With `text`, each record of a table is a document. `id` and `header` are for tables only.

    `skip` holds files within a folder that are no documents, such as its labels.
    `encoding` is that of a table and of the text files that it names.
    `extractor` is the version of extraction that a saved featuriser pins; by default the newest.
    """
    table: Table | None = None
    folders: list[str] = []
    if text:
        if is_collection(path):
            raise fault(str(path), f"this is no table, so it has no columns; leave out {TEXT}")
        expect = [*text, *([id] if id else [])]
        table = read_records(path, expect, text=text, header=header, encoding=encoding)
        names = tuple(dict.fromkeys(table.column(name).name for name in text))
        with _opening(path):
            documents, notices = _records(table, names, id, encoding)
        notices += _table_notices(table)
    else:
        with _opening(path):
            found = Gathering(path, skip, kinds_of(extractor))
        documents, notices, folders, names = found.documents, found.notices, found.folders, ()
    if not documents:
        why = f" ({quoted(notices[0].id)}: {notices[0].detail})" if notices else ""
        raise fault(str(path), f"there are no documents in it{why}")

    texts = []
    for document in tracked(documents, "reading documents", progress):
        extracted = extract(document, extractor)
        texts.append(extracted.text)
        notices += [Notice(document.id, *notice) for notice in extracted.notices]
    return Collection(str(path), documents, texts, notices, folders, table, names)


def read_records(path: Path, expect: Sequence[str], **options: Any) -> Table:
    """As `read_table`, whose options it takes."""
    with _opening(path), path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    return read_table(data, str(path), expect=expect, **options)


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise fault(str(error.filename or path), f"cannot be read: {error.strerror}") from None


def _records(
    table: Table, names: Sequence[str], id: str | None, encoding: str | None
) -> tuple[list[Document], list[Notice]]:
    ids = [str(row + 1) for row in range(len(table))] if id is None else table.ids(id)
    columns, notices = _column_texts(table, names, ids, encoding)
    documents = []
    for row, cells in enumerate(zip(*columns, strict=True)):
        content = msgspec.json.encode(dict(zip(names, cells, strict=True)))
        if id is not None and len(ids[row]) > MAX_ID_CHARACTERS:
            problem = f"the id is past the limit of {MAX_ID_CHARACTERS:,} characters"
            raise table.column(id).fault(row, problem)
        if len(content) > MAX_DOCUMENT_BYTES:
            problem = f"the text is past the limit of {MAX_DOCUMENT_BYTES:,} bytes"
            raise table.column(names[0]).fault(row, problem)
        documents.append(Document(ids[row], content, "fields"))
    return documents, notices


def _table_notices(table: Table) -> list[Notice]:
    details = [f"the sheet {quoted(title)} is not read" for title in table.unread_sheets]
    if table.has_title:
        details.append(f"the text above the header on line {table.header_line} is not read")
    file = Path(table.name).name
    guesses = [Notice(file, "guessed charset", note) for note in table.guesses]
    return guesses + [Notice(file, "skipped", detail) for detail in details]


def _column_texts(
    table: Table, names: Sequence[str], ids: Sequence[str], encoding: str | None
) -> tuple[list[list[str]], list[Notice]]:
    """Each column's cells or, where they name text files as in many load files, those texts."""
    notices: list[Notice] = []
    texts, unopened = [], []
    for column in map(table.checked_column, names):
        if _mostly(_TEXT_FILE, column):
            texts.append(_read_files(column, ids, encoding, notices))
            continue
        texts.append(list(column))
        detail = f"column {quoted(column.name)} holds paths, whose files are not opened"
        if _mostly(_ANY_FILE, column):
            unopened.append(column)
            notices.append(Notice(Path(table.name).name, "skipped", detail))
            continue
        for id, cell in zip(ids, column, strict=True):
            if _TEXT_FILE.fullmatch(cell) and re.search(r"[\\/]", cell):
                notices.append(Notice(id, "skipped", detail))
    if unopened and len(unopened) == sum(map(any, texts)):
        problem = "this names files, not text; choose a column of text, or give the files' folder"
        raise fault(table.name, problem, column=unopened[0].name)
    return texts, notices


def _mostly(pattern: re.Pattern[str], column: Column) -> bool:
    fits = [bool(pattern.fullmatch(cell)) for cell in column if cell]
    return 2 * sum(fits) > len(fits)


def _read_files(
    column: Column, ids: Sequence[str], encoding: str | None, notices: list[Notice]
) -> list[str]:
    folder = Path(column.file).parent.resolve()
    texts, total = [""] * len(column), 0
    for row, cell in enumerate(column):
        if not cell:
            continue
        path = _located(column, row, cell, folder)
        total += (size := path.stat().st_size)
        if size > MAX_DOCUMENT_BYTES:
            raise column.fault(row, f"{path} is past the limit of {MAX_DOCUMENT_BYTES:,} bytes")
        if total > (most := limits.MAX_TOTAL_BYTES):
            raise column.fault(row, f"the files are past the limit of {most:,} bytes; split them")
        text, notes = decoded(path.read_bytes(), str(path), encoding)
        texts[row] = text.decode()
        notices += [Notice(ids[row], "guessed charset", note) for note in notes]
    return texts


def _located(column: Column, row: int, cell: str, folder: Path) -> Path:
    """A load file may come from anyone, and what it names is delivered."""
    path = Path(os.path.realpath(folder / cell.lstrip("\\").replace("\\", "/")))
    if not path.is_relative_to(folder):
        problem = f"leads outside {folder}; keep the text files within the load file's folder"
        raise column.fault(row, f"{quoted(cell)} {problem}")
    if not os.path.isfile(path):
        problem = "copy it there, or empty the cell if the document has no text"
        raise column.fault(row, f"there is no text file {quoted(cell)} in {folder}; {problem}")
    return path
