"""Finding the separator and the header from the first rows of a table, or by fixed rules."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from protocol.errors import BadInput
from protocol.tables.column import name_key
from protocol.tables.messages import NO_HEADER, fault, listed
from protocol.tables.numbers import is_number
from protocol.tables.records import Record, declared_separator, records

_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 200_000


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
        names = max((_names_found(record, expect) for record in sample), default=0)
        even = 2 * max(widths.values(), default=0) > len(sample)
        return names, even, bool(widths) and len(sample[-1].cells) > 1

    if declared := declared_separator(text):
        return declared
    # Ties go against the comma: "1,5;2,5" splits evenly on it too.
    merits = {separator: merit(separator) for separator in "\t;,"}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else ","


def find_header(sample: list[Record], file: str, expect: Collection[str]) -> int:
    """Return the header's index in `sample`, once sure that no document is on or above it."""
    usual_width = Counter(map(_filled, reversed(sample))).most_common(1)[0][0]
    wide_enough = max(2, usual_width - 1)  # an index column often has no name
    merits = [(_names_found(row, expect), min(_filled(row), wide_enough)) for row in sample]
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
            problem = (
                f"the row ({listed(top)}) is not split by {separator!r}, the separator assumed"
            )
            raise fault(file, f"{problem}; state it in a first line such as sep=,")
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


def _names_found(row: Record, expect: Collection[str]) -> int:
    return len(set(map(name_key, expect)) & set(map(name_key, row.cells)))


def _number_positions(row: Record) -> tuple[int, ...]:
    return tuple(position for position, cell in enumerate(row.cells) if is_number(cell))


def _is_vouched_for(header: Record, below: list[Record], expect: Collection[str]) -> bool:
    """Whether it holds an expected name that cannot be a mere value, as in "2023,2024,label"."""
    words = [name for name in expect if not is_number(name)]
    return _names_found(header, words) > 0 and not any(_names_found(row, words) for row in below)
