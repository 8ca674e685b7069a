"""Reading tables of numbers and labels, as the commands do."""

from protocol.tables import (
    Table,
    class_labels,
    feature_names,
    feature_values,
    labelled_rows,
    read_bounds,
    read_table,
)

__all__ = [
    "Table",
    "class_labels",
    "feature_names",
    "feature_values",
    "labelled_rows",
    "read_bounds",
    "read_table",
]
