"""Text split into rows of cells, each with the physical line on which it starts."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from protocol.tables import limits
from protocol.tables.messages import fault

_SEP_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t ]*[\r\n]', re.IGNORECASE)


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


def records(text: bytes, file: str, separator: str) -> Iterator[Record]:
    """Yield every row that is not blank."""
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
    reader = csv.reader(bounded_lines(), delimiter=separator, skipinitialspace=True, strict=True)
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
