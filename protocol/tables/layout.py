"""From rows of cells to a `Table`: which row is the header, and which cells make each column."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from protocol.errors import BadInput
from protocol.tables import limits
from protocol.tables.column import Column, name_key, packed
from protocol.tables.messages import NO_HEADER, fault, listed
from protocol.tables.numbers import is_number
from protocol.tables.table import Table

LOAD_FILE_SEPARATOR = "\x14"

_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 200_000


class RawRow(NamedTuple):
    """The cells of a row as the file has them, and the line on which the row starts."""

    line: int
    cells: list[str]


def table_of(
    rows: Iterator[RawRow],
    file: str,
    header: bool,
    expect: Collection[str],
    separator: str | None,
    fixed: bool,
) -> Table:
    """Find the header among `rows`, and return the table below it.

    `separator` is None for a workbook. The other arguments are those of `read_table`.
    Raises BadInput if the rows are missing, ragged or too many, or the header is in doubt.
    """
    sample = list(first_rows(rows))
    if not sample:
        raise fault(file, "the file is empty; export the table again")
    find_header = _fixed_header if fixed else _likeliest_header
    start = find_header(sample, file, expect) + 1 if header else 0
    top = sample[start - 1] if header else sample[0]
    check_width(top, file, expect)
    headings = headings_of(top, file) if header else None
    breaks_count = separator not in (None, LOAD_FILE_SEPARATOR)
    columns = columns_of(chain(sample[start:], rows), top, headings, file, breaks_count)
    header_line = top.line if header else None
    return Table(file, columns, separator=separator, header_line=header_line, has_title=start > 1)


# The header


def first_rows(rows: Iterator[RawRow]) -> Iterator[RawRow]:
    """Take enough rows to judge the layout by, and few if they are very wide."""
    cells = 0
    for row in islice(rows, _SAMPLE_ROWS):
        yield row
        if (cells := cells + len(row.cells)) > _SAMPLE_CELLS:
            return


def names_found(row: RawRow, expect: Collection[str]) -> int:
    """Count the expected column names that the row holds."""
    return len(set(map(name_key, expect)) & set(map(name_key, row.cells)))


def could_be_header(row: RawRow, expect: Collection[str]) -> bool:
    """Whether the row has several cells, with every expected name among them."""
    return _filled(row) > 1 and set(map(name_key, expect)) <= set(map(name_key, row.cells))


def check_width(top: RawRow, file: str, expect: Collection[str]) -> None:
    """Raise BadInput if the top row has more columns than the limit on features allows."""
    # Label, truth and id are no features. `labelled_rows` makes the exact count.
    if _used_width(top) > limits.MAX_FEATURES + max(3, len(expect)):
        problem = f"{_used_width(top):,} columns are past the limit of {limits.MAX_FEATURES:,}"
        raise fault(file, f"{problem} features", top.line)


def headings_of(header: RawRow, file: str) -> list[str]:
    """Return the names in a header, tidied. Raises BadInput if two are the same."""
    headings = [" ".join(cell.split()) for cell in header.cells[: _used_width(header)]]
    for position, heading in enumerate(headings):
        if heading and (first := headings.index(heading)) < position:
            problem = f"columns {first + 1} and {position + 1} have the same name; rename one"
            raise fault(file, problem, header.line, heading)
    return headings


def _likeliest_header(sample: list[RawRow], file: str, expect: Collection[str]) -> int:
    """Return the header's index in `sample`, once sure that no document is on or above it."""
    usual_width = Counter(map(_filled, reversed(sample))).most_common(1)[0][0]
    wide_enough = max(2, usual_width - 1)  # an index column often has no name
    merits = [(names_found(row, expect), min(_filled(row), wide_enough)) for row in sample]
    index = merits.index(max(merits))
    header, below = sample[index], sample[index + 1 :]

    data_shapes = {shape for row in below if (shape := _number_positions(row))}
    suspects = sample[:index] if _is_vouched_for(header, below, expect) else sample[: index + 1]
    for row in suspects:
        if _number_positions(row) in data_shapes or all(map(is_number, row.cells)):
            raise _data_before_header(row, file)
    return index


def _fixed_header(sample: list[RawRow], file: str, expect: Collection[str]) -> int:
    """Return the index of the first row that holds every expected name."""
    index = next((at for at, row in enumerate(sample) if could_be_header(row, expect)), None)
    if index is None:
        problem = f"no header names {listed(expect)} beside other columns; correct the name"
        raise fault(file, f"{problem}, or pass {NO_HEADER} to name them 1, 2, 3...")
    for row in sample[:index]:
        if _number_positions(row) and _filled(row) >= _filled(sample[index]):
            raise _data_before_header(row, file)
    return index


def _is_vouched_for(header: RawRow, below: list[RawRow], expect: Collection[str]) -> bool:
    """Whether it holds an expected name that cannot be a mere value, as in "2023,2024,label"."""
    words = [name for name in expect if not is_number(name)]
    return names_found(header, words) > 0 and not any(names_found(row, words) for row in below)


def _data_before_header(row: RawRow, file: str) -> BadInput:
    return fault(
        file,
        f"this row ({listed(row.cells, 3)}) looks like data, but no header comes before "
        f"it; put column names above it, or pass {NO_HEADER} to name them 1, 2, 3...",
        row.line,
    )


def _number_positions(row: RawRow) -> tuple[int, ...]:
    return tuple(position for position, cell in enumerate(row.cells) if is_number(cell))


def _filled(row: RawRow) -> int:
    return sum(1 for cell in row.cells if cell.strip())


def _used_width(row: RawRow) -> int:
    return max(position for position, cell in enumerate(row.cells, 1) if cell.strip())


# The columns


def columns_of(
    rows: Iterator[RawRow], top: RawRow, headings: list[str] | None, file: str, breaks_count: bool
) -> list[Column]:
    """Return the columns of `rows`, but for those with neither a name nor a value.

    Without `headings` they are named 1, 2, 3... With `breaks_count`, a line break in a cell is one
    in the file too. Raises BadInput if the rows are too many, or one does not line up with `top`,
    which is the header or else the first row.
    """
    row_lines = array("q")
    cells = packed(chain.from_iterable(_even_rows(rows, top, file, row_lines)))
    grid = cells.reshape(len(row_lines), -1)

    def line(position: int, row: int) -> int:
        to_the_left = "".join(grid[row, :position]) if breaks_count else ""
        return row_lines[row] + to_the_left.count("\n")

    if headings is None:
        width = max(position for position, cells in enumerate(grid.T, 1) if _has_any(cells))
        grid, headings = grid[:, :width], [str(position + 1) for position in range(width)]
    columns: list[Column] = []
    for position, (heading, cells) in enumerate(zip_longest(headings, grid.T), 1):
        if not (heading or _has_any(cells)):
            continue
        name = heading or f"column{position}"
        column = Column(file, name, cells, partial(line, position - 1), bool(heading))
        if not heading and (name in headings or position > len(headings)):
            problem = "has no column name above it; add one, or look for a stray separator"
            column.refuse(bool, problem)
        columns.append(column)
    return columns


def _even_rows(rows: Iterator[RawRow], top: RawRow, file: str, lines: array) -> Iterator[list[str]]:
    """Yield the cells of each row, and add its line to `lines`.

    The rows must have one width, which may differ from the header's by empty columns only.
    Padding or trimming single rows would hide a stray separator that has shifted their cells.
    """
    first = next(rows, None)
    if first is None:
        raise fault(file, "there are no rows below the header", top.line)
    if len(first.cells) < _used_width(top) or _used_width(first) > len(top.cells):
        raise _ragged(first, top, file)
    most_rows, width = limits.MAX_ROWS, len(first.cells)
    for count, row in enumerate(chain([first], rows), 1):
        if len(row.cells) != width:
            raise _ragged(row, top if len(top.cells) == width else first, file)
        if count > most_rows or count * width > limits.MAX_CELLS:
            limit = f"{most_rows:,} rows" if count > most_rows else f"{limits.MAX_CELLS:,} cells"
            raise fault(file, f"the table is past the limit of {limit}", row.line)
        lines.append(row.line)
        yield row.cells


def _ragged(row: RawRow, model: RawRow, file: str) -> BadInput:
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


def _has_any(cells: np.ndarray) -> bool:
    return any(map(str.strip, cells))
