"""DataFrames in and out. Columns are matched by name and rows by index, never by position."""

from collections.abc import Mapping, Sequence
from typing import Any

from protocol.errors import BadInput, NotSetUp


def column_names(features: Any) -> list[str] | None:
    """Return a DataFrame's column names, or None for an array or columns numbered from 0."""
    names = list(getattr(features, "columns", ()))
    return None if names == [*range(len(names))] else list(map(str, names))


def index_of(rows: Any) -> list[object] | None:
    """Return the pandas index as ids, or None if there is none or it repeats, as after `concat`."""
    return list(rows.index) if hasattr(rows, "iloc") and rows.index.is_unique else None


def in_order(features: Any, columns: Sequence[object] | None) -> Any:
    """Return `features` with its columns in the order of `columns`, if both have names.

    Raises BadInput if the names differ.
    """
    if columns is None or (names := column_names(features)) is None:
        return features
    wanted = list(map(str, columns))
    require_same_names(names, wanted, "the columns")
    if names == wanted:
        return features
    return features[[features.columns[names.index(name)] for name in wanted]]


def require_same_names(given: Sequence[str], wanted: Sequence[str], what: str) -> None:
    """Raise BadInput, with `what` as its subject, unless the names are the same in some order."""
    if sorted(given) != sorted(wanted):
        odd = {"lack": set(wanted) - set(given), "also have": set(given) - set(wanted)}
        problems = [f"{verb} {sorted(names)[:8]}" for verb, names in odd.items() if names]
        raise BadInput(f"{what} {' and '.join(problems) or 'repeat a name'}")


def aligned(labels: Any, rows: Any, name: str = "labels") -> Any:
    """Return `labels` in the order of `rows`, if both have a pandas index.

    Raises BadInput, calling them `name`, if the indexes differ.
    """
    if not (hasattr(labels, "iloc") and hasattr(rows, "iloc")) or labels.index.equals(rows.index):
        return labels
    is_unique = labels.index.is_unique and rows.index.is_unique
    if not (is_unique and len(labels) == len(rows) and labels.index.isin(rows.index).all()):
        raise BadInput(
            f"the index of the {name} is not that of the rows; to match them by position, "
            f"pass {name}.to_numpy()"
        )
    return labels.reindex(rows.index)


def frame(content: Mapping[str, Any] | Sequence[Any], **options: Any) -> Any:
    """Return `pandas.DataFrame(content, **options)`. Raises NotSetUp without pandas."""
    try:
        import pandas
    except ImportError:
        raise NotSetUp("a DataFrame needs pandas: pip install pandas") from None
    return pandas.DataFrame(content, **options)
