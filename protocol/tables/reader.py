"""From a file's bytes to a `Table`, whatever the format. A new format adds one branch here."""

from collections.abc import Collection

from protocol.tables import structured
from protocol.tables.arff import is_arff, read_arff
from protocol.tables.decoding import to_utf8
from protocol.tables.delimited import is_load_file, load_file_rows, read_csv
from protocol.tables.layout import LOAD_FILE_SEPARATOR, table_of
from protocol.tables.numbers import DecimalMark
from protocol.tables.table import Table


def read_table(
    data: bytes,
    name: str,
    *,
    header: bool = True,
    expect: Collection[str] = (),
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    fixed: bool = False,
    text: Collection[str] = (),
    prose: bool = False,
) -> Table:
    """Parse delimited text, XLSX, JSON Lines, a load file or ARFF, which messages will call `name`.

    `expect` holds the column names that the user gave, which tell the header from a title.
    Without a header, columns are named 1, 2, 3... and no row is taken for a title.
    `decimal` states the decimal mark; by default the numbers themselves must show it.
    `encoding` states the encoding; by default it is UTF-8 or, with a note, Windows-1252.
    `text` names the columns in which a JSON list is lines of text.
    `prose` is for documents and their labels, where a stray NUL changes no value.

    With `fixed`, which differential privacy needs, nothing is guessed from the rows, so each is
    read as it would be alone. The defaults are then UTF-8 and a decimal point, the header is the
    first row with all of `expect`, and each row keeps to one line.

    Raises BadInput, naming the line and the column, for whatever cannot be read for certain.
    """
    if structured.is_workbook(data):
        rows, other_sheets = structured.sheet_rows(
            data, name, () if fixed else expect, decimal or "."
        )
        table = table_of(iter(rows), name, header, expect, None, fixed)
        table.unread_sheets = other_sheets
    else:
        data, guesses = to_utf8(data, name, encoding, fixed, prose)
        if structured.is_ris(name):
            data = structured.ris_as_json_lines(data, name)
        if structured.is_json_lines(data, name):
            columns = structured.json_columns(data, name, text, decimal or ".")
            if fixed:  # the first row would otherwise set their order
                columns.sort(key=lambda column: column.name)
            table = Table(name, columns)
        elif is_load_file(data):
            table = table_of(
                load_file_rows(data, name), name, header, expect, LOAD_FILE_SEPARATOR, fixed
            )
        elif is_arff(data):
            # A stated decimal mark is for other files: ARFF has a point everywhere.
            table, decimal = read_arff(data, name, header, expect), None
        else:
            table = read_csv(data, name, header, expect, decimal, fixed)
        table.guesses += guesses
    table.decimal, table.fixed = decimal, fixed
    if fixed:
        for column in table.columns:
            table.column(column).require_single_lines()
    return table
