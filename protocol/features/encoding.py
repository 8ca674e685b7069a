"""The public map from real features to the integers that both engines work on.

A shift and a positive scale for each column change neither Leak nor the critical points.
"""

import math

import msgspec
import numpy as np

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Floats, Ring
from protocol.limits import MAX_MAGNITUDE

_REACH = FEATURE_LIMIT - 1
_MAX_DECIMALS = 15
_GRID_STEPS = 8
_NARROWEST = 2.0**-900


class ColumnEncoding(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How one column becomes integers: x is deposited as round((x - centre) · factor).

    If `decimals` is set, x is first counted in units of 10^-decimals, and nothing is lost.
    """

    centre: float
    factor: float
    decimals: int | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.centre) and 0 < self.factor < math.inf):
            raise ValueError("a column needs a finite centre and a positive factor")
        if self.decimals is not None and not 0 <= self.decimals <= _MAX_DECIMALS:
            raise ValueError(f"a column has 0 to {_MAX_DECIMALS} decimals")
        if self.lossless and (self.centre % 1 or self.factor % 1):
            raise ValueError("a column without loss needs a whole centre and a whole factor")

    @property
    def lossless(self) -> bool:
        """Whether distinct values always get distinct integers."""
        return self.decimals is not None

    @property
    def step(self) -> float:
        """How much x changes from one integer to the next."""
        return min(1 / self.factor / 10.0 ** (self.decimals or 0), 1e300)


def fit_encoding(values: Floats, lossless: bool = True) -> tuple[ColumnEncoding, ...]:
    """Return an encoding that stretches each column of `values` over the range of features.

    With `lossless`, a column of integers or short decimals keeps its values exactly if they fit.
    """
    columns = (np.ascontiguousarray(column) for column in values.T)
    return tuple((lossless and _lossless(column)) or _rounded(column) for column in columns)


def encode(values: Floats, encoding: tuple[ColumnEncoding, ...], clip: bool = False) -> Ring:
    """Return the integers for `values`, which are the same on every machine.

    Raises ValueError for a value with too many decimals, or, unless `clip`, one out of range.
    """
    # Only operations that IEEE 754 fixes are used.
    lossless = np.array([column.lossless for column in encoding])
    with np.errstate(over="ignore", invalid="ignore"):
        units = [float(10 ** (column.decimals or 0)) for column in encoding]
        counted = values * units
        np.rint(counted, out=counted, where=lossless)
        if ((counted / units != values) & lossless).any():
            raise ValueError("a value has more decimals than the encoding keeps")
        counted -= [column.centre for column in encoding]
        counted *= [column.factor for column in encoding]
    if clip:
        counted.clip(-_REACH, _REACH, out=counted)
    if not (np.abs(np.rint(counted, out=counted)) <= _REACH).all():
        raise ValueError("a value lies outside the encoding's range")
    return counted.astype(np.int64)


def _lossless(column: Floats) -> ColumnEncoding | None:
    for decimals in range(_MAX_DECIMALS + 1):
        unit = float(10**decimals)
        low, high = np.rint(column.min() * unit), np.rint(column.max() * unit)
        if high - low > 2 * _REACH or max(-low, high) > MAX_MAGNITUDE:
            return None
        if all((np.rint(part * unit) / unit == part).all() for part in (column[:64], column)):
            step = max(_grid(high - low), 1.0)
            while True:  # coarse bounds, but not so coarse that the column no longer fits
                bottom, top = _widened(low, high, step)
                centre = (bottom + top) // 2
                if top - centre <= _REACH:
                    return ColumnEncoding(centre, _REACH // max(top - centre, 1.0), decimals)
                step /= 2
    return None


def _rounded(column: Floats) -> ColumnEncoding:
    centre, radius = coarse_bounds(column)
    return ColumnEncoding(centre, _REACH / radius)


def coarse_bounds(column: Floats) -> tuple[float, float]:
    """Return a centre and a radius that cover the column, but are too coarse to show a value."""
    low, high = column.min(), column.max()
    bottom, top = _widened(low, high, _grid(high - low or abs(high)))
    centre = (bottom + top) / 2
    return centre, max(top - centre, centre - bottom, _NARROWEST)


def _grid(span: float) -> float:
    """The encoding is public, so it shows a column's extremes only to about this step."""
    return 2.0 ** math.ceil(math.log2(max(span, _NARROWEST) / _GRID_STEPS))


def _widened(low: float, high: float, step: float) -> tuple[float, float]:
    return math.floor(low / step) * step, math.ceil(high / step) * step
