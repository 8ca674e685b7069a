"""The documents that this package builds, and does not find as files.

- `fields`: a record's text columns, as a JSON object.
- `family`: a parent and its attachments, as a zip.
- A note that stands for what is too large to seal, or for the unread rest of a container.
"""

import io
import re
import zipfile
from collections.abc import Iterable

import msgspec

from protocol.documents.containers import unopened
from protocol.documents.extracted import UNOPENED, paragraphs
from protocol.documents.kinds import DocumentKind, OwnText, kind_of
from protocol.documents.readers.job import ReadingJob
from protocol.limits import MAX_DOCUMENT_BYTES
from protocol.sealing import OVERSIZED, Document, Kind

_STAND_IN = b"This note stands for what was not read of "


def bundle(files: Iterable[tuple[str, bytes]]) -> bytes:
    """A `family` of these names and contents, the parent first. It is the same every time."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files:
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


def unbundled(data: bytes) -> list[tuple[str, bytes]]:
    """The files that `bundle` was given. Raises if they would unpack to more than `data`."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        size = sum(entry.file_size for entry in entries)
        if size > len(data) or any(entry.compress_type for entry in entries):
            raise ValueError("a family is never compressed")
        return [(entry.filename, archive.read(entry)) for entry in entries]


def placeholder(id: str, size: int, kind: Kind, head: bytes) -> Document:
    """A note for a document that is too large to seal. A message keeps the headers in `head`."""
    headers = re.split(rb"\r?\n\r?\n", head)[0] + b"\n\n" if kind == "message" else b""
    note = f"This {kind} has {size:,} bytes, past the limit of {MAX_DOCUMENT_BYTES:,}.\n"
    return Document(id, headers + note.encode(), OVERSIZED)


def stand_in(id: str, size: int) -> bytes:
    """A note for a container that was read in part. To deliver that would give away its files."""
    return _STAND_IN + f"{id}, which has {size:,} bytes, and is not deposited.\n".encode()


def true_size(document: Document) -> int:
    """The bytes of the document or, if it is one of those notes, of what it stands for."""
    said = re.search(rb"has ([\d,]+) bytes, [^\n]*\n\Z", document.content[-200:])
    if said and (document.kind == OVERSIZED or document.content.startswith(_STAND_IN)):
        return int(said[1].replace(b",", b""))
    return len(document.content)


def _read_fields(data: bytes, job: ReadingJob) -> OwnText:
    cells = msgspec.json.decode(data, type=dict[str, str])
    return OwnText(job.keep(paragraphs(*cells.values())), {})


def _read_family(data: bytes, job: ReadingJob) -> OwnText:
    (name, parent), *attachments = unbundled(data)
    if cause := unopened.why_not_one(name, io.BytesIO(parent)):
        job.note(UNOPENED, cause)
    own = job.read(kind_of(name, parent, job.kinds), parent)
    job.attach_all(attachments)
    return own


def _read_placeholder(data: bytes, job: ReadingJob) -> OwnText:
    job.note("limit", "it is too large to seal, so only a note of it is deposited")
    return OwnText("", {})


FIELDS = DocumentKind(".json", read_parts=_read_fields)
FAMILY = DocumentKind(".zip", read_parts=_read_family)
PLACEHOLDER_NOTE = DocumentKind(".txt", read_parts=_read_placeholder)
