"""Rados and models, and their files: versioned JSON that states what privacy holds."""

import json
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from launch.files import read_file, write_new_file
from launch.result import Cost
from protocol.errors import BadInput
from protocol.features.corpus import checked_values
from protocol.rados.pooling import MAX_RADO
from protocol.rados.scaling import GRID, Scaling
from protocol.rados.terms import Mechanism

FORMAT = 1
MAX_EXAMPLES = 1 << 23
_MAX_BYTES = 128 << 20


class Privacy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    mechanism: Mechanism
    epsilon: float | None
    delta: float | None
    protects: str
    """What the guarantee covers. Without one, it begins with "not private"."""

    def __str__(self) -> str:
        if self.epsilon is None or self.delta is None:
            return self.protects
        guarantee = f"epsilon {_rounded_up(self.epsilon, 6)}, delta {_rounded_up(self.delta, 3)}"
        return f"{self.mechanism}, {guarantee}. Protects {self.protects}"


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
    cost: Cost | None = None
    """Of the run that made it, if that had several processes."""

    def save(self, path: Path | str) -> None:
        """Never replaces a file. The cost stays out: no guarantee covers how long noise took."""
        saved = msgspec.structs.replace(self, cost=None)
        write_new_file(Path(path), msgspec.json.encode(saved) + b"\n")

    @classmethod
    def load(cls, path: Path | str) -> Self:
        data, kind = read_file(Path(path), _MAX_BYTES), cls.__struct_config__.tag
        try:
            parsed: Any = json.loads(data)  # which, unlike msgspec, takes any Unicode encoding
            header = msgspec.convert(parsed, _Header)
            if header.kind != kind:
                raise BadInput(f"{path}: the file's kind is {header.kind[:40]!r}, not {kind!r}")
            if header.format != FORMAT:
                raise BadInput(f"{path}: format {header.format} needs a newer release")
            return msgspec.convert(parsed, cls)
        except BadInput:
            raise
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not a sound {kind} file: {error}") from None


class RadoSet(_Stored, frozen=True, tag="rados"):
    rados: list[list[float]]
    """In the units of the scaled features."""

    def __post_init__(self) -> None:
        if not self.rados or any(len(rado) != self.scaling.dimensions for rado in self.rados):
            raise ValueError(f"there must be rados, each of {self.scaling.dimensions} numbers")
        if not np.abs(self.rados).max() <= MAX_RADO / GRID:
            raise ValueError(f"each entry of a rado must be a number within ±{MAX_RADO // GRID}")


class Model(_Stored, frozen=True, tag="model"):
    theta: list[float]
    rounds: int

    def __post_init__(self) -> None:
        if len(self.theta) != self.scaling.dimensions or not np.isfinite(self.theta).all():
            raise ValueError(f"theta must hold {self.scaling.dimensions} finite numbers")

    def predict(self, features: ArrayLike) -> NDArray[np.bool_]:
        """From features in their own units, in the order of `scaling.columns`."""
        values, columns = checked_values(features, MAX_EXAMPLES), len(self.scaling.columns)
        if values.shape[1] != columns:
            raise BadInput(f"the model takes {columns} features, not {values.shape[1]}")
        return self.scaling.rows(values) @ self.theta > 0
