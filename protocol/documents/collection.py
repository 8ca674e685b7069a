"""A path as documents, their texts, and notices of whatever could not be read."""

import collections.abc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from protocol.documents import archives, pst
from protocol.documents.extraction import kinds_of
from protocol.documents.gathering import Gathering, Notice
from protocol.documents.kinds import HEAD_BYTES, kind_of, suffix
from protocol.documents.load_files import Records
from protocol.documents.mbox import is_mbox
from protocol.documents.readings import Kept, Lazy, read_all
from protocol.progress import Progress, silent
from protocol.sealing import About, Document
from protocol.shelf import Shelf, Spool, changed, entries_of, shelved, spools_of
from protocol.tables import MAX_BYTES, Table, read_table
from protocol.tables.messages import TEXT, fault, quoted

_TABLES = ("text", "other", "unnamed", "xlsx", "xlsm", "xls", "gz")
"""A file of these kinds, named by itself, is taken for a table."""


@dataclass(frozen=True)
class Collection:
    """Where it is large, its documents and texts are read from disk one at a time."""

    name: str
    documents: Sequence[Document] = field(repr=False)
    texts: Sequence[str] = field(repr=False)
    notices: list[Notice] = field(repr=False)
    folders: list[str] = field(default_factory=list, repr=False)
    """For files and mail: the name of each document's own folder."""
    table: Table | None = field(default=None, repr=False)
    """For records: all their columns, of which only `text_columns` are in the documents."""
    text_columns: tuple[str, ...] = ()
    readings: Sequence[Kept] = field(default=(), repr=False, compare=False)
    identities: list[bytes] = field(default_factory=list, repr=False)
    """For files and mail: equal for duplicates."""
    families: list[str] = field(default_factory=list, repr=False)
    """For a load file: equal for the records of one family."""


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
    is_document = kind_of(name, head, kinds_of()) not in _TABLES
    is_document |= head.startswith(pst.SIGNATURE) or suffix(name) == "ris"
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
    cache: Path | None = None,
) -> Collection:
    """With `text`, each record of a table is a document. `id` and `header` are for tables only.

    `skip` holds files within a folder that are no documents, such as its labels.
    `encoding` is that of a table and of the text files that it names.
    `extractor` is the version of extraction that a saved featuriser pins; by default the newest.
    `cache` is a folder in which to keep the extracted text for another time.
    """
    kinds, is_ris = kinds_of(extractor), suffix(archives.plain_name(path.name)) == "ris"
    table, names, folders, families = None, tuple[str, ...](), list[str](), list[str]()
    found: Records | Gathering
    if text or (is_ris and extractor != 1):
        if is_collection(path) and not is_ris:
            raise fault(str(path), f"this is no table, so it has no columns; leave out {TEXT}")
        expect = [*text, *([id] if id else [])]
        table = read_records(path, expect, text=text, header=header, encoding=encoding)
        names = tuple(
            dict.fromkeys(table.column(name).name for name in text or ("title", "abstract"))
        )
        with _opening(path):
            found = Records(table, names, id, encoding, None if extractor == 1 else kinds)
        families, custodians = found.families, found.custodians
    else:
        with _opening(path):
            found = Gathering(path, skip, kinds, progress)
        folders, custodians = found.folders, []
    entries, notices = found.entries, found.notices
    if not entries:
        why = f" ({quoted(notices[0].id)}: {notices[0].detail})" if notices else ""
        raise fault(str(path), f"there are no documents in it{why}")

    if extractor != 1:
        for at, entry in enumerate(entries):
            folder = folders[at] if folders and "/" in entry.id else ""
            if (held := custodians[at] if custodians else ()) or folder:
                entries[at] = changed(entry, entry.id, About(held, folder))
    read = read_documents(shelved(entries, [found.spool]), progress, extractor, cache)
    return replace(
        read,
        name=str(path),
        notices=notices + read.notices,
        folders=[folder.rpartition("/")[2] for folder in folders],
        table=table,
        text_columns=names,
        identities=[] if table else read.identities,
        families=families,
    )


def read_documents(
    documents: Sequence[Document],
    progress: Progress = silent,
    extractor: int | None = None,
    cache: Path | None = None,
) -> Collection:
    """Each document comes back carrying its text. One that carries it already keeps that."""
    readings, in_turn = read_all(documents, extractor, cache, progress)
    entries, spool = list(entries_of(documents)), Spool(cache if cache and cache.is_dir() else None)
    texts, identities, notices, is_large = [], [], [], isinstance(documents, Shelf)
    for at, (one, text) in enumerate(in_turn):
        entry, read = entries[at], one.found
        if entry.kind != "fields":
            identities.append(one.identity)
        texts += [read.text] * (not is_large)
        notices += [Notice(entry.id, *notice) for notice in read.notices]
        if read.ocr or read.failed:
            said = {"ocr": tuple(read.ocr.items()), "failed": tuple(read.failed)}
            entry = changed(entry, entry.id, structs.replace(entry.about or About(), **said))
        entries[at] = spool.with_text(entry, text) if text else entry
    return Collection(
        "the documents",
        shelved(entries, [spool, *spools_of(documents)]),
        Lazy(len(entries), lambda at: readings[at].found.text) if is_large else texts,
        notices,
        readings=readings,
        identities=identities,
    )


def read_records(path: Path, expect: Sequence[str], **options: Any) -> Table:
    """As `read_table`, whose options it takes."""
    with _opening(path), path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    return read_table(data, str(path), expect=expect, prose=True, **options)


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise fault(str(error.filename or path), f"cannot be read: {error.strerror}") from None
