"""From a document's original bytes to its text, which the producer then seals with it."""

import platform
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from protocol.documents import version1, version2
from protocol.documents.extracted import Attachment, Extracted, Kinds, Reading, file_text, wordless
from protocol.documents.sealed_text import sealed_parts
from protocol.errors import LOCAL_FAULTS, BadInput, NotSetUp
from protocol.limits import MAX_DOCUMENT_BYTES
from protocol.sealing import About, Document, Kind

__all__ = ["Attachment", "Extracted", "extract", "extractor_versions"]

EXTRACTORS: dict[int, Kinds] = {
    1: version1.KINDS,
    2: version2.KINDS,
}
"""The kinds that each version reads. A featuriser pins one, so a released version never changes.

To add a kind, add a version: `3: {**version2.KINDS, "epub": epub.KIND},`.
"""


def kinds_of(extractor: int | None = None) -> Kinds:
    """By default, those of the newest version."""
    if extractor is not None and extractor not in EXTRACTORS:
        raise BadInput(f"version {extractor} of text extraction is not in this release")
    return EXTRACTORS[extractor or max(EXTRACTORS)]


def extract(document: Document, extractor: int | None = None) -> Extracted:
    """Parses the original, whatever text it carries. Only a machine that is not set up raises.

    With `document.about`, the text of scans is taken from there. Without, it runs OCR.
    """
    reading = Reading(kinds_of(extractor), document.about)
    found = Extracted("", "")
    if len(document.content) > MAX_DOCUMENT_BYTES:
        reading.note("limit", f"it is larger than {MAX_DOCUMENT_BYTES:,} bytes")
    else:
        try:
            found = _read(document, reading)
        except LOCAL_FAULTS:
            raise
        except Exception:
            reading.note("unreadable", f"the content is not of the kind {document.kind!r}")
    reading.notices += wordless(found)
    names = "enclosed", "family", "ocr", "failed", "attached", "links"
    gathered = {name: getattr(reading, name) for name in names}
    return replace(found, notices=list(dict.fromkeys(reading.notices)), **gathered)


def extract_deposited(document: Document, extractor: int | None = None) -> Extracted:
    """What is sealed with the document, and so the same on every machine.

    A document of format 1 or 2 is parsed, with the producer's OCR. That may raise NotSetUp.
    """
    if document.text:
        return sealed_parts(document)[1]
    said = document.about or About()
    found = extract(Document(document.id, document.content, document.kind, said), extractor)
    if not set(found.failed) <= set(said.failed):
        raise NotSetUp(
            "a parser failed here on a file that the producer read; raise DISCLOSE_PARSER_SECONDS "
            "or DISCLOSE_PARSER_MEGABYTES, and run this again"
        )
    return found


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


@cache
def _installed(library: str) -> str:
    if library == "libxml2":
        from lxml import etree

        return ".".join(map(str, etree.LIBXML_VERSION))
    try:
        return platform.python_version() if library == "python" else version(library)
    except PackageNotFoundError:
        raise NotSetUp(f"{library} is not installed; install this package again") from None


def _read(document: Document, reading: Reading) -> Extracted:
    if (known := reading.kinds.get(document.kind)) and known.read_parts:
        return known.read_parts(document.content, reading)
    text = file_text(document.kind, document.content, reading)
    return Extracted(text, text)
