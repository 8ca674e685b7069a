"""Telling a column of categories from a column of numbers that has faults."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.tables import limits
from protocol.tables.column import Column, name_key
from protocol.tables.messages import EXCLUDE, listed, quoted
from protocol.tables.numbers import is_number
from protocol.tables.table import names_totals

_NO_NUMBER = re.compile(
    r"[+\-\u2212]?(nan|inf|infinity|∞)|n[./ -]?a\.?|<na>|null|none|nil|missing|unknown"
    r"|[?.\-\u2013\u2014]*|#(n/a|.+[!?])"
)
_UNITS = "%$€£¥() \u00a0\u202f"


def categories(columns: Sequence[Column]) -> list[str] | None:
    """The sorted values of a column that several tables share, or None if it is for numbers."""
    if any(map(_starts_as_numbers, columns)):
        return None
    values = {_value(cell) for column in columns for cell in set(column)}
    if any(map(is_number, values)):
        for column in columns:
            _refuse_stray_number(column)
        return None
    if all(map(_stands_for_number, values)):
        return None
    return _distinct_values(columns)


def _distinct_values(columns: Sequence[Column]) -> list[str]:
    seen: dict[str, str] = {}
    for column in columns:
        column.require_single_lines()
        _refuse_totals(column)
        for row, value in enumerate(map(_value, column)):
            if value in seen:
                continue
            if not value:
                problem = "the cell is empty; name its category, or leave the column out with"
                raise column.fault(row, f"{problem} {EXCLUDE}")
            key = name_key(unicodedata.normalize("NFKC", value)).rstrip(".")
            if twin := next((other for other in seen if seen[other] == key), None):
                problem = (
                    f"is nearly the category {quoted(twin)}; write both one way, or rename one"
                )
                raise column.fault(row, f"{quoted(value)} {problem}")
            seen[value] = key
            if len(seen) > limits.MAX_CATEGORIES:
                raise column.fault(
                    row,
                    f"{quoted(value)} is past the limit of {limits.MAX_CATEGORIES} categories; "
                    f"if the column holds ids or free text, leave it out with {EXCLUDE}",
                )
    return sorted(seen)


def category_codes(column: Column, values: Sequence[str]) -> NDArray[np.intp]:
    """Each cell's index in `values`."""
    known = {_value(value): code for code, value in enumerate(values)}
    codes = {cell: known.get(_value(cell), -1) for cell in set(column)}
    for row, cell in enumerate(column if -1 in codes.values() else ()):
        if codes[cell] < 0:
            problem = f"is not a known category; the features cover {listed(values)}"
            raise column.fault(row, f"{quoted(cell)} {problem}")
    return np.fromiter(map(codes.__getitem__, column), np.intp, len(column))


def _value(cell: str) -> str:
    return unicodedata.normalize("NFC", cell)


def _starts_as_numbers(column: Column) -> bool:
    return bool(column.attribute and column.attribute.is_numeric) or is_number(next(iter(column)))


def _stands_for_number(value: str) -> bool:
    """Whether it is a number that is absent, infinite or written with a unit, as in "5%"."""
    return bool(_NO_NUMBER.fullmatch(name_key(value))) or is_number(value.strip(_UNITS))


def _refuse_totals(column: Column) -> None:
    *above, last = column
    if above and names_totals(last) and last not in above:
        problem = "looks like a row of totals; delete it, or move it up if it is an example"
        raise column.fault(len(above), f"{quoted(last)} {problem}")


def _refuse_stray_number(column: Column) -> None:
    """Where most cells are words, the number is the cell to show."""
    words = {cell for cell in set(column) if not _stands_for_number(cell)}
    if 2 * sum(cell in words for cell in column) > len(column):
        for row, cell in enumerate(column):
            if is_number(cell):
                problem = "is a number among words; rename it, or leave the column out with"
                raise column.fault(row, f"{quoted(cell)} {problem} {EXCLUDE}")
