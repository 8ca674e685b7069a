"""A document as its parts, which are read, numbered and withheld one by one."""

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from protocol.documents.extracted import MAIL, Extracted, Part
from protocol.documents.extraction import extract_deposited, file_suffix, kinds_of
from protocol.documents.kinds import kind_of, suffix
from protocol.documents.version2.family import unbundled
from protocol.sealing import Document, Kind

_PEOPLE = re.compile(r'(?:"[^"]*"|[^,;])+')
_KINDS = {"fields": "record", "text": "text file", "other": "file", "unnamed": "file"}


def read_parts(document: Document, extractor: int | None = None) -> tuple[list[Part], Extracted]:
    """The document itself, and then each attachment before those within it."""
    name, kind, content = document.id, document.kind, document.content
    if kind == "family":  # a redacted document is one, whatever the version
        extractor = extractor and max(extractor, 2)
        with suppress(Exception):  # it is the producer's zip, and `extract` tells of any damage
            name, content = unbundled(content)[0]
            kind = kind_of(name, content, kinds_of(extractor))
    found = extract_deposited(document, extractor)
    attached = found.attached or [
        read_parts(one, extractor)[0][0]._replace(depth=1) for one in found.enclosed
    ]
    return [Part(name, kind, content, 0, found.headers, found.body), *attached], found


def native_suffix(name: str, kind: Kind) -> str:
    """The name's own, unless the content is known to be of another kind."""
    own, known = suffix(name), kinds_of().get(kind)
    is_kept = own and (not known or own in known.named or kind == "unnamed")
    return f".{own}" if is_kept else file_suffix(kind)


def file_name(part: Part) -> str:
    """With no folder, nothing that a file system refuses, and the suffix of its kind."""
    last = part.name.replace("\\", "/").rpartition("/")[2][-200:]
    name = "".join(c if c.isprintable() and c not in ':*?"<>|' else "_" for c in last)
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
