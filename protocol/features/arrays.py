"""The arrays and names that a caller passes from Python, checked and put in one form."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.errors import BadInput
from protocol.limits import MAX_DOCUMENTS, MAX_ID_CHARACTERS, MAX_MAGNITUDE, size_problem

UNLABELLED = -1
"""Beside 1 and 0, the label of a document that has not been reviewed."""


def checked_values(features: ArrayLike, most_rows: int = MAX_DOCUMENTS) -> NDArray[np.float64]:
    """Return dense or sparse features as a float64 matrix, with a row for each document.

    Raises BadInput if they are no such matrix, are too many, or hold NaN or too large a number.
    """
    if hasattr(sparse := cast(Any, features), "toarray") and len(sparse.shape) == 2:
        if problem := size_problem(sparse.shape[0], sparse.shape[1], most_rows):
            raise BadInput(f"{problem}. Reduce a sparse matrix first, as with TruncatedSVD")
        features = sparse.toarray()
    try:
        if np.iscomplexobj(features) or np.ma.is_masked(features):
            raise ValueError("some are complex or masked")
        values = np.ascontiguousarray(features, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"features must be a rectangular array of real numbers: {error}") from None
    if values.ndim != 2:
        raise BadInput(f"features must have a row for each document, not shape {values.shape}")
    if problem := size_problem(len(values), values.shape[1], most_rows):
        raise BadInput(problem)
    if not -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(values) <= MAX_MAGNITUDE))[0]
        raise BadInput(
            f"features[{row}, {column}] is {values[row, column]}; "
            f"a feature must be a number within ±{MAX_MAGNITUDE:g}"
        )
    return values


def checked_labels(labels: ArrayLike, count: int, name: str = "labels") -> NDArray[np.bool_]:
    """Return `count` labels as booleans.

    Raises BadInput, calling them `name`, unless they are True/False, 1/0 or +1/-1.
    """
    given = np.asarray(labels)
    if given.shape != (count,):
        raise BadInput(f"{name} must have one entry for each of {count} rows, not {given.shape}")
    if given.dtype.kind not in "biuf" or np.ma.is_masked(labels):
        raise BadInput(f"{name} must be True/False, 1/0 or +1/-1, with none missing")
    negative = -1 if (given == -1).any() else 0
    if len(unknown := np.flatnonzero((given != 1) & (given != negative))):
        row = unknown[0]
        raise BadInput(f"{name}[{row}] is {given[row]}; use True/False, 1/0 or +1/-1")
    return given == 1


def checked_partial_labels(
    labels: Sequence[object], count: int, name: str = "labels"
) -> NDArray[np.int8]:
    """Return `count` labels as 1, 0, or UNLABELLED for None or NaN.

    Raises BadInput, calling them `name`, for anything else. That includes -1, which could mean
    either "no" or "not reviewed".
    """
    meanings = {True: 1, False: 0, None: UNLABELLED}
    if len(labels) != count:
        raise BadInput(f"{name} must have one entry for each of {count} documents")
    try:
        given: list[Any] = [None if str(label) in ("nan", "<NA>") else label for label in labels]
        return np.array([meanings[label] for label in given], np.int8)
    except (KeyError, TypeError) as error:
        raise BadInput(f"{name} must be 1, 0 or None for not reviewed, unlike {error}") from None


def checked_names(names: Sequence[object] | None, count: int, kind: str) -> list[str]:
    """Return `count` ids or column names as text. By default they are 1, 2, 3 and so on.

    Raises BadInput, calling them `kind`, if one is empty, too long or repeated.
    """
    texts = [str(name) for name in (range(1, count + 1) if names is None else names)]
    if len(texts) != count:
        raise BadInput(f"{count} {kind} are needed, not {len(texts)}")
    for text in texts:
        if not 1 <= len(text) <= MAX_ID_CHARACTERS:
            raise BadInput(f"{kind} have 1 to {MAX_ID_CHARACTERS} characters, unlike {text[:40]!r}")
    if len(set(texts)) < count:
        repeated, _ = Counter(texts).most_common(1)[0]
        raise BadInput(f"{kind} must be distinct, but {repeated!r} repeats")
    try:
        "".join(texts).encode()
    except UnicodeError as error:
        raise BadInput(f"{kind} must be valid Unicode: {error}") from None
    return texts
