"""Extracting a whole collection once: on every core, into a file that later runs use again."""

import datetime
import hashlib
import os
import sqlite3
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from email.utils import getaddresses, parsedate_to_datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from protocol.documents import limits
from protocol.documents.extracted import MAIL, Extracted, as_seen, fingerprint
from protocol.documents.extraction import extract, extract_deposited, extractor_versions
from protocol.documents.parts import carrying_text
from protocol.documents.version2 import ocr
from protocol.errors import NotSetUp
from protocol.progress import Progress
from protocol.sealing import Document
from protocol.shelf import Entry, entries_of, has_text, sha256_of, size_of
from protocol.spreading import spread

FORMAT = 2
"""It is in the file's name. The file is only a cache, so another format just starts anew."""

_BATCH_BYTES = 1 << 20
_BATCH_DOCUMENTS = 200
_WORTH_SPREADING = 8
_SOUND = ("attachment with no text", "guessed charset", "no body", "read by OCR")

T = TypeVar("T")


class Kept(msgspec.Struct, frozen=True):
    found: Extracted
    """Without `enclosed`, `attached` and `links`."""
    fingerprints: list[bytes]
    """Its own, and then that of each file in it."""
    identity: bytes
    """Equal for duplicates."""


class Lazy(Sequence[T]):
    def __init__(self, count: int, item: Callable[[int], T]) -> None:
        self._places, self._item = range(count), item

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: Any) -> Any:
        places = self._places[at]
        return list(map(self._item, places)) if isinstance(at, slice) else self._item(places)


def kept(document: Document, extractor: int | None = None) -> Kept:
    """From the text that the document carries, or else from its original."""
    read = extract_deposited if document.text else extract
    return _kept(document, read(document, extractor), extractor)


def read_once(document: Document, extractor: int | None = None) -> tuple[Kept, bytes]:
    """What is kept of a document, and the text to seal with it if it carries none yet."""
    if document.text or document.kind == "row" or extractor == 1:  # format 1 seals no text
        return kept(document, extractor), b""
    found = extract(document, extractor)
    sealed = carrying_text(document, found)
    reading = kept(sealed)
    if len(reading.found.family) < len(found.family):  # a mark must still find what it attaches
        whole = _kept(document, found, extractor)
        prints = [reading.fingerprints[0], *whole.fingerprints]
        reading = Kept(reading.found, prints, reading.identity)
    return reading, sealed.text


def _kept(document: Document, found: Extracted, extractor: int | None) -> Kept:
    held = [one.fingerprint for one in found.family] or [
        fingerprint(one, extract(one, extractor)) for one in found.enclosed
    ]
    own = fingerprint(document, found)
    return Kept(
        replace(found, enclosed=[], attached=[], links=[]),
        [own, *held],
        _identity(document, found, own),
    )


def sent_at(found: Extracted) -> datetime.datetime | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(found.headers.get("Date", ""))
    return None


def _identity(document: Document, found: Extracted, its_fingerprint: bytes) -> bytes:
    """A message is its content, its recipients and its time. Whatever else, is its bytes.

    So is a message that was not read in full, since the rest of it may differ.
    """
    its_bytes = hashlib.sha256(document.kind.encode() + document.content).digest
    if document.kind not in MAIL or any(kind not in _SOUND for kind, _ in found.notices):
        return its_bytes()
    lists = (as_seen(found.headers.get(name, "")).casefold() for name in ("To", "Cc", "Bcc"))
    try:
        people = [sorted(address or name for name, address in getaddresses([one])) for one in lists]
    except RecursionError:
        return its_bytes()
    when = sent_at(found)
    time = when.timestamp() if when and when.tzinfo else found.headers.get("Date")
    names = [one.name for one in found.attachments]
    said = [its_fingerprint, people, time, names, found.links]
    return hashlib.sha256(msgspec.msgpack.encode(said)).digest()


def read_all(
    documents: Sequence[Document], extractor: int | None, cache: Path | None, progress: Progress
) -> tuple[Sequence[Kept], Iterator[tuple[Kept, bytes]]]:
    """What is kept of each document; and `read_once` of each in turn.

    `cache` is a folder. Without one, the results last as long as what is returned.
    """
    entries = entries_of(documents)
    if all(one.kind == "fields" for one in entries):  # they are text already
        in_turn = (read_once(one, extractor) for one in documents)
        return Lazy(len(entries), lambda at: kept(documents[at], extractor)), in_turn
    salt = msgspec.msgpack.encode(how := _set_up(extractor))
    keys = [_key(salt, one) for one in entries]
    store = _Store(cache)
    wanted = [
        at for key, at in dict(zip(keys, range(len(keys)), strict=True)).items() if key not in store
    ]
    batches = list(_batches(wanted, lambda at: size_of(entries[at])))
    work = (([_unread(documents[at]) for at in batch], extractor, how) for batch in batches)
    done = 0
    progress("Reading the documents", done, len(wanted))
    results = spread(_packed, work, len(batches) >= _WORTH_SPREADING)
    for batch, packed in zip(batches, results, strict=True):
        store.add([(keys[at], *one) for at, one in zip(batch, packed, strict=True)])
        progress("Reading the documents", done := done + len(batch), len(wanted))
    in_turn = ((store[key], store.text(key)) for key in keys)
    return Lazy(len(keys), lambda at: store[keys[at]]), in_turn


def usual_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "minimal-disclosure")


def delete_cache(folder: Path) -> None:
    """All the extracted text in the folder, of every format. It is extracted again when needed."""
    for path in folder.glob("texts-*.sqlite*"):
        path.unlink(missing_ok=True)


def _key(salt: bytes, entry: Entry) -> bytes:
    carried = msgspec.msgpack.encode([entry.text, entry.about]) if has_text(entry) else b""
    return hashlib.sha256(salt + entry.kind.encode() + sha256_of(entry) + carried).digest()


def _unread(document: Document) -> Document:
    """Unless it has been read, it loses its `about`, so that this machine runs OCR itself."""
    return document if document.text else Document(document.id, document.content, document.kind)


def _batches(places: list[int], size: Callable[[int], int]) -> Iterator[list[int]]:
    batch, filled = [], 0
    for at in places:
        batch.append(at)
        filled += size(at)
        if filled >= _BATCH_BYTES or len(batch) == _BATCH_DOCUMENTS or at == places[-1]:
            yield batch
            batch, filled = [], 0


def _set_up(extractor: int | None) -> dict[str, object]:
    """All on this machine that the text depends on."""
    scans = {"Tesseract": ocr.version(), "DISCLOSE_OCR_LANGUAGES": ocr.LANGUAGES}
    bounds = {"the parsers' limits": (limits.PARSER_SECONDS, limits.PARSER_BYTES)}
    return {**extractor_versions(extractor), **scans, **bounds}


def _packed(
    documents: list[Document], extractor: int | None, how: dict[str, object]
) -> list[tuple[bytes, bytes]]:
    if other := [name for name, ours in _set_up(extractor).items() if ours != how.get(name)]:
        raise NotSetUp(f"a worker of the cluster differs from this machine in {', '.join(other)}")
    read = (read_once(one, extractor) for one in documents)
    return [(zlib.compress(msgspec.msgpack.encode(one), 1), text) for one, text in read]


class _Store:
    _decoder = msgspec.msgpack.Decoder(Kept)

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / f"texts-{FORMAT}.sqlite" if folder else ""  # "" is a temporary one
        with self._reporting():
            if folder:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
            self._file = sqlite3.connect(self._path, timeout=600, check_same_thread=False)
            weakref.finalize(self, self._file.close)
            columns = "key BLOB PRIMARY KEY, value BLOB, text BLOB"
            self._file.execute(f"CREATE TABLE IF NOT EXISTS kept ({columns})")

    def __contains__(self, key: bytes) -> bool:
        with self._reporting():
            return bool(self._file.execute("SELECT 1 FROM kept WHERE key = ?", [key]).fetchall())

    def __getitem__(self, key: bytes) -> Kept:
        with self._reporting():
            rows = self._file.execute("SELECT value FROM kept WHERE key = ?", [key]).fetchall()
            return self._decoder.decode(zlib.decompress(rows[0][0]))

    def text(self, key: bytes) -> bytes:
        with self._reporting():
            rows = self._file.execute("SELECT text FROM kept WHERE key = ?", [key]).fetchall()
            return bytes(rows[0][0])

    def add(self, rows: list[tuple[bytes, bytes, bytes]]) -> None:
        with self._reporting(), self._file:
            self._file.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", rows)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
            where = self._path or "a temporary file"
            fix = "make room, or delete it if it is damaged"
            raise NotSetUp(f"cannot keep the extracted text in {where}: {error}; {fix}") from None
