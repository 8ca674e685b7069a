"""The featuriser of a table of numbers."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.ring import Ring
from protocol.features.encoding import Column, encode
from protocol.features.maps import FeatureMap
from protocol.limits import MAX_ID_CHARACTERS
from protocol.sealing import Document


class TableFeaturiser(msgspec.Struct, frozen=True, tag="table", forbid_unknown_fields=True):
    """For a table, a document's content is its features, as little-endian float64."""

    columns: tuple[Annotated[str, msgspec.Meta(max_length=MAX_ID_CHARACTERS)], ...]
    encoding: tuple[Column, ...]
    feature_map: FeatureMap | None = None

    tolerance: ClassVar[int] = 0

    def __post_init__(self) -> None:
        shape = self.feature_map.shape if self.feature_map else (len(self.columns),) * 2
        if shape != (len(self.columns), len(self.encoding)):
            raise ValueError("the encoding does not match the columns")
        if len(set(self.columns)) < len(self.columns):  # one's rounding would hide the other's
            raise ValueError("two columns have the same name")

    @property
    def dimensions(self) -> int:
        return len(self.encoding)

    @property
    def steps(self) -> dict[str, float]:
        """What one integer step of each feature is, in that column's own units."""
        return {name: one.step for name, one in self._named()}

    @property
    def rounded_columns(self) -> dict[str, float]:
        """The step that each is rounded to. Values nearer than that may count as equal."""
        return {name: one.step for name, one in self._named() if not one.lossless}

    def _named(self) -> list[tuple[str, Column]]:
        names = self.feature_map.names(self.columns) if self.feature_map else self.columns
        return list(zip(names, self.encoding, strict=True))

    def values(self, contents: Sequence[bytes]) -> NDArray[np.float64]:
        if any(len(content) != 8 * len(self.columns) for content in contents):
            raise ValueError("it is not a row of the table")
        return np.frombuffer(b"".join(contents), "<f8").reshape(len(contents), len(self.columns))

    def features(self, documents: Sequence[Document]) -> Ring:
        values = self.values([document.content for document in documents])
        return encode(self.feature_map.apply(values) if self.feature_map else values, self.encoding)
