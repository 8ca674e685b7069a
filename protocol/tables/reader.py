"""From a file's bytes to a `Table`."""

import codecs
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from protocol.errors import BadInput
from protocol.tables import layout, limits
from protocol.tables.arff import arff_rows, is_arff
from protocol.tables.column import JOINT, Column
from protocol.tables.concordance import concordance_rows, is_concordance
from protocol.tables.decoding import to_utf8
from protocol.tables.json_lines import is_json_lines, json_columns
from protocol.tables.layout import Record
from protocol.tables.messages import COMMA, Message, fault, listed
from protocol.tables.numbers import DecimalMark
from protocol.tables.ris import is_ris, ris_as_json_lines
from protocol.tables.table import Table
from protocol.tables.workbook import is_workbook, sheet_rows

_CELLS_AT_A_TIME = 2**14  # small enough to stay in the processor's cache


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
    """
    guesses: tuple[str, ...] = ()
    if is_workbook(data):
        sheet, others = sheet_rows(data, name, () if fixed else expect, decimal or ".")
        table = _table(iter(sheet), name, header, expect, None, fixed)
        table.unread_sheets = others
    else:
        data, guesses = to_utf8(data, name, encoding, fixed, prose)
        if is_ris(name):
            data = ris_as_json_lines(data, name)
        if is_json_lines(data, name):
            columns = json_columns(data, name, text, decimal or ".")
            if fixed:  # the first row would otherwise set their order
                columns.sort(key=lambda column: column.name)
            table = Table(name, columns)
        elif is_concordance(data):
            table = _table(concordance_rows(data, name), name, header, expect, "\x14", fixed)
        elif is_arff(data):
            # A stated decimal mark is for other files: ARFF has a point everywhere.
            table, decimal = _read_arff(data, name, header, expect), None
        else:
            data = data.removeprefix(codecs.BOM_UTF8)  # some exporters write the mark twice
            with layout.long_cells():
                if fixed:
                    separator = layout.fixed_separator(data, name, header, expect)
                else:
                    separator = layout.find_separator(data, name, expect if header else ())
                quoted = fixed or not layout.has_bare_quotes(data, name, separator)
                rows = layout.records(data, name, separator, quoted)
                table = _table(rows, name, header, expect, separator, fixed)
            if fixed and decimal is None and separator != ",":
                guess = f"numbers are read with a decimal point; if not, pass {COMMA}"
                guesses = Message(f"{name}: {guess}"), *guesses
    table.guesses, table.decimal, table.fixed = guesses, decimal, fixed
    for column in table.columns if fixed else ():
        table.column(column).require_single_lines()
    return table


def _read_arff(text: bytes, file: str, header: bool, expect: Collection[str]) -> Table:
    attributes, rows = arff_rows(text, file)
    top = Record(attributes[0].line, [attribute.name for attribute in attributes])
    _check_width(top, file, expect)
    headings = _headings(top, file) if header else [str(n + 1) for n in range(len(attributes))]
    plain = _columns(file, headings, *_pack(_even_rows(rows, top, file), file))
    columns = [replace(one, attribute=its) for one, its in zip(plain, attributes, strict=True)]
    return Table(file, columns, separator=",", header_line=top.line if header else None)


def _table(
    rows: Iterator[Record],
    name: str,
    header: bool,
    expect: Collection[str],
    separator: str | None,
    fixed: bool,
) -> Table:
    sample = list(layout.first_rows(rows))
    if not sample:
        raise fault(name, "the file is empty; export the table again")

    find_header = layout.fixed_header if fixed else layout.find_header
    start = find_header(sample, name, expect) + 1 if header else 0
    top = sample[start - 1] if header else sample[0]
    _check_width(top, name, expect)
    headings = _headings(top, name) if header else None

    blocks, row_lines = _pack(_even_rows(chain(sample[start:], rows), top, name), name)
    columns = _columns(name, headings, blocks, row_lines)
    if separator in (None, "\x14"):  # a break in a cell of a sheet or load file starts no line
        columns = [replace(column, to_the_left=()) for column in columns]
    header_line = top.line if header else None
    return Table(name, columns, separator=separator, header_line=header_line, has_title=start > 1)


def _check_width(top: Record, file: str, expect: Collection[str]) -> None:
    # Label, truth and id are no features. `labelled_rows` makes the exact count.
    if _used_width(top) > limits.MAX_FEATURES + max(3, len(expect)):
        problem = f"{_used_width(top):,} columns are past the limit of {limits.MAX_FEATURES:,}"
        raise fault(file, f"{problem} features", top.line)


def _used_width(row: Record) -> int:
    return max(position for position, cell in enumerate(row.cells, 1) if cell.strip())


def _headings(header: Record, file: str) -> list[str]:
    headings = [" ".join(cell.split()) for cell in header.cells[: _used_width(header)]]
    for position, heading in enumerate(headings):
        if heading and (first := headings.index(heading)) < position:
            problem = f"columns {first + 1} and {position + 1} have the same name; rename one"
            raise fault(file, problem, header.line, heading)
    return headings


def _even_rows(rows: Iterator[Record], top: Record, file: str) -> Iterator[Record]:
    """Pass on rows of one width, which may differ from the header's by empty columns only.

    Padding or trimming single rows would hide a stray separator that has shifted their cells.
    """
    first = next(rows, None)
    if first is None:
        raise fault(file, "there are no rows below the header", top.line)
    if len(first.cells) < _used_width(top) or _used_width(first) > len(top.cells):
        raise _ragged(first, top, file)
    yield first
    for row in rows:
        if len(row.cells) != len(first.cells):
            raise _ragged(row, top if len(top.cells) == len(first.cells) else first, file)
        yield row


def _ragged(row: Record, model: Record, file: str) -> BadInput:
    found, wanted = len(row.cells), len(model.cells)
    fix = (
        "quote any cell that holds the separator, and give every column a name"
        if found > wanted
        else "complete the row, or delete it if it is not a document"
    )
    return fault(
        file,
        f"the row ({listed(row.cells, 3)}) ends at column {found}, "
        f"but line {model.line} ends at column {wanted}; {fix}",
        row.line,
    )


def _pack(rows: Iterable[Record], file: str) -> tuple[list[list[str]], Sequence[int]]:
    """Return each column's blocks, and each row's line."""
    bands: list[list[str]] = []
    pending: list[list[str]] = []
    row_lines = array("q")
    for count, (line, cells) in enumerate(rows, 1):
        if count > limits.MAX_ROWS:
            raise fault(file, f"the table is past the limit of {limits.MAX_ROWS:,} rows", line)
        if count * len(cells) > limits.MAX_CELLS:
            raise fault(file, f"the table is past the limit of {limits.MAX_CELLS:,} cells", line)
        if len(pending) * len(cells) >= _CELLS_AT_A_TIME:
            bands.append(_join_columns(pending))
            pending = []
        pending.append(cells)
        row_lines.append(line)
    bands.append(_join_columns(pending))
    return [list(blocks) for blocks in zip(*bands, strict=True)], row_lines


def _join_columns(rows: list[list[str]]) -> list[str]:
    return [JOINT.join(cells) for cells in zip(*rows, strict=True)]


def _columns(
    file: str, headings: list[str] | None, blocks: list[list[str]], row_lines: Sequence[int]
) -> list[Column]:
    """Name the columns, and drop those that have neither a name nor a value."""
    if headings is None:
        while _is_empty(blocks[-1]):
            blocks = blocks[:-1]
        headings = [str(position + 1) for position in range(len(blocks))]
    columns: list[Column] = []
    for position, (heading, cells) in enumerate(zip_longest(headings, blocks), 1):
        if not heading and _is_empty(cells):
            continue
        name = heading or f"column{position}"
        column = Column(file, name, bool(heading), cells, row_lines, tuple(columns))
        if not heading and (name in headings or position > len(headings)):
            problem = "has no column name above it; add one, or look for a stray separator"
            column.refuse(bool, problem)
        columns.append(column)
    return columns


def _is_empty(blocks: list[str]) -> bool:
    return not any(block.replace(JOINT, "").strip() for block in blocks)
