"""The CSV files that the record determines. Verifying makes them again and compares."""

import csv
import io
from collections.abc import Iterable, Sequence

from launch.files import csv_bytes
from protocol.features.table import TableFeaturiser
from protocol.messaging.privilege import Logged
from protocol.sealing import Document

DOCUMENTS = "documents.csv"
REVIEW = "review.csv"
PRIVILEGE_LOG = "privilege_log.csv"
_LOG_HEADER = ["row", "upheld", "responsive", "date", "from", "to", "cc", "note"]

Labels = tuple[bool | None, bool | None, bool | None]
"""The producer's, the requester's and the settled one."""


def rows_csv(documents: Sequence[Document], featuriser: TableFeaturiser) -> bytes:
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
