"""From the files and options of `disclose rados` to the arguments of its Python API."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from launch.cli.rados.options import Crafting, TableOptions
from launch.cli.terminal import warn
from launch.files import load_table, read_file
from launch.rados.recipe import UNCHOSEN, Recipe
from protocol import tables
from protocol.errors import BadInput
from protocol.tables import labels as label_rules

_MAX_BOUNDS_BYTES = 1 << 20


def read_table(path: Path, reading: TableOptions, *, fixed: bool = False) -> tables.Table:
    """Reads a table and prints its warnings. Raises BadInput.

    With `fixed`, no row may affect how another is read, which a privacy mechanism needs.
    """
    # An id column may have no heading, and a fixed header must hold every name expected.
    expected = reading.label, None if fixed else reading.id_column
    table = load_table(
        path,
        not reading.no_header,
        reading.decimal,
        expected,
        encoding=reading.encoding,
        fixed=fixed,
    )
    for note in table.notes:
        warn(note)
    return table


def read_labels(table: tables.Table, reading: TableOptions) -> np.ndarray:
    """True for each row of the positive class. Raises BadInput."""
    if reading.label is None:
        raise BadInput("name the column of classes with --label")
    labels = tables.class_labels(table, reading.label, reading.positive, reading.positive_from)
    if table.fixed and reading.positive_from is None:
        # Doubts that compare rows may warn the owner, but not decide whether there is a result.
        try:
            label_rules.read_labels(table.column(reading.label), reading.positive, None)
        except BadInput as doubt:
            warn("Warning, for the table's owner only:", doubt)
    return labels


def read_bounds(path: Path, encoding: str | None = None) -> dict[str, tuple[float, float]]:
    """Each feature's (low, high), from a table of column, low, high. Raises BadInput."""
    return tables.read_bounds(read_file(path, _MAX_BOUNDS_BYTES), str(path), encoding=encoding)


def chosen(crafting: Crafting, not_private: bool) -> Crafting:
    """The options, with the mechanism "none" if --not-private was given.

    Raises BadInput if privacy is both asked for and waived, or neither.
    """
    if not not_private:
        if crafting.mechanism is None and crafting.epsilon is None:
            raise BadInput(UNCHOSEN)
        return crafting
    if crafting.mechanism not in (None, "none") or crafting.epsilon is not None:
        raise BadInput("--not-private takes no --epsilon and no --mechanism")
    return replace(crafting, mechanism="none")


def read_owners(
    paths: Sequence[Path], reading: TableOptions, crafting: Crafting
) -> tuple[list[tuple[np.ndarray, np.ndarray]], Recipe]:
    """Each owner's features and labels, and the recipe that the options give. Raises BadInput."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise BadInput("a file is named twice, so its examples would count twice")
    owned = [read_table(path, reading, fixed=crafting.epsilon is not None) for path in paths]
    labels = [read_labels(table, reading) for table in owned]
    excluded = [reading.label, reading.id_column, *(reading.ignore or ())]
    if path := crafting.bounds:
        public = read_bounds(path, reading.encoding)
        names, bounds = list(public), list(public.values())
        tables.check_declared(owned, names, excluded, str(path))
    else:
        names, bounds = tables.feature_names(owned, excluded), None
    if crafting.sensitive in names and owned[0].find(crafting.sensitive) is None:
        # A category's name is stored, and would show that its value occurs.
        problem = "must be binary; code it as 0/1 or -1/+1"
        raise BadInput(f"the sensitive column {crafting.sensitive!r} {problem}")
    recipe = Recipe(**{**vars(crafting), "bounds": bounds, "columns": names})
    values = [tables.feature_values(table, names) for table in owned]
    return list(zip(values, labels, strict=True)), recipe


def is_saved_file(path: Path) -> bool:
    """Whether it looks like a file of rados, rather than a table."""
    if not path.is_file() or path.suffix.lower() in (".jsonl", ".ndjson"):
        return False
    try:
        with path.open("rb") as file:
            return file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    except OSError:
        return False  # reading it as a table will name the cause
