"""Reading and writing the user's files."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from protocol import tables
from protocol.errors import BadInput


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
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None


def load_table(
    path: Path,
    header: bool,
    decimal: Literal[".", ","] | None,
    expect: Iterable[str | None],
    *,
    encoding: str | None = None,
    fixed: bool = False,
) -> tables.Table:
    data = read_file(path, tables.MAX_BYTES)
    named = [name for name in expect if name is not None]
    return tables.read_table(
        data,
        str(path),
        header=header,
        expect=named,
        decimal=decimal,
        encoding=encoding,
        fixed=fixed,
    )
