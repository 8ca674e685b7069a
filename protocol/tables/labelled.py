"""A table as the arrays of a matter: ids, features, the producer's labels and the truth."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from protocol.tables import limits
from protocol.tables.labels import assumed_negative
from protocol.tables.messages import fault, listed, quoted
from protocol.tables.table import Table


@dataclass(frozen=True)
class LabelledRows:
    ids: list[str]
    columns: list[str]
    features: NDArray[np.float64]
    labels: NDArray[np.bool_]
    truth: NDArray[np.bool_]
    notes: tuple[str, ...] = ()  # choices made in reading that the user should be shown


def labelled_rows(
    table: Table,
    *,
    label: str,
    positive: str | None = None,
    id: str | None = None,
    truth: str | None = None,
) -> LabelledRows:
    """Read every column that is not named as a feature.

    By default the ids are the row numbers from 1, and the truth is the labels.
    """
    label = table.column(label).name
    truth = label if truth is None else table.column(truth).name
    id = None if id is None else table.column(id).name
    if id in (label, truth):
        raise fault(table.name, "one column cannot hold both ids and labels", table.header_line, id)
    columns = _feature_columns(table, named={label, truth, id})

    ids = [str(row + 1) for row in range(len(table))] if id is None else table.ids(id)
    labels = table.labels(label, positive, beside=truth)
    return LabelledRows(
        ids=ids,
        columns=columns,
        labels=labels,
        truth=labels.copy() if truth == label else table.labels(truth, positive, beside=label),
        features=table.matrix(columns),
        notes=tuple(_notes(table, [label, truth], positive)),
    )


def _feature_columns(table: Table, named: set[str | None]) -> list[str]:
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
            problem = f"the column has no name; give it one if it is a feature, or pass --id {name}"
            raise fault(table.name, problem, table.header_line, name)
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
