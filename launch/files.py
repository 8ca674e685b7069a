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
    """Return a file's content. Raises BadInput if it cannot be read or exceeds `limit` bytes."""
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            if path.stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
                return data
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}") from None
    raise BadInput(f"{path}: the file is larger than the limit of {limit >> 20:,} MiB")


def load_table(
    path: Path, header: bool, decimal: DecimalMark | None, expect: Iterable[str | None], **more: Any
) -> tables.Table:
    """Read a file with `read_table`, whose options these are. None in `expect` is skipped."""
    data = read_file(path, tables.MAX_BYTES)
    named = [name for name in expect if name is not None]
    return tables.read_table(data, str(path), header=header, expect=named, decimal=decimal, **more)


def require_new(path: Path) -> None:
    """Raise BadInput unless a new file can be made at `path`. Call it before any long work."""
    if os.path.lexists(path):
        raise BadInput(f"{path}: the file exists; name a new one")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise BadInput(f"{path}: its folder does not exist or is not writable")


def write_new_file(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read, and wait until it is on the disk.

    Raises BadInput if the file exists or the write fails, which leaves nothing behind.
    """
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
        flush_parent(path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None


def replace_file(path: Path, data: bytes) -> None:
    """As `write_new_file`, but replace any file that is there, wholly or not at all."""
    draft = path.with_name(f"{path.name}.part")
    draft.unlink(missing_ok=True)
    write_new_file(draft, data)
    draft.replace(path)
    flush_parent(path)


def flush(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_parent(path: Path) -> None:
    """Wait until the name of `path` is on the disk, unless its folder is a write-only drop box."""
    if os.access(path.parent, os.R_OK):
        flush(path.parent)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table as CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    text = io.StringIO(newline="")
    csv.writer(text).writerows(map(_inert, row) for row in chain([header], rows))
    return text.getvalue()


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return `csv_text` in UTF-8, with the byte order mark that Excel needs."""
    return csv_text(header, rows).encode("utf-8-sig")


def _inert(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
