"""A file of public bounds: the least and the greatest value of each feature."""

from protocol.tables.messages import quoted
from protocol.tables.numbers import DecimalMark, is_number
from protocol.tables.reader import read_table

_HEADINGS = ("column", "low", "high")


def read_bounds(
    data: bytes, source: str, *, decimal: DecimalMark | None = None, encoding: str | None = None
) -> dict[str, tuple[float, float]]:
    """Map each feature's name to its low and high bound, in the file's order."""
    table = read_table(data, source, expect=_HEADINGS, decimal=decimal, encoding=encoding)
    names, lows, highs = map(table.checked_column, _HEADINGS)
    names.require_single_lines()
    for column in (lows, highs):
        for row, cell in enumerate(column):
            if not is_number(cell):
                problem = "is not a finite number; every feature needs both bounds"
                raise column.fault(row, f"{quoted(cell)} {problem}")
    pairs = table.matrix([lows.name, highs.name]).tolist()

    bounds: dict[str, tuple[float, float]] = {}
    for row, (name, (low, high)) in enumerate(zip(names, pairs, strict=True)):
        if not name:
            raise names.fault(row, "the name is empty; name the feature that the row bounds")
        if name in bounds:
            first = names.line(list(bounds).index(name))
            raise names.fault(row, f"{quoted(name)} is also on line {first}; keep one row")
        if low >= high:
            raise highs.fault(row, f"{quoted(name)} needs low < high, but has {low} and {high}")
        bounds[name] = (low, high)
    return bounds
