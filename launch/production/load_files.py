"""The indexes that review platforms import: a record for each document and each attachment."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from launch.files import csv_bytes
from launch.production.files import digit
from launch.production.numbering import Family, text_path
from protocol.documents.extracted import Extracted, Part
from protocol.documents.parts import file_name, kind_in_words, people, time_sent
from protocol.documents.redaction import PLACEHOLDER
from protocol.sealing import About, Document

INDEX_DAT = "index.dat"
INDEX_CSV = "index.csv"

FIELDS = (
    *("BEGBATES", "ENDBATES", "DOCID"),
    *("FROM", "TO", "CC", "BCC", "DATE", "SUBJECT", "MESSAGEID"),
    *("ATTACHNAMES", "ATTACHCOUNT", "NATIVEPATH", "TEXTPATH", "MD5", "SHA256", "RESPONSIVE"),
    *("BEGATTACH", "ENDATTACH", "PARENTBATES", "CUSTODIAN", "ALLCUSTODIANS", "FOLDER"),
    *("DUPLICATES", "FILENAME", "FILETYPE", "TIMEZONE", "PRIVILEGE", "CONFIDENTIALITY"),
)

_LINE_END = re.compile(r"\r\n|[\r\n\x85\u2028\u2029]")
_DAT_CELL = re.compile("(?:þ[^þ]*þ)++")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


def index_lines(family: Family, legend: str = "") -> Iterator[list[str]]:
    about, parts, numbers = family.document.about or About(), family.parts, family.numbers
    latest: dict[int, int] = {}  # by depth
    parents = []
    for at, part in enumerate(parts):
        parents.append(latest.get(part.depth - 1, 0) if at else None)
        latest[part.depth] = at
    for at, (part, bates, parent) in enumerate(zip(parts, numbers, parents, strict=True)):
        attached = [one for one, its in zip(parts, parents, strict=True) if its == at]
        yield [
            bates,
            bates,  # a native file has no pages, so it ends where it begins
            family.document.id + f"#attachment{at}" * bool(at),
            *(people(part.headers.get(name, "")) for name in ("From", "To", "Cc", "Bcc")),
            time_sent(part.headers),
            *(part.headers.get(name, "") for name in ("Subject", "Message-ID")),
            "; ".join(map(file_name, attached)),
            str(len(attached)),
            family.path(at),
            text_path(bates),
            hashlib.md5(part.content, usedforsecurity=False).hexdigest(),
            hashlib.sha256(part.content).hexdigest(),
            str(digit(family.label)),
            numbers[0],
            numbers[-1],
            "" if parent is None else numbers[parent],
            "".join(about.custodians[:1]),
            "; ".join(about.custodians),
            about.folder,
            "; ".join(about.duplicates),
            file_name(part),
            kind_in_words(part.kind),
            "UTC",
            "withheld" if family.treatment and part.content == PLACEHOLDER else family.treatment,
            legend,
        ]


def index_line(bates: str, document: Document, found: Extracted, settled: bool | None) -> list[str]:
    """For a document by itself, with no record for its attachments."""
    own = Part(document.id, document.kind, document.content, 0, found.headers, found.body)
    [line] = index_lines(Family(0, document, [own], settled, "", 0, [bates]))
    names = [one.name or "(unnamed)" for one in found.attachments]
    line[(at := FIELDS.index("ATTACHNAMES")) : at + 2] = "; ".join(names), str(len(names))
    return line


def indexes(lines: Sequence[Sequence[str]]) -> Iterator[tuple[str, bytes]]:
    yield INDEX_CSV, csv_bytes(FIELDS, lines)
    yield INDEX_DAT, dat_bytes(lines)


def dat_lines(data: bytes) -> Iterator[list[str]]:
    """The cells of what `dat_bytes` wrote, still escaped. Raises ValueError on anything else."""
    for line in data.splitlines():
        cells = line.decode("utf-8-sig").split("\x14")
        if not all(map(_DAT_CELL.fullmatch, cells)):
            raise ValueError("a cell is not between two þ")
        yield [cell[1:-1] for cell in cells]


def dat_bytes(lines: Iterable[Sequence[str]]) -> bytes:
    text = "".join("\x14".join(map(_dat_cell, line)) + "\r\n" for line in chain([FIELDS], lines))
    return text.encode("utf-8-sig")


def _dat_cell(text: str) -> str:
    """A DAT file has no escape for its newline or its separator, so those are replaced."""
    text = _LINE_END.sub("®", text.replace("®", "(R)"))
    return "þ" + _CONTROL.sub(" ", text).replace("þ", "þþ") + "þ"
