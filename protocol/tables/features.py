"""From tables to arrays of features and labels.

A feature is named after its column if that holds numbers, or `column=value` for a category.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from protocol.errors import BadInput
from protocol.tables import limits
from protocol.tables.column import Column, name_key
from protocol.tables.labels import assumed_negative, read_labels
from protocol.tables.messages import (
    EXCLUDE,
    POSITIVE,
    POSITIVE_FROM,
    MessageWithSettings,
    fault,
    listed,
    quoted,
    setting,
)
from protocol.tables.numbers import DecimalMark, is_number
from protocol.tables.reader import read_table
from protocol.tables.table import Table, names_totals

_HEADINGS = ("column", "low", "high")  # of a file of bounds
_Source = tuple[str, str | None]  # a column, and the value if it holds categories

_NO_NUMBER = re.compile(
    r"[+\-\u2212]?(nan|inf|infinity|∞)|n[./ -]?a\.?|<na>|null|none|nil|missing|unknown"
    r"|[?.\-\u2013\u2014]*|#(n/a|.+[!?])"
)
_UNITS = "%$€£¥() \u00a0\u202f"


# For a matter


@dataclass(frozen=True)
class LabelledRows:
    """A table as the arrays of a matter, with one entry for each row."""

    ids: list[str]
    columns: list[str]  # the names of the features
    features: NDArray[np.float64]
    labels: np.ndarray  # the producer's
    truth: np.ndarray
    notes: tuple[str, ...] = ()  # choices made in reading that the user should be shown


def labelled_rows(
    table: Table,
    *,
    label: str | None,
    positive: str | None = None,
    id: str | None = None,
    truth: str | None = None,
    categories: bool = False,
    blanks: bool = False,
    exclude: Sequence[str] = (),
) -> LabelledRows:
    """Read every column that is not named as a feature.

    By default the ids are the row numbers from 1, and the truth is the labels. With no `label`,
    no row is responsive. With `categories`, a column of words gives a 1/0 feature for each.
    With `blanks`, labels that have a blank are objects, and a blank is None.
    Raises BadInput at the first cell that cannot be read for certain.
    """
    truth = None if label is None else table.column(label if truth is None else truth).name
    label = None if label is None else table.column(label).name
    id = None if id is None else table.column(id).name
    if id is not None and id in (label, truth):
        raise fault(table.name, "one column cannot hold both ids and labels", table.header_line, id)
    named = [name for name in (label, truth, id) if name is not None]
    named += [table.column(name).name for name in exclude]
    columns = _offered(table, named, partial(setting, "id"))
    if not columns:
        problem = "no column is left for features; add at least one column of numbers"
        raise fault(table.name, problem, table.header_line)
    if len(columns) > limits.MAX_FEATURES:
        problem = f"{len(columns):,} columns are past the limit of {limits.MAX_FEATURES:,} features"
        raise fault(table.name, problem, table.header_line)

    ids = [str(row + 1) for row in range(len(table))] if id is None else table.ids(id)

    def read(name: str, beside: str | None) -> np.ndarray:
        column = table.checked_column(name)
        if not blanks or all(column):
            return table.labels(name, positive, beside=beside)
        found = np.full(len(table), None)
        if filled := [row for row, cell in enumerate(column) if cell]:
            other = table.column(beside) if beside else None
            found[filled] = read_labels(column.only(filled), positive, other).tolist()
        return found

    labels = np.zeros(len(table), bool) if label is None else read(label, truth)
    true = read(truth, label) if truth and truth != label else labels.copy()
    notes = list(_notes(table, [name for name in (label, truth) if name], positive))
    if categories and (worded := _worded_columns(table, columns)):
        columns = feature_names([table], named)
        notes.append(f"{table.name}: each value of {listed(worded)} is a feature, 1 or 0")
    return LabelledRows(ids, columns, feature_values(table, columns), labels, true, tuple(notes))


def _worded_columns(table: Table, names: list[str]) -> list[str]:
    worded = [name for name in names if not is_number(next(iter(table.column(name))))]
    for column in map(table.column, worded):
        # As categories, ids would set every row apart, and so change what is disclosed.
        if len(set(column)) == len(column):
            table.numbers(column.name)  # for its refusal
    return worded


def _notes(table: Table, label_columns: list[str], positive: str | None) -> Iterator[str]:
    yield from table.notes
    if table.has_title:
        yield f"{table.name}: skipped the text above the header on line {table.header_line}"
    if positive is None:
        return
    for name in dict.fromkeys(label_columns):
        if others := assumed_negative(table.column(name), positive):
            yield (
                f"{table.name}, column {quoted(name)}: only {quoted(positive)} counts as "
                f"responsive, not {listed(others)}"
            )


# For learning


def class_labels(
    table: Table, column: str, positive: str | None = None, positive_from: float | None = None
) -> NDArray[np.bool_]:
    """Return which rows are positive: by `Table.labels`, or those of at least `positive_from`.

    Raises BadInput for a doubtful label, or if both options are given.
    """
    if positive_from is None:
        return table.labels(column, positive)
    if positive is not None:
        raise fault(table.name, f"pass {POSITIVE} or {POSITIVE_FROM}, not both", column=column)
    if not math.isfinite(positive_from):
        problem = f"{POSITIVE_FROM} must be a finite number, not {positive_from}"
        raise fault(table.name, problem, column=column)
    cells = table.checked_column(column)
    if words := {cell for cell in set(cells) if not is_number(cell)}:
        problem = f"is not a finite number, which {POSITIVE_FROM} needs"
        cells.refuse(words.__contains__, problem, "the label ")
    return table.numbers(column) >= positive_from


def feature_names(tables: Sequence[Table], exclude: Iterable[str | None]) -> list[str]:
    """Name the features of the columns that are not excluded, in the first table's order.

    Raises BadInput if the tables' columns differ, or one holds neither numbers nor categories.
    """
    if not tables:
        raise BadInput("there is no table to take features from; name at least one file")
    first = tables[0]
    sources: list[_Source] = []
    for name in _shared_columns(tables, [name for name in exclude if name is not None]):
        values = _categories([table.checked_column(name) for table in tables])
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
    """Map each feature's name to its low and high bound, in the file's order.

    `data` is a table with the headings column, low and high, which messages call `source`. Raises
    BadInput for a blank or repeated name, or a low that is not below its high.
    """
    table = read_table(data, source, expect=_HEADINGS, decimal=decimal, encoding=encoding)
    names, lows, highs = map(table.checked_column, _HEADINGS)
    names.require_single_lines()
    problem = "is not a finite number; every feature needs both bounds"
    for column in (lows, highs):
        column.refuse(lambda cell: not is_number(cell), problem)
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
    """Raise BadInput unless the features in `names` cover just the columns not excluded.

    `source` is the file that names them. Only headings are read: which columns are categories, and
    of what, is for `names` to say.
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
    """Return a matrix with a column for each named feature. Other columns are not read.

    Raises BadInput for a missing column, a cell that is no number, or a category not in `names`.
    """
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
        codes = _category_codes(table.checked_column(column), list(places))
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
        raise BadInput(
            MessageWithSettings(f"{problem}; rename them, or leave them out with {EXCLUDE}")
        )
    if not wanted:
        raise fault(first.name, "no column is left for features", first.header_line)
    return wanted


def _offered(
    table: Table, exclude: list[str], fix: Callable[[str], str] = lambda name: f"{EXCLUDE} {name}"
) -> list[str]:
    """The columns that are not excluded. `fix` gives the setting that leaves an unnamed one out."""
    excluded = {column.name for column in map(table.find, exclude) if column}
    offered = [name for name in table.columns if name not in excluded]
    for name in offered:
        # It is most often an exported index, which as a feature would change the result.
        if not table.column(name).has_heading:
            problem = "the column has no name; give it one if it is a feature, or pass"
            raise fault(table.name, f"{problem} {fix(name)}", table.header_line, name)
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


# Categories


def _categories(columns: Sequence[Column]) -> list[str] | None:
    """The sorted values of a column that tables share, or None for numbers, even faulty ones."""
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
                problem = f"{quoted(value)} is nearly the category {quoted(twin)}"
                raise column.fault(row, f"{problem}; write both one way, or rename one")
            seen[value] = key
            if len(seen) > limits.MAX_CATEGORIES:
                raise column.fault(
                    row,
                    f"{quoted(value)} is past the limit of {limits.MAX_CATEGORIES} categories; "
                    f"if the column holds ids or free text, leave it out with {EXCLUDE}",
                )
    return sorted(seen)


def _category_codes(column: Column, values: Sequence[str]) -> NDArray[np.intp]:
    """Each cell's index in `values`."""
    known = {_value(value): code for code, value in enumerate(values)}
    codes = {cell: known.get(_value(cell), -1) for cell in set(column)}
    if unknown := {cell for cell, code in codes.items() if code < 0}:
        problem = f"is not a known category; the features cover {listed(values)}"
        column.refuse(unknown.__contains__, problem)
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
        problem = "is a number among words; rename it, or leave the column out with"
        column.refuse(is_number, f"{problem} {EXCLUDE}")
