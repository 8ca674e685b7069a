"""Documents that stay on disk until they are wanted, once there are too many for memory."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

import msgspec

from protocol.errors import BadInput, NotSetUp
from protocol.sealing import About, Document, Kind

IN_MEMORY_BYTES = 64 << 20
"""Of each spool. What comes after goes to disk."""


@dataclass(frozen=True, slots=True)
class Filed:
    """A document whose content is a part of a file."""

    id: str
    kind: Kind
    about: About | None
    path: str
    offset: int
    size: int
    sha256: bytes

    @property
    def content(self) -> bytes:
        """It is read anew each time."""
        return loaded(self).content


Entry = Document | Filed


def loaded(entry: Entry) -> Document:
    if isinstance(entry, Document):
        return entry
    try:
        with open(entry.path, "rb") as file:
            content = os.pread(file.fileno(), entry.size, entry.offset)
    except OSError as error:
        raise BadInput(f"{entry.path}: cannot be read again: {error.strerror}") from None
    if hashlib.sha256(content).digest() != entry.sha256:
        raise BadInput(f"{entry.path}: it has changed since it was read; run the command again")
    return Document(entry.id, content, entry.kind, entry.about)


def changed(entry: Entry, id: str, about: About | None) -> Entry:
    if isinstance(entry, Filed):
        return replace(entry, id=id, about=about)
    return msgspec.structs.replace(entry, id=id, about=about)


def size_of(entry: Entry) -> int:
    return entry.size if isinstance(entry, Filed) else len(entry.content)


def sha256_of(entry: Entry) -> bytes:
    return entry.sha256 if isinstance(entry, Filed) else hashlib.sha256(entry.content).digest()


class Spool:
    """A file with no name, so that nothing is left of it however the process ends."""

    def __init__(self, folder: Path | None = None, borrowed: str | None = None) -> None:
        """`borrowed` is the `path` of another process's spool, to be written in its place."""
        self._folder, self._path = folder, borrowed
        self._room = IN_MEMORY_BYTES

    @property
    def path(self) -> str:
        """The user's other processes can open it, while this object lives."""
        if not self._path:
            file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, file.close)
            self._path = f"/proc/{os.getpid()}/fd/{file.fileno()}"
        return self._path

    def keep(self, document: Document, origin: tuple[str, int] | None = None) -> Entry:
        """`origin` is a path and an offset at which its content lies already."""
        content = document.content
        self._room -= len(content)
        if self._room >= 0:
            return document
        if origin is None:
            try:
                with open(self.path, "ab") as file:
                    origin = self.path, file.tell()
                    file.write(content)
            except OSError as error:
                where = self._folder or f"{tempfile.gettempdir()}, or the folder in TMPDIR"
                raise NotSetUp(f"cannot keep documents in {where}: {error.strerror}") from None
        facts = len(content), hashlib.sha256(content).digest()
        return Filed(document.id, document.kind, document.about, *origin, *facts)


class Shelf(Sequence[Document]):
    """Each is read when it is asked for. `spools` keeps their files open."""

    def __init__(self, entries: list[Entry], spools: Iterable[Spool] = ()) -> None:
        self.entries, self.spools = entries, list(spools)

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, at: int) -> Document: ...

    @overload
    def __getitem__(self, at: slice) -> "Shelf": ...

    def __getitem__(self, at: int | slice) -> "Document | Shelf":
        if isinstance(at, slice):
            return Shelf(self.entries[at], self.spools)
        return loaded(self.entries[at])


def shelved(entries: list[Entry], spools: Iterable[Spool] = ()) -> Sequence[Document]:
    """A plain list, if all are in memory."""
    held = [one for one in entries if isinstance(one, Document)]
    return held if len(held) == len(entries) else Shelf(entries, spools)


def entries_of(documents: Sequence[Document]) -> list[Entry]:
    """For their ids, kinds and sizes, without reading them."""
    return documents.entries if isinstance(documents, Shelf) else list(documents)


def spools_of(*several: Sequence[Document]) -> list[Spool]:
    return [spool for one in several if isinstance(one, Shelf) for spool in one.spools]


class ByRow(Mapping[int, Document]):
    def __init__(self, entries: dict[int, Entry] | None = None, spool: Spool | None = None) -> None:
        self.entries, self.spool = entries or {}, spool or Spool()

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[int]:
        return iter(self.entries)

    def __contains__(self, row: object) -> bool:
        return row in self.entries

    def __getitem__(self, row: int) -> Document:
        return loaded(self.entries[row])

    def __setitem__(self, row: int, document: Document) -> None:
        if row not in self.entries:
            self.entries[row] = self.spool.keep(document)

    def update(self, pairs: Iterable[tuple[int, Document]]) -> None:
        for row, document in pairs:
            self[row] = document

    def at(self, rows: Iterable[int]) -> Sequence[Document]:
        return shelved([self.entries[row] for row in rows], [self.spool])
