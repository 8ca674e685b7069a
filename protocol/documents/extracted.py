"""What is taken from one document, and what its readers share while they work."""

import hashlib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from protocol.documents import limits
from protocol.errors import LOCAL_FAULTS
from protocol.sealing import About, Document, Kind
from protocol.tables.column import well_formed


class Attachment(NamedTuple):
    name: str
    media_type: str
    size: int
    text: str


class Member(NamedTuple):
    """One of a document's family: an attachment, or a file within one."""

    name: str
    kind: Kind
    size: int
    sha256: str
    depth: int
    """1 for the document's own attachments."""
    fingerprint: bytes


class Part(NamedTuple):
    """A document or one of its attachments, with its own words alone."""

    name: str
    kind: Kind
    content: bytes
    depth: int
    """0 for the document itself."""
    headers: dict[str, str]
    body: str


@dataclass(frozen=True)
class Extracted:
    text: str
    """All that is featurised: subject, sender, recipients, body and attachments."""
    body: str
    """For display."""
    headers: dict[str, str] = field(default_factory=dict)
    attachments: list[Attachment] = field(default_factory=list)
    notices: list[tuple[str, str]] = field(default_factory=list)
    """Each is a kind and a detail."""
    enclosed: list[Document] = field(default_factory=list, repr=False)
    """Every attachment, at any depth, as a document of its own."""
    family: list[Member] = field(default_factory=list)
    """From version 2 on: the same, by name, kind and hash."""
    ocr: dict[str, str] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)
    """These two are as in `About`."""
    attached: list[Part] = field(default_factory=list, repr=False)
    """In the order of `family`."""
    links: list[str] = field(default_factory=list, repr=False)
    """Where its hyperlinks lead. The text does not show that."""


class DocumentKind(NamedTuple):
    """How documents of one kind are recognised, read and named."""

    suffix: str
    """Of its file in a production."""
    read: Callable[[bytes, str | None, "Reading"], str] | None = None
    """Takes the bytes and the charset that a message declares for them. It may raise."""
    read_parts: Callable[[bytes, "Reading"], Extracted] | None = None
    """In place of `read`, for a document that is more than one text."""
    named: tuple[str, ...] = ()
    """The suffixes that show it, in lower case and with no dot."""
    signature: bytes = b""
    """First bytes that show it, whatever its name."""
    media_types: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    """The installed packages whose version can change its text."""
    hints: tuple[bytes, ...] = ()
    """First bytes that show it, if its name does not."""


Kinds = Mapping[Kind, DocumentKind]


class Reading:
    """One document's notices and allowances, which all its attachments draw on."""

    def __init__(self, kinds: Kinds | None = None, about: About | None = None) -> None:
        """With `about`, nothing is read that another machine could read otherwise."""
        self.kinds, self.about = kinds or {}, about
        self.depth = 0
        self.family: list[Member] = []
        self.attached: list[Part] = []
        self.ocr: dict[str, str] = {}
        self.failed: list[str] = []
        self.links: list[str] = []
        self.notices: list[tuple[str, str]] = []
        self.enclosed: list[Document] = []
        self.parts = limits.MAX_MIME_PARTS
        self.pages = limits.MAX_PDF_PAGES
        self.operations = limits.MAX_PDF_OPERATIONS
        self.unpacked = limits.MAX_UNPACKED_BYTES
        self.characters = limits.MAX_TEXT_CHARACTERS

    def note(self, kind: str, detail: str) -> None:
        self.notices.append((kind, detail))

    def unpack(self, size: int) -> bool:
        """Whether `size` more bytes may be read."""
        self.unpacked -= size
        if self.unpacked < 0:
            self.note("limit", f"it unpacks to more than {limits.MAX_UNPACKED_BYTES:,} bytes")
        return self.unpacked >= 0

    def keep(self, text: str) -> str:
        """As much of the text as is still allowed, in a form that UTF-8 can hold."""
        if len(text) > self.characters:
            self.note("limit", f"text past {limits.MAX_TEXT_CHARACTERS:,} characters is not read")
            text = text[: self.characters]
        self.characters -= len(text)
        return well_formed(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def file_text(kind: Kind, data: bytes, reading: Reading, charset: str | None = None) -> str:
    """The text of a file that is no message, whether it stands alone or is attached."""
    known = reading.kinds.get(kind)
    try:
        return reading.keep(known.read(data, charset, reading)) if known and known.read else ""
    except LOCAL_FAULTS:
        raise
    except Exception:  # damaged files make the libraries raise all sorts
        reading.note("unreadable", f"the {kind.upper()} is damaged or needs a password")
        return ""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def wordless(found: Extracted) -> list[tuple[str, str]]:
    """The notice for a document that has no text, or none below its headers."""
    if not found.text:
        return [("no text", "the document has no text that can be read")]
    if not found.body and not any(attachment.text for attachment in found.attachments):
        return [("no body", "only the headers have text that can be read")]
    return []


READ_IN_FULL = ("guessed charset", "From line", "renamed", "read by OCR")
"""The kinds of notice after which no part of a document is unread."""
MAIL = ("message", "emlx", "msg", "tnef", "smime")
_WORDS_ONLY = ("text", "html", *MAIL)


def fingerprint(document: Document, found: Extracted) -> bytes:
    """Equal for copies. Those of a message differ in routing, line ends and transfer encoding.

    So a message is its sender, subject, body and attachments, and a file is its text.
    """
    texts = [found.headers.get("From", ""), found.headers.get("Subject", ""), found.body]
    texts += [attachment.text for attachment in found.attachments]
    files = [one.content for one in found.enclosed if one.kind not in _WORDS_ONLY]
    said = [list(map(as_seen, texts)), files] if found.text else document.content
    return hashlib.sha256(msgspec.msgpack.encode(said)).digest()


def as_seen(text: str) -> str:
    """Without what a reader cannot see: the kind of white space, and characters of no width."""
    if not text.isascii():
        unseen = {ord(c): None for c in set(text) if unicodedata.category(c) == "Cf"}
        text = unicodedata.normalize("NFKC", text.translate(unseen))
    return " ".join(text.split())
