"""What is taken from one document, and what its readers share while they work."""

from dataclasses import dataclass, field
from typing import NamedTuple

from protocol.documents import limits
from protocol.sealing import Document


class Attachment(NamedTuple):
    name: str
    media_type: str
    size: int
    text: str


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


class Reading:
    """One document's notices and allowances, which all its attachments draw on."""

    def __init__(self) -> None:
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


def well_formed(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
