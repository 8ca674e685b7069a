"""From a file's bytes to a `Table`."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from protocol.errors import BadInput
from protocol.tables import limits
from protocol.tables.arff import arff_as_csv, is_arff
from protocol.tables.column import JOINT, Column
from protocol.tables.decoding import decoded
from protocol.tables.layout import (
    find_header,
    find_separator,
    first_rows,
    fixed_header,
    fixed_separator,
)
from protocol.tables.messages import fault, listed, quoted
from protocol.tables.numbers import DecimalMark
from protocol.tables.records import Record, records
from protocol.tables.table import Table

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
) -> Table:
    """Parse a delimited text file or dense ARFF, which messages will call `name`.

    `expect` holds the column names that the user gave, which tell the header from a title.
    Without a header, columns are named 1, 2, 3... and no row is taken for a title.
    `decimal` states the decimal mark; by default the numbers themselves must show it.
    `encoding` states the encoding; by default it is UTF-8 or, with a note, Windows-1252.

    With `fixed`, which differential privacy needs, nothing is guessed from the rows, so each is
    read as it would be alone. The defaults are then UTF-8 and a decimal point, the header is the
    first row with all of `expect`, and each row keeps to one line.
    """
    if fixed and encoding is None:
        encoding = "utf-8"
    text, notes = decoded(data, name, encoding=encoding)
    if is_arff(text):
        table = _read_arff(text, name, header, expect)
    else:
        separator = (
            fixed_separator(text, name, header, expect)
            if fixed
            else find_separator(text, name, expect if header else ())
        )
        rows = records(text, name, separator)
        table = _table(rows, name, header, expect, separator, decimal, fixed)
        if fixed and decimal is None and separator != ",":
            notes = (f"{name}: numbers are read with a decimal point; if not, pass --decimal ,",)
    table.notes, table.fixed = notes, fixed
    for column in table.columns if fixed else ():
        table.column(column).require_single_lines()
    return table


def table_of_rows(
    rows: Iterator[Record], name: str, *, header: bool = True, expect: Collection[str] = ()
) -> Table:
    """As `read_table`, for a format whose rows keep to one line whatever their cells hold."""
    table = _table(rows, name, header, expect, ",", None)
    return Table(
        name,
        [replace(table.column(column), to_the_left=()) for column in table.columns],
        separator=",",
        decimal=None,
        header_line=table.header_line,
        has_title=table.has_title,
    )


def _table(
    rows: Iterator[Record],
    name: str,
    header: bool,
    expect: Collection[str],
    separator: str,
    decimal: DecimalMark | None,
    fixed: bool = False,
) -> Table:
    sample = list(first_rows(rows))
    if not sample:
        raise fault(name, "the file is empty; export the table again")

    start = (fixed_header if fixed else find_header)(sample, name, expect) + 1 if header else 0
    top = sample[start - 1] if header else sample[0]
    _check_width(top, name, expect)
    headings = _headings(top, name) if header else None

    blocks, row_lines = _pack(_even_rows(chain(sample[start:], rows), top, name), name)
    return Table(
        name,
        _columns(name, headings, blocks, row_lines),
        separator=separator,
        decimal=decimal,
        header_line=top.line if header else None,
        has_title=start > 1,
    )


def _read_arff(text: bytes, file: str, header: bool, expect: Collection[str]) -> Table:
    attributes, csv = arff_as_csv(text, file)
    top = Record(attributes[0].line, [attribute.name for attribute in attributes])
    _check_width(top, file, expect)
    headings = _headings(top, file) if header else [str(n + 1) for n in range(len(attributes))]

    def rows() -> Iterator[Record]:
        for row in records(csv, file, ","):
            if len(row.cells) != len(attributes):
                raise fault(
                    file,
                    f"the row ({listed(row.cells, 3)}) ends at column {len(row.cells)}, but the "
                    f"header declares {len(attributes)}; give each a value, with commas between",
                    row.line,
                )
            yield row

    blocks, row_lines = _pack(_even_rows(rows(), top, file), file)
    columns = zip(_columns(file, headings, blocks, row_lines), attributes, strict=True)
    return Table(
        file,
        [replace(column, attribute=attribute) for column, attribute in columns],
        separator=",",
        decimal=None,  # the option is for other files: ARFF has a decimal point everywhere
        header_line=top.line if header else None,
        has_title=False,
    )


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
        if not heading and (name in headings or position > len(headings)):
            stray = Column(file, name, False, cells, row_lines, tuple(columns))
            row, value = next((row, value) for row, value in enumerate(stray) if value)
            problem = "has no column name above it; add one, or look for a stray separator"
            raise stray.fault(row, f"{quoted(value)} {problem}")
        columns.append(Column(file, name, bool(heading), cells, row_lines, tuple(columns)))
    return columns


def _is_empty(blocks: list[str]) -> bool:
    return not any(block.replace(JOINT, "").strip() for block in blocks)
