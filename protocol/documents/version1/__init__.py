"""Version 1 of extraction, which is frozen.

The requester recomputes each row from a document's bytes. If anything here gave other text, or
took a file for another kind, an honest producer with a saved featuriser would get the blame.
Mend faults in a later version.
"""

import msgspec

from protocol.documents.extracted import DocumentKind, Extracted, Kinds, Reading, paragraphs
from protocol.documents.version1.charsets import decode
from protocol.documents.version1.docx import docx_text
from protocol.documents.version1.html import html_text
from protocol.documents.version1.mail import read_message
from protocol.documents.version1.pdf import pdf_text


def _read_fields(data: bytes, reading: Reading) -> Extracted:
    text = reading.keep(paragraphs(*msgspec.json.decode(data, type=dict[str, str]).values()))
    return Extracted(text, text)


# The order of the libraries is in a featuriser's digest.
KINDS: Kinds = {
    "fields": DocumentKind(".json", read_parts=_read_fields),
    "message": DocumentKind(
        ".eml",
        read_parts=read_message,
        named=("eml",),
        media_types=("message/rfc822", "message/global"),
        libraries=("python",),
    ),
    "text": DocumentKind(".txt", decode, named=("txt", "text", "md", "log", "csv", "tsv")),
    "html": DocumentKind(
        ".html",
        html_text,
        named=("html", "htm", "xhtml"),
        media_types=("text/html", "application/xhtml+xml"),
        libraries=("lxml", "libxml2"),
    ),
    "pdf": DocumentKind(
        ".pdf",
        pdf_text,
        named=("pdf",),
        signature=b"%PDF-",
        media_types=("application/pdf",),
        libraries=("pypdf",),
    ),
    "docx": DocumentKind(
        ".docx",
        docx_text,
        named=("docx", "docm"),
        media_types=("application/vnd.openxmlformats-officedocument.wordprocessingml.document",),
        libraries=("lxml", "libxml2"),
    ),
}
