"""Public bounds, in the forms that people write them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from launch.frames import require_same_names
from protocol.errors import BadInput
from protocol.rados.scaling import Floats

_FORMS = "give {name: (low, high)}, a list with a (low, high) for each, or a tuple (lows, highs)"


def lows_and_highs(bounds: Any, columns: list[str]) -> Floats:
    """Two rows, with a column for each feature."""
    try:
        readings = _readings(bounds, columns)
    except BadInput:
        raise
    except (TypeError, ValueError):
        readings = []
    sound = [
        one
        for one in readings
        if one.shape == (2, len(columns)) and np.abs(one).max() < 1e300 and (one[0] < one[1]).all()
    ]
    if not sound:
        raise BadInput(f"{len(columns)} features need finite bounds with low < high: {_FORMS}")
    if not np.array_equal(sound[0], sound[-1]):
        raise BadInput(
            "these bounds could be two pairs, or (lows, highs); give {name: (low, high)}"
        )
    return sound[0]


def _readings(bounds: Any, columns: list[str]) -> list[Floats]:
    if hasattr(bounds, "columns"):  # a DataFrame, with the features either way round
        bounds = bounds.T if set(map(str, bounds.index)) == set(columns) else bounds
    if isinstance(bounds, Mapping) or hasattr(bounds, "iloc"):
        return [_by_name(bounds, columns).T]
    if isinstance(bounds, tuple | list) and len(bounds) == 2:
        if all(isinstance(side, Mapping) or hasattr(side, "iloc") for side in bounds):
            return [np.array([_by_name(side, columns) for side in bounds])]
        if any(np.ndim(side) == 0 for side in bounds):
            return [np.array([np.broadcast_to(side, len(columns)) for side in bounds], float)]
    table = np.array(bounds, float)
    if isinstance(bounds, list) and all(isinstance(pair, tuple) for pair in bounds):
        return [table.T]
    if isinstance(bounds, np.ndarray) and table.shape != (2, 2):
        return [table.reshape(2, 1) if table.shape == (2,) else table.T]
    return [table.T, table]


def _by_name(named: Any, columns: list[str]) -> Floats:
    require_same_names([str(name) for name, _ in named.items()], columns, "the bounds")
    found = {str(name): value for name, value in named.items()}
    return np.array([found[name] for name in columns], float)
