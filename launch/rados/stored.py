"""Rados and models, and their files: versioned JSON that states what privacy holds."""

import json
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from launch.engine import Cost
from launch.files import read_file, write_new_file
from launch.frames import column_names, frame, in_order
from protocol.errors import BadInput
from protocol.features.arrays import checked_names, checked_values
from protocol.limits import MAX_EXAMPLES
from protocol.rados.pooling import MAX_RADO
from protocol.rados.terms import GRID, Mechanism, Scaling

FORMAT = 2
"""It adds `classes`, `scaling.intercept` and a mechanism to format 1."""
_MAX_BYTES = 128 << 20

Class = bool | int | float | str


class Privacy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The guarantee that holds of a result. ε and δ are None if there is none."""

    mechanism: Mechanism
    epsilon: float | None
    delta: float | None
    protects: str
    """What the guarantee covers. Without one, it begins with "not private"."""

    def __str__(self) -> str:
        if self.epsilon is None or self.delta is None:
            return self.protects
        return f"{self.mechanism}, {guarantee(self.epsilon, self.delta)}. Protects {self.protects}"


def guarantee(epsilon: float, delta: float) -> str:
    """ε and δ in words, rounded up."""
    return f"epsilon {_rounded_up(epsilon, 6)}, delta {_rounded_up(delta, 3)}"


def _rounded_up(value: float, digits: int) -> str:
    """Rounding down would claim more privacy than there is."""
    return f"{float(Context(digits, ROUND_CEILING).create_decimal(str(value))):g}"


class _Header(msgspec.Struct):
    kind: str
    format: int


class _Stored(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind"):
    format: int = FORMAT
    privacy: Privacy
    scaling: Scaling
    examples: int
    classes: tuple[Class, Class] = False, True
    """The negative label, and the positive one."""
    cost: Cost | None = None
    """Of the run that made it, if that had several processes."""

    def __repr__(self) -> str:
        size = f"{self.examples:,} examples of {len(self.scaling.columns):,} features"
        privacy = "not private" if self.privacy.epsilon is None else f"ε {self.privacy.epsilon:g}"
        return f"<{type(self).__name__}: {size}, {self.privacy.mechanism}, {privacy}>"

    @property
    def _names(self) -> list[str]:
        return [*self.scaling.columns, "(intercept)"][: self.scaling.dimensions]

    def save(self, path: Path | str) -> None:
        """Writes a new file, and raises BadInput rather than replace one.

        The cost stays out, because no guarantee covers how long the noise took to draw.
        """
        saved = msgspec.structs.replace(self, format=FORMAT, cost=None)
        write_new_file(Path(path), msgspec.json.encode(saved) + b"\n")

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Reads a saved file. Raises BadInput if it is damaged, too new or of another kind."""
        data, kind = read_file(Path(path), _MAX_BYTES), cls.__struct_config__.tag
        try:
            parsed: Any = json.loads(data)  # which, unlike msgspec, takes any Unicode encoding
            header = msgspec.convert(parsed, _Header)
            if header.kind != kind:
                raise BadInput(f"{path}: the file's kind is {header.kind[:40]!r}, not {kind!r}")
            if header.format not in range(1, FORMAT + 1):
                raise BadInput(f"{path}: format {header.format} needs a newer release")
            return msgspec.convert(parsed, cls)
        except BadInput:
            raise
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not a sound {kind} file: {error}") from None


class RadoSet(_Stored, frozen=True, tag="rados"):
    """Rados, with the scaling of their examples and their privacy."""

    rados: list[list[float]]
    """In the units of the scaled features."""

    def __post_init__(self) -> None:
        if not self.rados or any(len(rado) != self.scaling.dimensions for rado in self.rados):
            raise ValueError(f"there must be rados, each of {self.scaling.dimensions} numbers")
        if not np.abs(self.rados).max() <= MAX_RADO / GRID:
            raise ValueError(f"each entry of a rado must be a number within ±{MAX_RADO // GRID}")

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each rado."""
        return frame(self.rados, columns=self._names)


class Model(_Stored, frozen=True, tag="model"):
    """A linear classifier, with the scaling of its features and its privacy."""

    theta: list[float]
    rounds: int

    def __post_init__(self) -> None:
        if len(self.theta) != self.scaling.dimensions or not np.isfinite(self.theta).all():
            raise ValueError(f"theta must hold {self.scaling.dimensions} finite numbers")

    def decision_function(self, features: ArrayLike) -> NDArray[np.float64]:
        """A score for each row, above 0 for the positive class. Features are in their own units.

        A DataFrame is read by name, if the model has names, and else in the model's order. Raises
        BadInput if the columns are not the model's.
        """
        columns = list(self.scaling.columns)
        is_named = columns != checked_names(None, len(columns), "columns")
        if is_named or set(column_names(features) or ()) == set(columns):
            features = in_order(features, columns)
        if (values := checked_values(features, MAX_EXAMPLES)).shape[1] != len(columns):
            raise BadInput(f"the model takes {len(columns)} features, not {values.shape[1]}")
        return self.scaling.rows(values) @ self.theta

    def predict(self, features: ArrayLike) -> np.ndarray:
        """One of the `classes` for each row."""
        return np.array(self.classes)[(self.decision_function(features) > 0).astype(int)]

    def to_frame(self) -> Any:
        """A pandas DataFrame with the weight of each scaled feature."""
        return frame({"weight": self.theta}, index=self._names)
