"""Every file of a production that follows from the result. Verifying makes them again.

Bates numbers name the documents' files. An id is the producer's text and never becomes a path.
"""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from launch.files import csv_bytes
from launch.production.manifest import FEATURISER
from launch.result import Result
from protocol.documents.extracted import Extracted
from protocol.documents.extraction import extract_deposited, file_suffix
from protocol.errors import BadInput
from protocol.features.featuriser import featuriser_to_bytes
from protocol.features.table import TableFeaturiser
from protocol.messaging.privilege import Logged
from protocol.sealing import About, Document, Kind
from protocol.shelf import Entry, loaded

ORIGINALS = "originals"
TEXT = "text"

_PREFIX = "[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
NUMBERED = re.compile(rf"{_PREFIX}[0-9]{{7}}\.[a-z]+")

REPORT_JSON = "report.json"
REPORT_HTML = "report.html"

File = tuple[str, bytes]

DOCUMENTS = "documents.csv"
REVIEW = "review.csv"
PRIVILEGE_LOG = "privilege_log.csv"
_LOG_HEADER = ["row", "upheld", "responsive", "date", "from", "to", "cc", "note"]

Labels = tuple[bool | None, bool | None, bool | None]
"""The producer's, the requester's and the settled one."""

INDEX_DAT = "index.dat"
INDEX_CSV = "index.csv"

_MAIL = ("From", "To", "Cc", "Bcc", "Date", "Subject", "Message-ID")
FIELDS = (
    *("BEGBATES", "ENDBATES", "DOCID"),
    *("FROM", "TO", "CC", "BCC", "DATE", "SUBJECT", "MESSAGEID"),
    *("ATTACHNAMES", "ATTACHCOUNT", "NATIVEPATH", "TEXTPATH", "MD5", "SHA256", "RESPONSIVE"),
)
_FAMILY_FIELDS = "CUSTODIANS", "FOLDER", "DUPLICATES", "ATTACHKINDS", "ATTACHSHA256"

_LINE_END = re.compile(r"\r\n|[\r\n\x85\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


def checked_prefix(prefix: str) -> str:
    if not re.fullmatch(_PREFIX, prefix):
        raise BadInput(
            "a Bates prefix is 1 to 32 ASCII letters, digits, hyphens and underscores, and starts "
            f"with a letter or a digit; {prefix[:40]!r} is not one"
        )
    return prefix


def bates_numbers(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:07}" for number in range(1, count + 1)]


def native_path(bates: str, kind: Kind) -> str:
    return f"{ORIGINALS}/{bates}{file_suffix(kind)}"


def text_path(bates: str) -> str:
    return f"{TEXT}/{bates}.txt"


def document_files(result: Result, numbers: Sequence[str]) -> Iterator[File]:
    """`numbers` are the Bates numbers, which a table does not use."""
    if isinstance(result.featuriser, TableFeaturiser):
        rows = [one.document for one in result.production]
        yield DOCUMENTS, rows_csv(rows, result.featuriser)
        return
    originals, lines, extractor = [], [], result.featuriser.extractor
    fields = FIELDS if extractor == 1 else (*FIELDS, *_FAMILY_FIELDS)
    for bates, one in zip(numbers, result.production, strict=True):
        found = extract_deposited(document := loaded(one.document), extractor)
        file = native_path(bates, document.kind)
        yield file, document.content
        yield text_path(bates), found.text.encode()
        originals.append((document.id, file, hashlib.sha256(document.content).hexdigest()))
        settled = one.decision.settled if one.decision else None
        line = index_line(bates, document, found, settled) + _family_cells(document, found)
        lines.append(line[: len(fields)])
    yield DOCUMENTS, originals_csv(originals)
    yield INDEX_CSV, csv_bytes(fields, lines)
    yield INDEX_DAT, dat_bytes(lines, fields)


def report_files(result: Result) -> Iterator[File]:
    from launch.reporting.report import html_report  # slow to load

    reviews = (
        (one.document.id, (said.producer, said.requester, said.settled))
        for one in result.production
        if (said := one.decision)
    )
    yield REVIEW, review_csv(reviews)
    yield PRIVILEGE_LOG, privilege_csv(result.privilege_log)
    yield FEATURISER, featuriser_to_bytes(result.featuriser)
    yield REPORT_HTML, html_report(result).encode()
    yield REPORT_JSON, json.dumps(result.requesters_json(), indent=1).encode() + b"\n"


def rows_csv(documents: Sequence[Entry], featuriser: TableFeaturiser) -> bytes:
    id_heading = "id"
    while id_heading in map(str.casefold, featuriser.columns):
        id_heading = f"document {id_heading}"
    values = featuriser.values([one.content for one in documents])
    rows = (
        [one.id, *(int(value) if value.is_integer() else value for value in row.tolist())]
        for one, row in zip(documents, values, strict=True)
    )
    return csv_bytes([id_heading, *featuriser.columns], rows)


def originals_csv(originals: Iterable[tuple[str, str, str]]) -> bytes:
    return csv_bytes(["id", "file", "sha256"], originals)


def review_csv(reviews: Iterable[tuple[str, Labels]]) -> bytes:
    rows = ([id_, *map(digit, labels)] for id_, labels in reviews)
    return csv_bytes(["id", "producer", "requester", "settled"], rows)


def privilege_csv(log: Iterable[Logged]) -> bytes:
    return csv_bytes(_LOG_HEADER, map(_privilege_line, log))


def rulings_in(log: bytes) -> list[tuple[int, int, int]]:
    """Each line's row, and whether it is upheld and responsive. Raises ValueError on damage."""
    try:
        header, *lines = csv.reader(io.StringIO(log.decode("utf-8-sig"), newline=""))
    except csv.Error as error:
        raise ValueError(error) from None
    if header != _LOG_HEADER:
        raise ValueError("its header was changed")
    return [(int(row), int(upheld), int(responsive)) for row, upheld, responsive, *_ in lines]


def digit(label: bool | None) -> int | str:
    return "" if label is None else int(label)


def _privilege_line(line: Logged) -> list[object]:
    entry = line.entry
    fields = (entry.date, entry.sender, entry.recipients, entry.copies, entry.note)
    return [line.row, int(line.upheld), int(line.responsive), *fields]


def index_line(bates: str, document: Document, found: Extracted, settled: bool | None) -> list[str]:
    """One document in the load files that review platforms import."""
    return [
        bates,
        bates,  # a native file has no pages, so it ends where it begins
        document.id,
        *(found.headers.get(name, "") for name in _MAIL),
        "; ".join(one.name or "(unnamed)" for one in found.attachments),
        str(len(found.attachments)),
        native_path(bates, document.kind),
        text_path(bates),
        hashlib.md5(document.content, usedforsecurity=False).hexdigest(),
        hashlib.sha256(document.content).hexdigest(),
        str(digit(settled)),
    ]


def _family_cells(document: Document, found: Extracted) -> list[str]:
    about, attached = document.about or About(), [one for one in found.family if one.depth == 1]
    lists = about.custodians, [about.folder], about.duplicates
    return [
        *map("; ".join, (*lists, [one.kind for one in attached], [one.sha256 for one in attached]))
    ]


def dat_bytes(lines: Iterable[Sequence[str]], fields: Sequence[str] = FIELDS) -> bytes:
    text = "".join("\x14".join(map(_dat_cell, line)) + "\r\n" for line in chain([fields], lines))
    return text.encode("utf-8-sig")


def _dat_cell(text: str) -> str:
    """A DAT file has no escape for its newline or its separator, so those are replaced."""
    text = _LINE_END.sub("®", text.replace("®", "(R)"))
    return "þ" + _CONTROL.sub(" ", text).replace("þ", "þþ") + "þ"
