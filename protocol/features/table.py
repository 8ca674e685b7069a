"""The featuriser of a table of numbers. A kernel is a public map, applied before the encoding.

The maps use only operations that IEEE 754 fixes, so that a reader on any machine recomputes the
same integers.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import Annotated, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.ring import Ring
from protocol.errors import BadInput
from protocol.features.encoding import Column, coarse_bounds, encode
from protocol.limits import MAX_DIMENSIONS, MAX_ID_CHARACTERS
from protocol.sealing import Document

Floats = NDArray[np.float64]

MAX_DEGREE = 8
RANDOM_FEATURES = 64
_COSINE_SERIES = [(-1) ** k / math.factorial(2 * k) for k in reversed(range(14))]


class Monomials(msgspec.Struct, frozen=True, tag="poly", forbid_unknown_fields=True):
    """φ(x)·φ(z) + 1 = (1 + u·v)^degree, where u = (x - centres) / radii, and likewise v.

    That shift changes no polynomial boundary. Without it, the powers of a column far from zero
    would differ from a line by less than the encoding's step.
    """

    degree: Annotated[int, msgspec.Meta(ge=1, le=MAX_DEGREE)]
    centres: tuple[float, ...]
    radii: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.radii) != len(self.centres):
            raise ValueError("the radii do not match the centres")

    @property
    def shape(self) -> tuple[int, int]:
        """How many features go in, and how many come out."""
        inputs = len(self.centres)
        return inputs, math.comb(inputs + self.degree, self.degree) - 1

    def names(self, columns: Sequence[str]) -> list[str]:
        return ["*".join(columns[at] for at in term) for term in self._terms()]

    def apply(self, values: Floats) -> Floats:
        scaled = (values - self.centres) / self.radii
        mapped = np.empty((len(values), self.shape[1]))
        for column, term in zip(mapped.T, self._terms(), strict=True):
            powers = [*Counter(term).values(), self.degree - len(term)]
            ways = math.factorial(self.degree) // math.prod(map(math.factorial, powers))
            column[:] = math.prod((scaled[:, at] for at in term), start=math.sqrt(ways))
        return mapped

    def _terms(self) -> Iterator[tuple[int, ...]]:
        for size in range(1, self.degree + 1):
            yield from combinations_with_replacement(range(len(self.centres)), size)


class RandomFeatures(msgspec.Struct, frozen=True, tag="rbf", forbid_unknown_fields=True):
    """φ(x)·φ(z) ≈ exp(-γ‖x - z‖²), by Rahimi and Recht's random Fourier features."""

    frequencies: tuple[tuple[float, ...], ...]
    """In turns, with a row for each input."""
    phases: tuple[float, ...]

    def __post_init__(self) -> None:
        if any(len(row) != len(self.phases) for row in self.frequencies):
            raise ValueError("the frequencies do not match the phases")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.frequencies), len(self.phases)

    def names(self, columns: Sequence[str]) -> list[str]:
        return [f"random feature {at + 1}" for at in range(len(self.phases))]

    def apply(self, values: Floats) -> Floats:
        turns = np.tile(self.phases, (len(values), 1))
        for column, frequencies in zip(values.T, self.frequencies, strict=True):
            turns += column[:, None] * frequencies
        angles = (turns - np.rint(turns)) * (2 * math.pi)
        # np.cos differs in the last bit between machines.
        return np.polyval(_COSINE_SERIES, angles * angles) * math.sqrt(2 / len(self.phases))


FeatureMap = Monomials | RandomFeatures


def fit_feature_map(kernel: str, values: Floats) -> FeatureMap | None:
    """`kernel` is linear, poly:DEGREE, rbf:GAMMA or rbf:GAMMA:FEATURES."""
    try:
        match kernel.split(":"):
            case ["linear"]:
                return None
            case ["poly", degree] if 1 <= int(degree) <= MAX_DEGREE:
                return _monomials(int(degree), values)
            case ["rbf", gamma, *count] if 0 < float(gamma) < 1e100 and len(count) <= 1:
                features = int(count[0]) if count else RANDOM_FEATURES
                if 1 <= features <= MAX_DIMENSIONS:
                    return _random_features(float(gamma), values.shape[1], features)
    except ValueError:
        pass
    raise BadInput(
        f"the kernel is linear, poly:DEGREE (1 to {MAX_DEGREE}), rbf:GAMMA (positive) or "
        f"rbf:GAMMA:FEATURES (1 to {MAX_DIMENSIONS:,}), not {kernel!r}"
    )


def _monomials(degree: int, values: Floats) -> Monomials:
    centres, radii = zip(*map(coarse_bounds, values.T), strict=True)
    return Monomials(degree, centres, radii)


def _random_features(gamma: float, inputs: int, count: int) -> RandomFeatures:
    random = np.random.default_rng(0)  # public, and carried in the featuriser
    frequencies = random.normal(0, math.sqrt(2 * gamma) / (2 * math.pi), (inputs, count))
    return RandomFeatures(
        tuple(map(tuple, frequencies.tolist())), tuple(random.random(count).tolist())
    )


class TableFeaturiser(msgspec.Struct, frozen=True, tag="table", forbid_unknown_fields=True):
    """For a table, a document's content is its features, as little-endian float64."""

    columns: tuple[Annotated[str, msgspec.Meta(max_length=MAX_ID_CHARACTERS)], ...]
    encoding: tuple[Column, ...]
    feature_map: FeatureMap | None = None

    tolerance: ClassVar[int] = 0
    extractor: ClassVar[None] = None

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

    def mapped(self, documents: Sequence[Document]) -> Floats:
        """The rows after the kernel's map, and before the encoding."""
        values = self.values([document.content for document in documents])
        return self.feature_map.apply(values) if self.feature_map else values

    def features(self, documents: Sequence[Document]) -> Ring:
        return encode(self.mapped(documents), self.encoding)
