"""From the files and options of `disclose rados` to the arguments of its Python API."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from launch.cli.rados.options import Crafting, Reading
from launch.cli.terminal import warn
from launch.files import load_table, read_file
from launch.rados.recipe import Recipe
from protocol import tables
from protocol.errors import BadInput

_MAX_BOUNDS_BYTES = 1 << 20


def read_table(path: Path, reading: Reading) -> tables.Table:
    expected = reading.label, reading.id_column
    table = load_table(
        path, not reading.no_header, reading.decimal, expected, encoding=reading.encoding
    )
    for note in table.notes:
        warn(note)
    return table


def read_labels(table: tables.Table, reading: Reading) -> np.ndarray:
    if reading.label is None:
        raise BadInput("name the column of classes with --label")
    return tables.class_labels(table, reading.label, reading.positive, reading.positive_from)


def read_owners(
    paths: Sequence[Path], reading: Reading, crafting: Crafting
) -> tuple[list[tuple[np.ndarray, np.ndarray]], Recipe]:
    if len({path.resolve() for path in paths}) < len(paths):
        raise BadInput("a file is named twice, so its examples would count twice")
    owned = [read_table(path, reading) for path in paths]
    labels = [read_labels(table, reading) for table in owned]
    names = tables.feature_names(owned, [reading.label, reading.id_column, *(reading.ignore or ())])
    bounds = None
    if path := crafting.bounds:
        public = tables.read_bounds(read_file(path, _MAX_BOUNDS_BYTES), str(path))
        if unbounded := [name for name in names if name not in public]:
            raise BadInput(f"{path}: no bounds for {', '.join(map(repr, unbounded[:10]))}")
        # The public list stands, since which categories occur is a fact about the data.
        names, bounds = list(public), list(public.values())
        if set(names) & {reading.label, reading.id_column, *(reading.ignore or ())}:
            raise BadInput(f"{path}: it bounds a column that is no feature; remove that row")
    recipe = Recipe(**{**vars(crafting), "bounds": bounds, "columns": names})
    values = [tables.feature_values(table, names) for table in owned]
    return list(zip(values, labels, strict=True)), recipe


def is_saved_file(path: Path) -> bool:
    """Whether it looks like a file of rados, rather than a table."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    except OSError:
        return False  # reading it as a table will name the cause
