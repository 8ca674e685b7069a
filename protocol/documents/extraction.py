"""From a document's original bytes to its text, alike for the producer and the requester."""

import platform
from dataclasses import replace
from importlib.metadata import version

from protocol.documents import version1
from protocol.documents.extracted import Attachment, Extracted, Kinds, Reading, file_text
from protocol.errors import BadInput
from protocol.limits import MAX_DOCUMENT_BYTES
from protocol.sealing import Document, Kind

__all__ = ["Attachment", "Extracted", "extract", "extractor_versions"]

EXTRACTORS: dict[int, Kinds] = {
    1: version1.KINDS,
}
"""The kinds that each version reads. A featuriser pins one, so a released version never changes.

To add a kind, add a version: `2: {**version1.KINDS, "rtf": rtf.KIND},`.
"""


def kinds_of(extractor: int | None = None) -> Kinds:
    """By default, those of the newest version."""
    if extractor is not None and extractor not in EXTRACTORS:
        raise BadInput(f"version {extractor} of text extraction is not in this release")
    return EXTRACTORS[extractor or max(EXTRACTORS)]


def extract(document: Document, extractor: int | None = None) -> Extracted:
    """Depends on the version, kind and content only. The bytes are untrusted, so none raise."""
    reading = Reading(kinds_of(extractor))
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


def extractor_versions(extractor: int | None = None) -> dict[str, str]:
    """All whose version can change the text. Python's stands for its email package."""
    number = extractor or max(EXTRACTORS)
    versions = {name: _installed(name) for name in libraries(number)}
    # Version 1 goes unsaid, so that its featurisers keep their bytes and digests.
    return versions if number == 1 else versions | {"extractor": str(number)}


def libraries(extractor: int) -> list[str]:
    return [name for known in kinds_of(extractor).values() for name in known.libraries]


def file_suffix(kind: Kind) -> str:
    known = kinds_of().get(kind)
    return known.suffix if known else ".bin"


def _installed(library: str) -> str:
    if library == "libxml2":
        from lxml import etree

        return ".".join(map(str, etree.LIBXML_VERSION))
    return platform.python_version() if library == "python" else version(library)


def _read(document: Document, reading: Reading) -> Extracted:
    if (known := reading.kinds.get(document.kind)) and known.read_parts:
        return known.read_parts(document.content, reading)
    text = file_text(document.kind, document.content, reading)
    return Extracted(text, text)
