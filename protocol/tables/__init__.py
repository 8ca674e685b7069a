"""Tables as people save them.

`read_table` turns bytes into columns of cells, and `labelled_rows` turns those into arrays.
For learning, `feature_names`, `feature_values` and `class_labels` also take categories and
thresholds, and `read_bounds` reads the features' public bounds.
Whatever cannot be read for certain raises `BadInput`, naming the file, line and column.
"""

from protocol.tables.features import (
    LabelledRows,
    check_declared,
    class_labels,
    feature_names,
    feature_values,
    labelled_rows,
    read_bounds,
)
from protocol.tables.limits import MAX_BYTES
from protocol.tables.reader import read_table
from protocol.tables.table import Table

__all__ = [
    "MAX_BYTES",
    "LabelledRows",
    "Table",
    "check_declared",
    "class_labels",
    "feature_names",
    "feature_values",
    "labelled_rows",
    "read_bounds",
    "read_table",
]
