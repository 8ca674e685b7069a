"""Reading and writing the user's files. CSV is written so that a spreadsheet runs no cell."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from protocol import tables
from protocol.errors import BadInput
from protocol.tables.numbers import DecimalMark

_FORMULA_STARTS = ("=", "+", "-", "@", "'")


def read_file(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            if path.stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
                return data
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}") from None
    raise BadInput(f"{path}: the file is larger than the limit of {limit >> 20:,} MiB")


def require_new(path: Path) -> None:
    """Refuse now, not after the work."""
    if os.path.lexists(path):
        raise BadInput(f"{path}: the file exists; name a new one")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise BadInput(f"{path}: its folder does not exist or is not writable")


def flush(path: Path) -> None:
    """A file's content, or a folder's list of names, onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_new_file(path: Path, data: bytes) -> None:
    """Readable by its owner only. A failed write leaves nothing behind."""
    require_new(path)
    try:
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            try:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            except OSError:
                path.unlink()
                raise
        if os.access(path.parent, os.R_OK):
            flush(path.parent)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None


def replace_file(path: Path, data: bytes) -> None:
    """All of it or none."""
    (draft := path.with_name(f"{path.name}.part")).unlink(missing_ok=True)
    write_new_file(draft, data)
    draft.replace(path)


def load_table(
    path: Path, header: bool, decimal: DecimalMark | None, expect: Iterable[str | None], **more: Any
) -> tables.Table:
    """As `read_table`, whose other options it takes."""
    data = read_file(path, tables.MAX_BYTES)
    named = [name for name in expect if name is not None]
    return tables.read_table(data, str(path), header=header, expect=named, decimal=decimal, **more)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.write_bytes(csv_bytes(header, rows))


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    # Excel needs the byte order mark to read UTF-8.
    return csv_text(header, rows).encode("utf-8-sig")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(_as_text, row) for row in chain([header], rows))
    return text.getvalue()


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the cell. Drop one to undo it."""
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
