"""Walking folders, archives and mailboxes down to single documents."""

import hashlib
import io
import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from protocol.documents import archives, limits
from protocol.documents.extracted import Kinds
from protocol.documents.extraction import kinds_of
from protocol.documents.kinds import kind_of, suffix
from protocol.documents.mbox import is_mbox, split_mbox
from protocol.errors import BadInput
from protocol.limits import MAX_DOCUMENT_BYTES, MAX_ID_CHARACTERS
from protocol.sealing import Document, Kind
from protocol.tables.messages import fault, quoted

_MAILDIR = ("cur", "new", "tmp")
_DAMAGED = "the archive is cut short or damaged"


class Notice(NamedTuple):
    id: str
    kind: str
    detail: str


class Gathering:
    """The documents under one path. A place is a file's names from there down."""

    def __init__(self, path: Path, skip: Collection[Path], kinds: Kinds | None = None) -> None:
        self.documents: list[Document] = []
        self.folders: list[str] = []
        self.notices: list[Notice] = []
        self._path, self._kinds = path, kinds or kinds_of()
        self._top = path.resolve().name
        self._skip = {one.resolve() for one in skip}
        self._ids: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self._bytes = self._members = 0
        if path.is_dir():
            self._folder(path)
        else:
            self._file([], self._read(path), 0)

    def _folder(self, root: Path) -> None:
        pending: list[tuple[Path, list[str]]] = [(root.resolve(), [])]
        while pending:
            path, place = pending.pop()
            if path in self._skip:
                continue
            self._count()
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                self._note(place, "skipped", "it is a link or a special file")
            elif path.is_dir():
                names = sorted(os.listdir(path), reverse=True)
                pending += [(path / name, [*place, name]) for name in names]
            else:
                self._file(place, self._read(path), 0)

    def _read(self, path: Path) -> bytes:
        return archives.drain(path.open("rb"), self._spend)

    def _file(self, place: list[str], original: bytes, nesting: int) -> None:
        name, data = place[-1] if place else self._path.name, original
        if opener := archives.decompressor(data):
            self._bytes -= len(data)  # what it holds counts in its stead
            try:
                data = archives.drain(opener(io.BytesIO(data)), self._spend)
            except archives.DAMAGE:
                return self._damaged(place, original)
            name = archives.plain_name(name)

        if archives.is_archive(name, data):
            return self._archive(place, data, original, nesting)
        kind = kind_of(name, data, self._kinds)
        if _in_maildir(place) and (kind == "message" or re.match(r"\d+\.\w+\.", name)):
            self._add(place, data, "message", place[:-2])
        elif is_mbox(name, data):
            self._mbox(place, data, name)
        else:
            self._add(place, original if kind == "other" else data, kind, place[:-1])

    def _archive(self, place: list[str], data: bytes, original: bytes, nesting: int) -> None:
        if nesting >= limits.MAX_NESTING:
            id = self._add(place, original, "other", place[:-1])
            detail = f"archives nested past {limits.MAX_NESTING} levels are not opened"
            return self.notices.append(Notice(id, "limit", detail))
        self._bytes -= len(data)
        try:
            for member in archives.members(data, self._spend):
                self._count()
                names = [name for name in member.name.split("/") if name not in ("", ".")]
                inner = [*place, *(names or ["unnamed"])]
                if member.skipped:
                    self._note(inner, "skipped", member.skipped)
                else:
                    self._file(inner, member.content, nesting + 1)
        except archives.DAMAGE:
            self._damaged(place, original)

    def _damaged(self, place: list[str], original: bytes) -> None:
        if not place:
            raise fault(str(self._path), f"{_DAMAGED}; copy the file again") from None
        self._spend(len(original))
        id = self._add(place, original, "other", place[:-1])
        self.notices.append(Notice(id, "unreadable", _DAMAGED))

    def _mbox(self, place: list[str], data: bytes, name: str) -> None:
        if not data:
            self._note(place, "skipped", "the mailbox is empty")
        folder = place[:-1] or [re.sub(r"\.(mbox|mbx)$", "", name, flags=re.IGNORECASE)]
        for number, piece in enumerate(split_mbox(data), 1):
            self._count()
            inner = [*place[:-1], f"{place[-1]}#{number}"] if place else [str(number)]
            id = self._add(inner, piece.content, "message", folder)
            self.notices += [Notice(id, "From line", doubt) for doubt in piece.doubts]

    def _add(self, place: list[str], content: bytes, kind: Kind, folder: list[str]) -> str:
        id = wanted = self._id(place)
        while id in self._ids:
            self._repeats[wanted] += 1
            id = f"{wanted}~{self._repeats[wanted] + 1}"
        if id != wanted:
            self.notices.append(Notice(id, "renamed", f"another document is {quoted(wanted)}"))
        if len(content) > MAX_DOCUMENT_BYTES:
            raise self._too_much(f"{quoted(id)} is past the limit of {MAX_DOCUMENT_BYTES:,} bytes")
        self._ids.add(id)
        self.documents.append(Document(id, content, kind))
        self.folders.append(_printable(folder[-1] if folder else self._top))
        return id

    def _id(self, place: list[str]) -> str:
        id = _printable("/".join(place) or self._path.name)
        if len(id) > (most := MAX_ID_CHARACTERS - 10):  # room for the number of a repeat
            id = f"{hashlib.sha256(id.encode()).hexdigest()[:16]}...{id[19 - most :]}"
        return id

    def _note(self, place: list[str], kind: str, detail: str) -> None:
        self.notices.append(Notice(self._id(place), kind, detail))

    def _spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.MAX_TOTAL_BYTES:
            raise self._too_much(f"it unpacks past the limit of {limits.MAX_TOTAL_BYTES:,} bytes")

    def _count(self) -> None:
        self._members += 1
        if self._members > limits.MAX_MEMBERS:
            raise self._too_much(f"it is past the limit of {limits.MAX_MEMBERS:,} members")

    def _too_much(self, problem: str) -> BadInput:
        return fault(str(self._path), f"{problem}; split it")


def _in_maildir(place: list[str]) -> bool:
    return len(place) > 1 and place[-2] in _MAILDIR and suffix(place[-1]) not in ("eml", "mbox")


def _printable(name: str) -> str:
    """Names may hold line breaks, terminal codes and bytes that are no text."""
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", lambda bad: ascii(bad[0])[1:-1], name)
