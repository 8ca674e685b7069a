"""A document as a reviewer reads it: part by part, with pictures, and with plain notices."""

import csv
import hashlib
import io
import struct
from collections.abc import Sequence
from contextlib import suppress

from protocol.documents.extracted import Extracted, Part
from protocol.documents.kinds import suffix
from protocol.documents.parts import file_name, kind_in_words, read_parts
from protocol.documents.version2 import sandbox
from protocol.documents.version2.parsed import Job
from protocol.errors import BadInput
from protocol.sealing import Document

_VISIBLE = ("pdf", "png", "jpeg", "tiff", "gif", "bmp")
_GARBLED = "Some letters may be wrong, because the file does not say clearly how they are stored."
_NOTICES = {
    "no text": "No text could be read from this document. Look at its picture, or download it.",
    "no body": "This message has no text below its heading.",
    "attachment with no text": "No text could be read from an attachment: {}.",
    "page with no text": "Some pages gave no text, so a search will not find what is on them.",
    "read by OCR": "The producer's computer read some text from a picture. Trust the picture.",
    "unreadable": "Something in it could not be read: {}.",
    "limit": "It is too large to show in full: {}. Download it to see the rest.",
    "broken MIME part": "This message is damaged, so some of it may look garbled.",
    "formula with no value": "Some cells of a spreadsheet were saved without their results.",
    **dict.fromkeys(("guessed charset", "unknown charset", "damaged text"), _GARBLED),
}


def displayed(document: Document, columns: Sequence[str]) -> Extracted:
    """A row's values stand where headers do."""
    return with_parts(document, columns)[1]


def with_parts(document: Document, columns: Sequence[str]) -> tuple[list[Part], Extracted]:
    if document.kind != "row":
        return read_parts(document)
    found = _row(document.content, columns)
    return [Part(document.id, "row", document.content, 0, found.headers, "")], found


def _row(content: bytes, columns: Sequence[str]) -> Extracted:
    count, rest = divmod(len(content), 8)
    if rest or not count or (columns and count != len(columns)):
        problem = f"its {len(content):,} bytes are not a row of this table"
        return Extracted("", "", notices=[("unreadable", problem)])
    names = columns or [f"column {position + 1}" for position in range(count)]
    values = (repr(one).removesuffix(".0") for one in struct.unpack(f"<{count}d", content))
    cells = dict(zip(names, values, strict=True))
    return Extracted(", ".join(f"{name} = {value}" for name, value in cells.items()), "", cells)


def in_plain_words(notices: Sequence[tuple[str, str]]) -> list[str]:
    return list(dict.fromkeys(_NOTICES.get(kind, "{}").format(detail) for kind, detail in notices))


def described(part: Part) -> dict[str, object]:
    return {
        "name": file_name(part),
        "kind": kind_in_words(part.kind),
        "size": len(part.content),
        "sha256": hashlib.sha256(part.content).hexdigest(),
        "depth": part.depth,
        "headers": list(part.headers.items()),  # JavaScript would reorder numeric keys
        "body": _with_tabs(part.body) if suffix(part.name) == "csv" else part.body,
        "visible": part.kind in _VISIBLE,
    }


def _with_tabs(text: str) -> str:
    """The page shows lines with tabs as a table."""
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(text), strict=True)
        return "\n".join("\t".join(" ".join(cell.split()) for cell in row) for row in rows)
    return text


def page_count(part: Part) -> int:
    found = sandbox.run(Job(part.content, picture=0)) if part.kind in _VISIBLE else None
    return found.page_count if found else 0


def picture(part: Part, page: int) -> bytes:
    """A PNG that is drawn here, so the browser never parses the producer's file."""
    found = sandbox.run(Job(part.content, picture=page)) if part.kind in _VISIBLE else None
    if not (found and found.files):
        raise BadInput("this page cannot be drawn")
    return found.files[0][1]
