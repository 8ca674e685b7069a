"""A document's attachments, each read as a document and known by its name, kind and hash."""

import hashlib
import io
import zipfile
from collections.abc import Iterable
from dataclasses import replace

from protocol.documents import containers, limits
from protocol.documents.containers import UNOPENED
from protocol.documents.extracted import (
    MAIL,
    Attachment,
    Extracted,
    Member,
    Part,
    Reading,
    file_text,
    fingerprint,
    paragraphs,
)
from protocol.documents.kinds import kind_of, suffix
from protocol.documents.mbox import holds_several
from protocol.errors import LOCAL_FAULTS
from protocol.sealing import Document, Kind
from protocol.tables.messages import quoted


def kind_of_part(name: str, media_type: str, data: bytes, reading: Reading) -> Kind:
    """Many programs send every file as application/octet-stream, so the file is asked first."""
    named = kind_of(name, data, reading.kinds)
    if named != "other" and (suffix(name) or reading.kinds[named].signature):
        return named
    for kind, known in reading.kinds.items():
        if media_type in known.media_types:
            return kind
    # A multipart comes here when its boundary is missing.
    if media_type.startswith(("text/", "message/", "multipart/")):
        return "text"
    return named if media_type in ("", "application/octet-stream") or named != "text" else "other"


def enclose(
    name: str, data: bytes, reading: Reading, media_type: str = "", charset: str | None = None
) -> Attachment:
    kind = kind_of_part(name, media_type, data, reading)
    place, first = len(reading.family), len(reading.enclosed)
    found = read_within(kind, data, reading, charset)
    cause = containers.why_shut(name, io.BytesIO(data))
    if cause or holds_several(io.BytesIO(data)):
        which = quoted(name) if name else "an unnamed part"
        reading.note(UNOPENED, f"{which}: {cause or containers.SEVERAL_MESSAGES}")
    document = Document(name[:200] or media_type or kind, data, kind)
    its = fingerprint(document, replace(found, enclosed=reading.enclosed[first:]))
    sha256, depth = hashlib.sha256(data).hexdigest(), reading.depth + 1
    reading.family.insert(place, Member(name, kind, len(data), sha256, depth, its))
    reading.attached.insert(place, Part(name, kind, data, depth, found.headers, found.body))
    reading.enclosed.append(document)
    if not found.text:
        what = f"{quoted(name) if name else 'an unnamed part'} ({quoted(media_type or kind)})"
        reading.note("attachment with no text", f"{what}, {len(data):,} bytes")
    return Attachment(name, media_type or kind, len(data), found.text)


def read_within(kind: Kind, data: bytes, reading: Reading, charset: str | None = None) -> Extracted:
    """A fault costs this file its text, and no other."""
    known = reading.kinds.get(kind)
    if not known or not known.read_parts:
        text = file_text(kind, data, reading, charset)
        return Extracted(text, text)
    if reading.depth >= limits.MAX_MIME_DEPTH:
        note_unopened(reading, f"files nested past {limits.MAX_MIME_DEPTH} levels are not read")
    elif kind not in MAIL or reading.unpack(len(data)):
        reading.depth += 1
        try:
            return known.read_parts(data, reading)
        except LOCAL_FAULTS:
            raise
        except Exception:
            reading.note("unreadable", f"the {kind.upper()} is damaged or needs a password")
        finally:
            reading.depth -= 1
    else:
        reading.note(UNOPENED, "its attached messages are too large to read in full")
    return Extracted("", "")


def note_unopened(reading: Reading, detail: str) -> None:
    """For a limit that leaves whole files unread."""
    reading.note("limit", detail)
    reading.note(UNOPENED, detail)


def enclose_all(files: Iterable[tuple[str, bytes]], reading: Reading) -> list[Attachment]:
    attachments = []
    for name, data in files:
        reading.parts -= 1
        if reading.parts < 0:
            note_unopened(reading, f"files past {limits.MAX_MIME_PARTS:,} are not read")
            break
        attachments.append(enclose(name, data, reading))
    return attachments


def with_attachments(found: Extracted, attachments: list[Attachment]) -> Extracted:
    text = paragraphs(found.text, *(one.text for one in attachments))
    return Extracted(text, found.body, found.headers, found.attachments + attachments)


def bundle(files: Iterable[tuple[str, bytes]]) -> bytes:
    """A `family`: the parent and then its attachments, in a zip that is the same every time."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files:
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


def unbundled(data: bytes) -> list[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        if any(one.compress_type for one in entries) or sum(e.file_size for e in entries) > len(
            data
        ):
            raise ValueError("a family is never compressed")
        return [(one.filename, archive.read(one)) for one in entries]


def read_family(data: bytes, reading: Reading) -> Extracted:
    (name, parent), *others = unbundled(data)
    if cause := containers.why_not_one(name, io.BytesIO(parent)):
        reading.note(UNOPENED, cause)
    reading.depth -= 1  # the parent is the document itself
    found = read_within(kind_of(name, parent, reading.kinds), parent, reading)
    reading.depth += 1
    return with_attachments(found, enclose_all(others, reading))


def read_placeholder(data: bytes, reading: Reading) -> Extracted:
    reading.note("limit", "it is too large to seal, so only a note of it is deposited")
    return Extracted("", "")
