"""Walking folders, archives and mailboxes down to single documents."""

import hashlib
import io
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, NamedTuple

from protocol.documents import archives, containers, limits, pst
from protocol.documents.containers import UNOPENED
from protocol.documents.extracted import Kinds
from protocol.documents.extraction import kinds_of
from protocol.documents.kinds import HEAD_BYTES, kind_of, starts_as_mail, suffix
from protocol.documents.mbox import NO_ENVELOPE, cuts, holds_several, is_mbox
from protocol.errors import BadInput, NotSetUp
from protocol.limits import MAX_DOCUMENT_BYTES, MAX_ID_CHARACTERS
from protocol.progress import Progress, silent
from protocol.sealing import OVERSIZED, Document, Kind
from protocol.shelf import Entry, Spool, shelved
from protocol.tables.messages import fault, quoted

__all__ = ["UNOPENED", "Gathering", "Notice", "placeholder", "true_size"]

_MAILDIR = ("cur", "new", "tmp")
_STAND_IN = b"This note stands for what was not read of "


class Notice(NamedTuple):
    id: str
    kind: str
    detail: str


class Gathering:
    """The documents under one path. A place is a file's names from there down.

    Whatever may hold documents and is not read leaves a document with an `UNOPENED` notice.
    """

    def __init__(
        self,
        path: Path,
        skip: Collection[Path],
        kinds: Kinds | None = None,
        progress: Progress = silent,
    ) -> None:
        self.entries: list[Entry] = []
        self.folders: list[str] = []
        """The path of each one's folder."""
        self.notices: list[Notice] = []
        self.spool = Spool()
        self._path, self._kinds, self._progress = path, kinds or kinds_of(), progress
        # A matter that began under version 1 must find the documents that it deposited.
        self._is_first = self._kinds is kinds_of(1)
        self._top = path.resolve().name
        self._ids: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self._bytes = self._members = self._done = 0
        files = self._listed({one.resolve() for one in skip}) if path.is_dir() else [(path, [])]
        self._size = sum(file.stat().st_size for file, _ in files)
        self._foresee(self._size)
        for file, place in files:
            self._tell(self._done)
            self._open(file, place)
            self._done += file.stat().st_size
        self._tell(self._size)

    @property
    def documents(self) -> Sequence[Document]:
        return shelved(self.entries, [self.spool])

    def _listed(self, skip: set[Path]) -> list[tuple[Path, list[str]]]:
        files, pending = [], [(self._path.resolve(), list[str]())]
        while pending:
            path, place = pending.pop()
            if path in skip or self._is_litter(place):
                continue
            self._count()
            target = Path(os.path.realpath(path)) if path.is_symlink() else None
            if target and target not in skip and not target.is_relative_to(self._path.resolve()):
                size = target.stat().st_size if os.path.isfile(target) else 0
                self._stand_in(
                    place, size, ["it is a link out of the collection; copy its files in"]
                )
            elif target or not (path.is_file() or path.is_dir()):
                self._note(place, "skipped", archives.LINK)
            elif path.is_dir():
                names = sorted(os.listdir(path), reverse=True)
                pending += [(path / name, [*place, name]) for name in names]
            else:
                files.append((path, place))
        return files

    def _open(self, path: Path, place: list[str]) -> None:
        with path.open("rb") as file:
            if file.seekable():
                return self._file(place, file, 0, str(path.absolute()))
            with self._copied(file) as copy:
                self._file(place, copy, 0)

    def _file(self, place: list[str], original: IO[bytes], nesting: int, path: str = "") -> None:
        """`path` is the file's, if it has one that lasts."""
        name = place[-1] if place else self._path.name
        if not (opener := archives.decompressor(_head(original))):
            return self._plain(place, name, original, original, nesting, path)
        try:
            file = self._copied(opener(original))
        except archives.DAMAGE:
            return self._damaged(place, original, archives.CUT_SHORT)
        with file:
            self._plain(place, archives.plain_name(name), file, original, nesting, "")

    def _plain(
        self,
        place: list[str],
        name: str,
        file: IO[bytes],
        original: IO[bytes],
        nesting: int,
        path: str,
    ) -> None:
        if archives.is_archive(name, head := _head(file)):
            return self._archive(place, file, original, nesting)
        if head.startswith(pst.SIGNATURE) and not self._is_first:
            return self._pst(place, file, original, path)
        kind = kind_of(name, head, self._kinds)
        is_one = kind == "message" and (self._is_first or not is_mbox(name, head))
        if _in_maildir(place) and (is_one or re.match(r"\d+\.\w+\.", name)):
            id = self._add(place, file, "message", place[:-2], path)
        elif is_mbox(name, head):
            return self._mbox(place, file, name, path)
        else:
            id = self._add(place, original if kind == "other" else file, kind, place[:-1], path)
        if cause := containers.why_not_one(name, file):
            self.notices.append(Notice(id, UNOPENED, cause))

    def _archive(
        self, place: list[str], file: IO[bytes], original: IO[bytes], nesting: int
    ) -> None:
        if nesting >= limits.MAX_NESTING:
            cause = f"archives nested past {limits.MAX_NESTING} levels are not opened"
            return self._shut(place, original, [cause])
        before, unread, causes = len(self.entries), Counter[str](), []
        try:
            with closing(archives.opened(file, self._foresee, self._is_first)) as members:
                for name, stream in members:
                    self._count()
                    names = [name for name in name.split("/") if name not in ("", ".")]
                    inner = [*place, *(names or ["unnamed"])]
                    if why := self._member(inner, stream, nesting + 1):
                        self._note(inner, "skipped", why)
                        unread[why] += why != archives.LINK
        except archives.Shut as error:
            causes = [str(error)]
        except archives.DAMAGE:
            self._refuse_if_source(place, archives.CUT_SHORT)
            causes = [archives.CUT_SHORT]
        causes[:0] = [f"{count:,} of its files: {why}" for why, count in (+unread).items()]
        if causes and len(self.entries) > before:
            self._stand_in(place, original.seek(0, io.SEEK_END), causes)
        elif causes:
            self._shut(place, original, causes)

    def _member(self, place: list[str], stream: IO[bytes] | str, nesting: int) -> str | None:
        """Gives the cause if it is not read."""
        if self._is_litter(place):
            return None
        if isinstance(stream, str):
            return stream
        try:
            copy = self._copied(stream)
        except archives.DAMAGE as error:
            return archives.cause(error, archives.DAMAGED)
        with copy:
            self._file(place, copy, nesting)
        return None

    def _refuse_if_source(self, place: list[str], cause: str) -> None:
        if not place:
            raise fault(str(self._path), f"{cause}; copy the file again") from None

    def _damaged(self, place: list[str], original: IO[bytes], cause: str) -> None:
        self._refuse_if_source(place, cause)
        self._shut(place, original, [cause])

    def _shut(self, place: list[str], content: IO[bytes], causes: list[str]) -> None:
        id = self._add(place, content, "other", place[:-1])
        self.notices.append(Notice(id, UNOPENED, "; ".join(causes)))

    def _stand_in(self, place: list[str], size: int, causes: list[str]) -> None:
        """For a container that was read in part. To deliver it would give away all its files."""
        note = f"{self._id(place)}, which has {size:,} bytes, and is not deposited.\n"
        self._shut(place, io.BytesIO(_STAND_IN + note.encode()), causes)

    def _mbox(self, place: list[str], file: IO[bytes], name: str, path: str) -> None:
        if not _head(file):
            self._note(place, "skipped", "the mailbox is empty")
        folder = place[:-1] or [re.sub(r"\.(mbox|mbx)$", "", name, flags=re.IGNORECASE)]
        for number, (start, end, doubts) in enumerate(cuts(file), 1):
            self._count()
            if path and number % 1000 == 0:
                self._tell(self._done + end)
            inner = [*place[:-1], f"{place[-1]}#{number}"] if place else [str(number)]
            id = self._add(inner, file, "message", folder, path, (start, end))
            self.notices += [Notice(id, "From line", doubt) for doubt in doubts]
            if doubts:
                file.seek(start)
                piece = file.read(min(end - start, MAX_DOCUMENT_BYTES))
                is_no_mail = NO_ENVELOPE in doubts and not starts_as_mail(piece)
                if is_no_mail or holds_several(io.BytesIO(piece)):
                    self.notices.append(Notice(id, UNOPENED, containers.SEVERAL_MESSAGES))

    def _pst(self, place: list[str], file: IO[bytes], original: IO[bytes], path: str) -> None:
        if not pst.is_set_up():
            cause = f"needs the program readpst. {pst.INSTALLING}"
            if not place:
                raise NotSetUp(f"{self._id(place)} {cause}")
            return self._shut(place, original, [f"it {cause}"])
        try:
            with pst.unpacked(file, path) as (items, left_out):
                for names, content in items:
                    self._count()
                    kind = "message" if names[-1].endswith(".eml") else "text"
                    self._add([*place, *names], io.BytesIO(content), kind, [*place, *names[:-1]])
        except pst.Unreadable as error:
            return self._damaged(place, original, str(error))
        if left_out:
            self._stand_in(place, original.seek(0, io.SEEK_END), left_out)

    def _add(
        self,
        place: list[str],
        file: IO[bytes],
        kind: Kind,
        folder: list[str],
        path: str = "",
        span: tuple[int, int] | None = None,
    ) -> str:
        id = wanted = self._id(place)
        while id in self._ids:
            self._repeats[wanted] += 1
            id = f"{wanted}~{self._repeats[wanted] + 1}"
        if id != wanted:
            self.notices.append(Notice(id, "renamed", f"another document is {quoted(wanted)}"))
        start, end = span or (0, file.seek(0, io.SEEK_END))
        file.seek(start)
        if end - start > MAX_DOCUMENT_BYTES:
            document, origin = placeholder(id, end - start, kind, file.read(HEAD_BYTES)), None
        else:
            document, origin = Document(id, file.read(end - start), kind), (path, start)
        self._ids.add(id)
        self.entries.append(self.spool.keep(document, origin if path else None))
        self.folders.append(sys.intern(_printable("/".join(folder) or self._top)))
        return id

    def _id(self, place: list[str]) -> str:
        id = _printable("/".join(place) or self._path.name)
        if len(id) > (most := MAX_ID_CHARACTERS - 10):  # room for the number of a repeat
            id = f"{hashlib.sha256(id.encode()).hexdigest()[:16]}...{id[19 - most :]}"
        return id

    def _note(self, place: list[str], kind: str, detail: str) -> None:
        self.notices.append(Notice(self._id(place), kind, detail))

    def _tell(self, done: int) -> None:
        self._progress("Finding the documents", done, self._size)

    def _is_litter(self, place: list[str]) -> bool:
        return not self._is_first and archives.is_litter("/".join(place))

    def _copied(self, stream: IO[bytes]) -> IO[bytes]:
        """To a file in which one can seek, which is in memory while it is small."""
        copy = tempfile.SpooledTemporaryFile(limits.IN_MEMORY_BYTES)  # noqa: SIM115
        while piece := stream.read(1 << 20):
            self._foresee(len(piece))
            self._bytes += len(piece)
            try:
                copy.write(piece)
            except OSError as error:  # no fault of the archive's
                raise NotSetUp(
                    f"cannot unpack into {tempfile.gettempdir()}: {error.strerror}"
                ) from None
        copy.seek(0)  # it flushes too, so another process can read it
        return copy

    def _foresee(self, size: int) -> None:
        most = min(limits.MAX_TOTAL_BYTES, (1 << 30) + limits.MAX_EXPANSION * self._size)
        if self._bytes + size > most:
            raise self._too_much(f"it is, or unpacks, past the limit of {most:,} bytes")

    def _count(self) -> None:
        self._members += 1
        if self._members > limits.MAX_MEMBERS:
            raise self._too_much(f"it is past the limit of {limits.MAX_MEMBERS:,} members")

    def _too_much(self, problem: str) -> BadInput:
        return fault(str(self._path), f"{problem}; split it")


def placeholder(id: str, size: int, kind: Kind, head: bytes) -> Document:
    """It stands in the deposit for what is too large to seal. A message keeps its headers."""
    headers = re.split(rb"\r?\n\r?\n", head)[0] + b"\n\n" if kind == "message" else b""
    note = f"This {kind} has {size:,} bytes, past the limit of {MAX_DOCUMENT_BYTES:,}.\n"
    return Document(id, headers + note.encode(), OVERSIZED)


def true_size(document: Document) -> int:
    """The bytes of the document or, if it is a placeholder or a stand-in, of what it stands for."""
    said = re.search(rb"has ([\d,]+) bytes, [^\n]*\n\Z", document.content[-200:])
    if said and (document.kind == OVERSIZED or document.content.startswith(_STAND_IN)):
        return int(said[1].replace(b",", b""))
    return len(document.content)


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head


def _in_maildir(place: list[str]) -> bool:
    return len(place) > 1 and place[-2] in _MAILDIR and suffix(place[-1]) not in ("eml", "mbox")


def _printable(name: str) -> str:
    """Names may hold line breaks, terminal codes and bytes that are no text."""
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", lambda bad: ascii(bad[0])[1:-1], name)
