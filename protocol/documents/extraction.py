"""From a document's original bytes to its text, alike for the producer and the requester."""

import platform
from dataclasses import replace
from importlib.metadata import version

import msgspec

from protocol.documents.extracted import Attachment, Extracted, Reading, paragraphs
from protocol.documents.files import file_text
from protocol.documents.mail import read_message
from protocol.limits import MAX_DOCUMENT_BYTES
from protocol.sealing import Document

__all__ = ["Attachment", "Extracted", "extract", "extractor_versions"]


def extract(document: Document) -> Extracted:
    """Depends on the kind and the content only. The bytes are untrusted, so it never raises."""
    reading = Reading()
    found = Extracted("", "")
    if len(document.content) > MAX_DOCUMENT_BYTES:
        reading.note("limit", f"it is larger than {MAX_DOCUMENT_BYTES:,} bytes")
    else:
        try:
            found = _read(document, reading)
        except Exception:
            reading.note("unreadable", f"the content is not of the kind {document.kind!r}")
    if not found.text:
        reading.note("no text", "the document has no text that can be read")
    elif not found.body and not any(attachment.text for attachment in found.attachments):
        reading.note("no body", "only the headers have text that can be read")
    return replace(found, notices=list(dict.fromkeys(reading.notices)), enclosed=reading.enclosed)


def extractor_versions() -> dict[str, str]:
    """The libraries whose version can change the text. Python's stands for its email package."""
    from lxml import etree

    return {
        "python": platform.python_version(),
        "lxml": version("lxml"),
        "libxml2": ".".join(map(str, etree.LIBXML_VERSION)),
        "pypdf": version("pypdf"),
    }


def _read(document: Document, reading: Reading) -> Extracted:
    if document.kind == "message":
        return read_message(document.content, reading)
    if document.kind == "fields":
        fields = msgspec.json.decode(document.content, type=dict[str, str])
        text = reading.keep(paragraphs(*fields.values()))
    else:
        text = file_text(document.kind, document.content, reading)
    return Extracted(text, text)
