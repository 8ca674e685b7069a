"""Columns of paths, since load files often keep each document's text in a file of its own."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from protocol.documents import limits
from protocol.documents.gathering import Notice
from protocol.limits import MAX_DOCUMENT_BYTES
from protocol.tables import Table
from protocol.tables.column import Column
from protocol.tables.decoding import decoded
from protocol.tables.messages import fault, quoted

_TEXT_FILE = re.compile(r"(?!\w+://).{1,520}\.te?xt", re.IGNORECASE)
_ANY_FILE = re.compile(
    r".{1,520}\.(te?xt|pdf|rtf|(doc|xls|ppt)[xm]?|eml|msg|html?|tiff?|jpe?g|png)", re.IGNORECASE
)


def column_texts(
    table: Table, names: Sequence[str], ids: Sequence[str], encoding: str | None
) -> tuple[list[list[str]], list[Notice]]:
    """Each column's cells or, where they name text files, what those files hold."""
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
