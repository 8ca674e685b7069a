"""The production's lists, as CSV: its documents, its review and its privilege log."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from launch.files import csv_bytes
from protocol.features.table import TableFeaturiser
from protocol.messaging.privilege import Logged
from protocol.shelf import Entry

DOCUMENTS = "documents.csv"
REVIEW = "review.csv"
PRIVILEGE_LOG = "privilege_log.csv"

REVIEW_FIELDS = "id", "producer", "requester", "settled"
LOG_FIELDS = (
    *("control number", "kind", "date", "author", "to", "cc", "bcc", "custodian", "basis"),
    *("description", "treatment", "extent", "bates", "upheld", "responsive", "note"),
)
_FORMAT_1_LOG = ["row", "upheld", "responsive", "date", "from", "to", "cc", "note"]

Labels = tuple[bool | None, bool | None, bool | None]
"""The producer's, the requester's and the settled one."""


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
    return csv_bytes(REVIEW_FIELDS, rows)


def log_lines(
    log: Iterable[Logged], bates: Mapping[int, str], first: int = 1
) -> list[list[object]]:
    """`bates` has the number of each row that is in the production, even as a placeholder."""
    lines: list[list[object]] = []
    for number, line in enumerate(log, first):
        entry, treatment = line.entry, "withheld" if line.upheld else "claim denied"
        treatment = (
            "clawed back" if line.clawed_back else "redacted" if line.substitute else treatment
        )
        people = entry.sender, entry.recipients, entry.copies, entry.blind_copies, entry.custodians
        claim = entry.basis or "not stated", entry.description, treatment
        outcome = bates.get(line.row, ""), int(line.upheld), int(line.responsive), entry.note
        extent = entry.extent if line.substitute else ""
        lines.append(
            [f"PRIV{number:07}", entry.kind, entry.date, *people, *claim, extent, *outcome]
        )
    return lines


def privilege_csv(log: Iterable[Logged]) -> bytes:
    """The log of a matter of format 1, whose entries are not in the record."""
    return csv_bytes(_FORMAT_1_LOG, map(_privilege_line, log))


def rulings_in(log: bytes) -> list[tuple[int, int, int]]:
    """Each line's row, and whether it is upheld and responsive. Raises ValueError on damage."""
    header, *lines = csv_lines(log)
    if header != _FORMAT_1_LOG:
        raise ValueError("its header was changed")
    return [(int(row), int(upheld), int(responsive)) for row, upheld, responsive, *_ in lines]


def csv_lines(data: bytes) -> Iterator[list[str]]:
    """Raises ValueError on damage."""
    csv.field_size_limit(1 << 30)
    try:
        yield from csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), strict=True)
    except csv.Error as error:
        raise ValueError(error) from None


def digit(label: bool | None) -> int | str:
    return "" if label is None else int(label)


def _privilege_line(line: Logged) -> list[object]:
    entry = line.entry
    fields = (entry.date, entry.sender, entry.recipients, entry.copies, entry.note)
    return [line.row, int(line.upheld), int(line.responsive), *fields]
