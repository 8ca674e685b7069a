"""Rows of cells. Their separator and header are found from the first rows, or by fixed rules."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from protocol.errors import BadInput
from protocol.tables import limits
from protocol.tables.column import name_key
from protocol.tables.messages import NO_HEADER, fault, listed
from protocol.tables.numbers import is_number

_SEP_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t ]*[\r\n]', re.IGNORECASE)

_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 200_000


class Record(NamedTuple):
    line: int
    cells: list[str]


@contextmanager
def long_cells() -> Iterator[None]:
    """Let the tables that are read meanwhile hold whole documents in their cells."""
    usual = csv.field_size_limit(limits.MAX_ROW_CHARACTERS)  # csv has it for the process only
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def declared_separator(text: bytes) -> str | None:
    """The separator that Excel's `sep=` line names, if the text starts with one."""
    declaration = _SEP_LINE.match(text)
    return declaration[1].decode() if declaration else None


def records(text: bytes, file: str, separator: str, quoted: bool = True) -> Iterator[Record]:
    """Yield every row that is not blank, with the physical line on which it starts."""
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline=None)
    first_line = 1
    if declared_separator(text):
        stream.readline()
        first_line = 2
    line = first_line
    row_length = blank_rows = 0
    longest = limits.MAX_ROW_CHARACTERS

    def bounded_lines() -> Iterator[str]:
        # csv bounds a cell but not a row, and a row of bare separators costs 8 bytes for each.
        nonlocal row_length
        while piece := stream.readline(longest + 1):
            row_length += len(piece)
            if row_length > longest:
                problem = f"the row is past the limit of {longest:,} characters"
                raise fault(file, f"{problem}; look for a quote that is not closed", line)
            yield piece

    # Without `strict`, an unclosed quote would swallow the rest of the file in silence.
    reader = csv.reader(
        bounded_lines(),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(line, cells)
            elif (blank_rows := blank_rows + 1) > limits.MAX_BLANK_ROWS:
                raise fault(file, f"more than {limits.MAX_BLANK_ROWS:,} rows are blank", line)
            line, row_length = first_line + reader.line_num, 0
    except csv.Error:
        problem = "a quote in this row is not closed at the end of its cell"
        fix = 'close it, and write a quote inside a cell as ""'
        raise fault(file, f"{problem}; {fix}", line) from None


def has_bare_quotes(text: bytes, file: str, separator: str) -> bool:
    """Whether it is a TSV with no quoting: each line is a whole row, unless quotes count."""
    if separator != "\t" or b'"' not in text:
        return False
    lines = [line.count(b"\t") for line in text.splitlines() if line.strip()]
    if len(set(lines)) > 1:
        return False
    with suppress(BadInput):
        return sum(1 for _ in records(text, file, separator)) != len(lines)
    return True


def first_rows(rows: Iterator[Record]) -> Iterator[Record]:
    """Take enough rows to judge the layout by, and few if they are very wide."""
    cells = 0
    for row in islice(rows, _SAMPLE_ROWS):
        yield row
        if (cells := cells + len(row.cells)) > _SAMPLE_CELLS:
            return


def find_separator(text: bytes, file: str, expect: Collection[str]) -> str:
    """Prefer the separator that reveals the expected names, then one that splits rows evenly."""

    def merit(separator: str) -> tuple[int, bool, bool]:
        sample: list[Record] = []
        with suppress(BadInput):  # a real fault is met again when the table is read
            for record in first_rows(records(text, file, separator)):
                sample.append(record)
        widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
        names = max((names_found(record, expect) for record in sample), default=0)
        even = 2 * max(widths.values(), default=0) > len(sample)
        return names, even, bool(widths) and len(sample[-1].cells) > 1

    if declared := declared_separator(text):
        return declared
    # Ties go against the comma: "1,5;2,5" splits evenly on it too.
    merits = {separator: merit(separator) for separator in "\t;,"}
    best = max(merits, key=merits.__getitem__)
    if merit("|")[:2] > merits[best][:2]:
        return "|"
    return best if any(merits[best]) else ","


def find_header(sample: list[Record], file: str, expect: Collection[str]) -> int:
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


def fixed_separator(text: bytes, file: str, header: bool, expect: Collection[str]) -> str:
    """As `find_separator`, but no row below the header has a say in how another is split."""
    if declared := declared_separator(text):
        return declared
    if not header:
        # One row can change this choice, but the others then have one cell, and are refused.
        separator = next((one for one in "\t;" if one.encode() in text), ",")
        if len(top := next(records(text, file, separator), Record(1, [])).cells) == 1:
            problem = f"is not split by {separator!r}, the separator assumed"
            fix = "state it in a first line such as sep=,"
            raise fault(file, f"the row ({listed(top)}) {problem}; {fix}")
        return separator

    def header_line(separator: str) -> float:
        with suppress(BadInput):
            rows = first_rows(records(text, file, separator))
            return next((row.line for row in rows if _is_named_by(row, expect)), math.inf)
        return math.inf

    return min("\t;,", key=header_line)


def fixed_header(sample: list[Record], file: str, expect: Collection[str]) -> int:
    """As `find_header`, but it is the first row that holds every expected name."""
    index = next((at for at, row in enumerate(sample) if _is_named_by(row, expect)), None)
    if index is None:
        problem = f"no header names {listed(expect)} beside other columns; correct the name"
        raise fault(file, f"{problem}, or pass {NO_HEADER} to name them 1, 2, 3...")
    for row in sample[:index]:
        if _number_positions(row) and _filled(row) >= _filled(sample[index]):
            raise _data_before_header(row, file)
    return index


def _is_named_by(row: Record, expect: Collection[str]) -> bool:
    return _filled(row) > 1 and set(map(name_key, expect)) <= set(map(name_key, row.cells))


def _data_before_header(row: Record, file: str) -> BadInput:
    return fault(
        file,
        f"this row ({listed(row.cells, 3)}) looks like data, but no header comes before "
        f"it; put column names above it, or pass {NO_HEADER} to name them 1, 2, 3...",
        row.line,
    )


def _filled(row: Record) -> int:
    return sum(1 for cell in row.cells if cell.strip())


def names_found(row: Record, expect: Collection[str]) -> int:
    return len(set(map(name_key, expect)) & set(map(name_key, row.cells)))


def _number_positions(row: Record) -> tuple[int, ...]:
    return tuple(position for position, cell in enumerate(row.cells) if is_number(cell))


def _is_vouched_for(header: Record, below: list[Record], expect: Collection[str]) -> bool:
    """Whether it holds an expected name that cannot be a mere value, as in "2023,2024,label"."""
    words = [name for name in expect if not is_number(name)]
    return names_found(header, words) > 0 and not any(names_found(row, words) for row in below)
