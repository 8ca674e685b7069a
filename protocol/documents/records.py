"""A file of records, in any of the formats, as a `Table`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from protocol.documents.archives import plain_name
from protocol.documents.concordance import concordance_rows, is_concordance
from protocol.documents.json_lines import json_table
from protocol.documents.kinds import suffix
from protocol.documents.recoding import recoded
from protocol.documents.workbook import sheet_rows
from protocol.tables import MAX_BYTES, Table, read_table
from protocol.tables.messages import fault
from protocol.tables.reader import table_of_rows
from protocol.tables.records import long_cells


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise fault(str(error.filename or path), f"cannot be read: {error.strerror}") from None


def read_records(
    path: Path,
    expect: Collection[str],
    *,
    text: Collection[str] = (),
    header: bool = True,
    encoding: str | None = None,
) -> tuple[Table, list[str]]:
    """The table, and the titles of a workbook's other sheets."""
    file = str(path)
    with opening(path), path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if data.startswith(b"PK\x03\x04"):
        rows, others = sheet_rows(data, file, expect)
        return table_of_rows(iter(rows), file, header=header, expect=expect), others
    data, notes = recoded(data, file, encoding)
    is_json = suffix(plain_name(path.name)) in ("jsonl", "json") or file.endswith(".ndjson")
    if is_json or data[:4096].lstrip().startswith((b'{"', b'{ "')):
        table = json_table(data, file, text)
    elif is_concordance(data):
        table = table_of_rows(concordance_rows(data, file), file, header=header, expect=expect)
    else:
        with long_cells():
            table = read_table(data, file, header=header, expect=expect)
    table.notes = notes
    return table, []
