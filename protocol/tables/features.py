"""Features by name, for learning: a column of numbers, or `column=value` for a category."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from protocol.errors import BadInput
from protocol.tables import limits
from protocol.tables.categories import categories, category_codes
from protocol.tables.messages import EXCLUDE, Message, fault, listed, quoted
from protocol.tables.numbers import DecimalMark, is_number
from protocol.tables.reader import read_table
from protocol.tables.table import Table

_HEADINGS = ("column", "low", "high")  # of a file of bounds
_Source = tuple[str, str | None]  # a column, and the value if it holds categories


def feature_names(tables: Sequence[Table], exclude: Iterable[str | None]) -> list[str]:
    """The features of the columns that are not excluded, in the first table's order."""
    if not tables:
        raise BadInput("there is no table to take features from; name at least one file")
    first = tables[0]
    sources: list[_Source] = []
    for name in _shared_columns(tables, [name for name in exclude if name is not None]):
        values = categories([table.checked_column(name) for table in tables])
        sources += [(name, None)] if values is None else [(name, value) for value in values]
    if len(sources) > limits.MAX_FEATURES:
        problem = f"{len(sources):,} features are past the limit of {limits.MAX_FEATURES:,}"
        raise fault(first.name, f"{problem}; leave columns out with {EXCLUDE}", first.header_line)

    names = [column if value is None else f"{column}={value}" for column, value in sources]
    for table in tables:
        for name, (column, value) in zip(names, sources, strict=True):
            if (found := _source(table, name)) != (table.column(column).name, value):
                problem = f"the feature {quoted(name)} collides with the column {quoted(found[0])}"
                raise fault(table.name, f"{problem}; rename one", table.header_line, column)
        table.matrix([column for column, value in sources if value is None])  # for its refusals
    return names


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


def check_declared(
    tables: Sequence[Table], names: Sequence[str], exclude: Iterable[str | None], source: str
) -> None:
    """Require the features that `source` names to cover just the columns not excluded.

    Only headings are read: which columns are categories, and of what, is for `names` to say.
    """
    excluded = [name for name in exclude if name is not None]
    _shared_columns(tables, excluded)
    for table in tables:
        offered, used = _offered(table, excluded), {_source(table, name)[0] for name in names}
        if unbounded := [name for name in offered if name not in used]:
            raise fault(source, f"no bounds for {listed(unbounded)}")
        if used.difference(offered):
            raise fault(source, "it bounds a column that is no feature; remove that row")


def feature_values(table: Table, names: Sequence[str]) -> NDArray[np.float64]:
    """One column for each name. The table's other columns are not read."""
    positions: dict[_Source, int] = {}
    for position, name in enumerate(names):
        source = _source(table, name)
        if (earlier := positions.setdefault(source, position)) != position:
            problem = f"{quoted(names[earlier])} and {quoted(name)} name the same feature"
            raise fault(table.name, problem, table.header_line, source[0])
    numeric: dict[str, int] = {}
    categorical: dict[str, dict[str, int]] = {}
    for (column, value), position in positions.items():
        if value is None:
            numeric[column] = position
        else:
            categorical.setdefault(column, {})[value] = position

    if not categorical:
        return table.matrix(list(numeric))
    matrix = np.zeros((len(table), len(names)))
    matrix[:, list(numeric.values())] = table.matrix(list(numeric))
    for column, places in categorical.items():
        codes = category_codes(table.checked_column(column), list(places))
        matrix[np.arange(len(table)), np.array(list(places.values()))[codes]] = 1
    return matrix


def _source(table: Table, name: str) -> _Source:
    """Both a column's name and a value may hold "=", so every split is tried."""
    if whole := table.find(name):
        return whole.name, None
    splits = [
        (column.name, name[at + 1 :].strip())
        for at, character in enumerate(name)
        if character == "=" and (column := table.find(name[:at])) is not None
    ]
    if not splits:
        raise table.no_column(name.partition("=")[0] or name)
    if len(splits) > 1:
        owners = listed([column for column, _ in splits])
        problem = f"the feature {quoted(name)} collides between the columns {owners}; rename one"
        raise fault(table.name, problem, table.header_line)
    return splits[0]


def _shared_columns(tables: Sequence[Table], exclude: list[str]) -> list[str]:
    first = tables[0]
    for name in exclude:
        if not any(table.find(name) for table in tables):
            raise first.no_column(name)
    wanted, *others = (_offered(table, exclude) for table in tables)
    differences = [
        difference
        for table, offered in zip(tables[1:], others, strict=True)
        if (difference := _difference(table, offered, wanted))
    ]
    if differences:
        problem = f"the columns differ from those of {first.name}: {'; '.join(differences)}"
        raise BadInput(Message(f"{problem}; rename them, or leave them out with {EXCLUDE}"))
    if not wanted:
        raise fault(first.name, "no column is left for features", first.header_line)
    return wanted


def _offered(table: Table, exclude: list[str]) -> list[str]:
    excluded = {column.name for column in map(table.find, exclude) if column}
    offered = [name for name in table.columns if name not in excluded]
    for name in offered:
        if not table.column(name).has_heading:  # most often an exported index
            problem = "the column has no name; give it one if it is a feature, or pass"
            raise fault(table.name, f"{problem} {EXCLUDE} {name}", table.header_line, name)
    return offered


def _difference(table: Table, offered: list[str], wanted: list[str]) -> str | None:
    adds, lacks = dict.fromkeys(offered), []
    for name in wanted:
        if (column := table.find(name)) and column.name in adds:
            del adds[column.name]
        else:
            lacks.append(name)
    changes = {"lacks": lacks, "adds": list(adds)}
    parts = [f"{verb} {listed(names, 40)}" for verb, names in changes.items() if names]
    return f"{table.name} {' and '.join(parts)}" if parts else None
