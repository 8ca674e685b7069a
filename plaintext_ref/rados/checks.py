"""Refusals of bad input. Each raises a ValueError that names its cause."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

INT64_LIMIT = 1 << 63


def as_numbers(name: str, values: ArrayLike, dimensions: int = 2) -> np.ndarray:
    """A non-empty array of finite numbers: integers as int64, and floats as float64."""
    array = np.asarray(values)
    if array.ndim != dimensions or array.size == 0:
        raise ValueError(f"{name} must be a non-empty {dimensions}-d array, not {array.shape}")
    if array.dtype.kind in "biu":
        if peak(array) >= INT64_LIMIT:
            raise ValueError(f"{name} must be below 2^63 in size")
        return array.astype(np.int64, copy=False)
    if array.dtype.kind != "f":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must not hold {'NaN' if np.isnan(array).any() else 'infinity'}")
    return array.astype(np.float64, copy=False)


def as_floats(name: str, values: ArrayLike, dimensions: int = 2) -> np.ndarray:
    """A non-empty array of finite numbers, as float64."""
    return as_numbers(name, values, dimensions).astype(np.float64, copy=False)


def as_integers(name: str, values: ArrayLike, dimensions: int = 2) -> np.ndarray:
    """A non-empty array of integers, as int64."""
    if (array := as_numbers(name, values, dimensions)).dtype != np.int64:
        raise ValueError(f"{name} must be integers on the grid, not floats")
    return array


def as_labels(labels: ArrayLike, rows: int) -> np.ndarray:
    """One boolean for each of so many rows."""
    array = np.asarray(labels)
    if array.dtype != bool or array.shape != (rows,):
        raise ValueError(f"labels must be {rows} booleans, not {array.dtype} {array.shape}")
    return array


def as_masks(masks: ArrayLike, rows: int | None = None) -> np.ndarray:
    """A non-empty boolean matrix, with a column for each of `rows` examples if that is given."""
    array = np.asarray(masks)
    if array.dtype != bool or array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"masks must be a non-empty boolean matrix, not {array.dtype} {array.shape}"
        )
    if rows is not None and array.shape[1] != rows:
        raise ValueError(f"masks cover {array.shape[1]} examples, but there are {rows}")
    return array


def require_count(name: str, value: object) -> None:
    """Refuses anything but a positive integer."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")


def require_positive(name: str, value: object) -> None:
    """Refuses anything but a positive, finite number."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}")


def peak(integers: np.ndarray) -> int:
    """The largest size, as a Python integer because np.abs wraps at -2^63."""
    return max(int(integers.max()), -int(integers.min()))
