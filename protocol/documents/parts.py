"""A document as its parts, which are read, numbered and withheld one by one."""

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import msgspec

from protocol.documents.extracted import MAIL, Extracted, Part
from protocol.documents.extraction import extract, extract_deposited, file_suffix, kinds_of
from protocol.documents.kinds import kind_of, suffix
from protocol.documents.sealed_text import sealed_parts, with_text
from protocol.documents.version2.family import unbundled
from protocol.sealing import About, Document, Kind

_PEOPLE = re.compile(r'(?:"[^"]*"|[^,;])+')
# Spelt out, since what Python calls printable changes with its version.
_UNFIT = re.compile(
    r'[:*?"<>|\x00-\x1f\x7f-\xa0\xad\u061c\u1680\u180e\u2000-\u200f\u2028-\u202f'
    r"\u205f-\u206f\u3000\ud800-\uf8ff\ufeff\ufff0-\ufffb\ufffe\uffff\U000e0000-\U000e007f]"
)
_KINDS = {"fields": "record", "text": "text file", "other": "file", "unnamed": "file"}


def read_parts(document: Document, extractor: int | None = None) -> tuple[list[Part], Extracted]:
    """The document itself, and then each attachment before those within it.

    They are the sealed ones. Only a document of format 1 or 2 is parsed.
    """
    if document.text:
        return sealed_parts(document)
    if document.kind == "family":  # a redacted document is one, whatever the version
        extractor = extractor and max(extractor, 2)
    found = extract_deposited(document, extractor)
    return parts_of(document, found, extractor), found


def parts_of(document: Document, found: Extracted, extractor: int | None = None) -> list[Part]:
    """The parts of a document in which `extract` has found this."""
    name, kind, content = document.id, document.kind, document.content
    if kind == "family":
        with suppress(Exception):  # it is the producer's zip, and `extract` tells of any damage
            name, content = unbundled(content)[0]
            kind = kind_of(name, content, kinds_of(extractor))
    attached = found.attached or [
        read_parts(one, extractor)[0][0]._replace(depth=1) for one in found.enclosed
    ]
    return [Part(name, kind, content, 0, found.headers, found.body), *attached]


def carrying_text(document: Document, found: Extracted | None = None) -> Document:
    """The document as it is deposited: with what `extract` finds in it, or has `found`."""
    found = found or extract(document)
    if found.ocr or found.failed:
        said = {"ocr": tuple(found.ocr.items()), "failed": tuple(found.failed)}
        about = msgspec.structs.replace(document.about or About(), **said)
        document = msgspec.structs.replace(document, about=about)
    parts = parts_of(document, found)
    return with_text(document, parts, found.notices, found.links, stands_alone(document, parts))


def stands_alone(document: Document, parts: list[Part]) -> bool:
    """Whether it is a load file's family in which every attachment is a file beside the parent."""
    if document.kind != "family" or parts[0].content is document.content:
        return False
    beside = [content for _, content in unbundled(document.content)[1:]]
    return beside == [one.content for one in parts if one.depth == 1]


def native_suffix(name: str, kind: Kind) -> str:
    """The name's own, unless the content is known to be of another kind."""
    own, known = suffix(name), kinds_of().get(kind)
    is_kept = own and (not known or own in known.named or kind == "unnamed")
    return f".{own}" if is_kept else file_suffix(kind)


def file_name(part: Part) -> str:
    """With no folder, nothing that a file system refuses, and the suffix of its kind."""
    last = part.name.replace("\\", "/").rpartition("/")[2][-200:]
    name = _UNFIT.sub("_", last)
    ending = native_suffix(name, part.kind)
    return name if name.lower().endswith(ending) else f"{name or 'unnamed'}{ending}"


def kind_in_words(kind: Kind) -> str:
    return "e-mail" if kind in MAIL else _KINDS.get(kind, f"{kind.upper()} file")


def own_text(part: Part) -> str:
    heading = "".join(f"{name}: {value}\n" for name, value in part.headers.items())
    return f"{heading}\n{part.body}" if heading else part.body


def time_sent(headers: Mapping[str, str]) -> str:
    """As YYYY-MM-DD HH:MM:SS in UTC, or empty. A time with no zone is taken to be in UTC."""
    with suppress(ValueError, OverflowError):
        when = parsedate_to_datetime(headers.get("Date", ""))
        when = when.astimezone(datetime.UTC) if when.tzinfo else when
        return when.replace(tzinfo=None).isoformat(" ")
    return ""


def people(header: str) -> str:
    """With semicolons between them. A decoded name, such as Doe, Jo, may hold a bare comma."""
    names: list[str] = []
    for piece in filter(None, map(str.strip, _PEOPLE.findall(header))):
        if names and re.fullmatch(r"[^\s@<]+", names[-1]) and re.match(r'[^"<]+<', piece):
            piece = f"{names.pop()}, {piece}"
        names.append(piece)
    return "; ".join(names)
