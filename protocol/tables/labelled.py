"""A table as the arrays of a matter: ids, features, the producer's labels and the truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from protocol.tables import limits
from protocol.tables.features import feature_names, feature_values
from protocol.tables.labels import assumed_negative, read_labels
from protocol.tables.messages import POSITIVE, POSITIVE_FROM, fault, listed, quoted, setting
from protocol.tables.numbers import is_number
from protocol.tables.table import Table


@dataclass(frozen=True)
class LabelledRows:
    ids: list[str]
    columns: list[str]
    features: NDArray[np.float64]
    labels: np.ndarray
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
    """
    truth = None if label is None else table.column(label if truth is None else truth).name
    label = None if label is None else table.column(label).name
    id = None if id is None else table.column(id).name
    if id is not None and id in (label, truth):
        raise fault(table.name, "one column cannot hold both ids and labels", table.header_line, id)
    named = [name for name in (label, truth, id) if name is not None]
    named += [table.column(name).name for name in exclude]
    columns = _feature_columns(table, named)

    ids = [str(row + 1) for row in range(len(table))] if id is None else table.ids(id)

    def read(name: str, beside: str | None) -> np.ndarray:
        column = table.checked_column(name)
        if not blanks or len(filled := [row for row, cell in enumerate(column) if cell]) == len(
            table
        ):
            return table.labels(name, positive, beside=beside)
        found = np.full(len(table), None)
        if filled:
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


def _feature_columns(table: Table, named: list[str]) -> list[str]:
    columns = [name for name in table.columns if name not in named]
    if not columns:
        problem = "no column is left for features; add at least one column of numbers"
        raise fault(table.name, problem, table.header_line)
    if len(columns) > limits.MAX_FEATURES:
        problem = f"{len(columns):,} columns are past the limit of {limits.MAX_FEATURES:,} features"
        raise fault(table.name, problem, table.header_line)
    for name in columns:
        # It is most often an exported index, which as a feature would change what is disclosed.
        if not table.column(name).has_heading:
            problem = "the column has no name; give it one if it is a feature, or pass"
            raise fault(table.name, f"{problem} {setting('id', name)}", table.header_line, name)
    return columns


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


def class_labels(
    table: Table, column: str, positive: str | None = None, positive_from: float | None = None
) -> NDArray[np.bool_]:
    """Which rows are positive: as `Table.labels` says, or those of at least `positive_from`."""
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
