"""The featuriser of a table of numbers. A kernel is a public map, applied before the encoding.

The maps use only operations that IEEE 754 fixes, so that a reader on any machine recomputes the
same integers.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Floats, Ring
from protocol.errors import BadInput
from protocol.features.encoding import ColumnEncoding, coarse_bounds, encode
from protocol.limits import MAX_DIMENSIONS, MAX_ID_CHARACTERS
from protocol.sealing import Document

_MAX_DEGREE = 8
_MAX_GRAM_ROWS = 4096
_RANDOM_FEATURES = 64
_COSINE_SERIES = [(-1) ** k / math.factorial(2 * k) for k in reversed(range(14))]


class Monomials(msgspec.Struct, frozen=True, tag="poly", forbid_unknown_fields=True):
    """φ(x)·φ(z) + 1 = (1 + u·v)^degree, where u = (x - centres) / radii, and likewise v.

    That shift changes no polynomial boundary. Without it, the powers of a column far from zero
    would differ from a line by less than the encoding's step.
    """

    degree: Annotated[int, msgspec.Meta(ge=1, le=_MAX_DEGREE)]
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
        """Name each monomial after the columns that it multiplies."""
        return ["*".join(columns[at] for at in term) for term in self._terms()]

    def apply(self, values: Floats) -> Floats:
        """Return φ of each row."""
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
        """How many features go in, and how many come out."""
        return len(self.frequencies), len(self.phases)

    def names(self, columns: Sequence[str]) -> list[str]:
        """Number the features, since none belongs to one column."""
        return [f"random feature {at + 1}" for at in range(len(self.phases))]

    def apply(self, values: Floats) -> Floats:
        """Return φ of each row."""
        turns = np.tile(self.phases, (len(values), 1))
        for column, frequencies in zip(values.T, self.frequencies, strict=True):
            turns += column[:, None] * frequencies
        angles = (turns - np.rint(turns)) * (2 * math.pi)
        # np.cos differs in the last bit between machines.
        return np.polyval(_COSINE_SERIES, angles * angles) * math.sqrt(2 / len(self.phases))


FeatureMap = Monomials | RandomFeatures


def fit_feature_map(kernel: str, values: Floats) -> FeatureMap | None:
    """Return the map of `kernel` for these rows, or None for the linear kernel.

    Raises BadInput unless `kernel` is linear, poly:DEGREE, rbf:GAMMA or rbf:GAMMA:FEATURES.
    """
    try:
        match kernel.split(":"):
            case ["linear"]:
                return None
            case ["poly", degree] if 1 <= int(degree) <= _MAX_DEGREE:
                return _monomials(int(degree), values)
            case ["rbf", gamma, *count] if 0 < float(gamma) < 1e100 and len(count) <= 1:
                features = int(count[0]) if count else _RANDOM_FEATURES
                if 1 <= features <= MAX_DIMENSIONS:
                    return _random_features(float(gamma), values.shape[1], features)
    except ValueError:
        pass
    raise BadInput(
        f"the kernel is linear, poly:DEGREE (1 to {_MAX_DEGREE}), rbf:GAMMA (positive) or "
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
    """The rule for rows of numbers: a kernel's map, if there is one, and then the encoding.

    Each row is a document, whose content is its values as little-endian float64.
    """

    columns: tuple[Annotated[str, msgspec.Meta(max_length=MAX_ID_CHARACTERS)], ...]
    encoding: tuple[ColumnEncoding, ...]
    feature_map: FeatureMap | None = None

    tolerance: ClassVar[int] = 0
    """By how much a recomputed feature may differ from the deposited one."""

    def __post_init__(self) -> None:
        shape = self.feature_map.shape if self.feature_map else (len(self.columns),) * 2
        if shape != (len(self.columns), len(self.encoding)):
            raise ValueError("the encoding does not match the columns")
        if len(set(self.columns)) < len(self.columns):  # one's rounding would hide the other's
            raise ValueError("two columns have the same name")

    @property
    def dimensions(self) -> int:
        """The number of features."""
        return len(self.encoding)

    @property
    def steps(self) -> dict[str, float]:
        """What one integer step of each feature is, in that column's own units."""
        return {name: column.step for name, column in self._named()}

    @property
    def rounded_columns(self) -> dict[str, float]:
        """The step of each column that is rounded. Values nearer than that may count as equal."""
        return {name: column.step for name, column in self._named() if not column.lossless}

    def _named(self) -> list[tuple[str, ColumnEncoding]]:
        names = self.feature_map.names(self.columns) if self.feature_map else self.columns
        return list(zip(names, self.encoding, strict=True))

    def values(self, contents: Sequence[bytes]) -> Floats:
        """Return the rows in these documents' contents. Raises ValueError if one is no row."""
        if any(len(content) != 8 * len(self.columns) for content in contents):
            raise ValueError("it is not a row of the table")
        return np.frombuffer(b"".join(contents), "<f8").reshape(len(contents), len(self.columns))

    def mapped(self, documents: Sequence[Document]) -> Floats:
        """The rows after the kernel's map, and before the encoding."""
        values = self.values([document.content for document in documents])
        return self.feature_map.apply(values) if self.feature_map else values

    def features(self, documents: Sequence[Document]) -> Ring:
        """Return each document's integers. Raises ValueError if one does not fit the encoding."""
        return encode(self.mapped(documents), self.encoding)


# Kernels that are given by their Gram matrix


def check_gram_size(documents: int) -> None:
    """Raise BadInput if a Gram matrix of so many documents is too large to factor."""
    if documents > _MAX_GRAM_ROWS:
        raise BadInput(f"a Gram matrix has up to {_MAX_GRAM_ROWS:,} rows, not {documents:,}")


def gram_coordinates(given: object) -> tuple[Floats, TableFeaturiser]:
    """Return points whose inner products are those of the given matrix, and their featuriser.

    A classifier in the kernel's space acts on the documents as a linear one does on these points,
    with the same margin. So the parties check Theorem 26's protocol as they check any other. Raises
    BadInput if the matrix is no kernel's, or is too large.
    """
    try:
        gram = np.asarray(given, float)
    except (TypeError, ValueError):
        gram = np.empty(0)
    is_square = gram.ndim == 2 and 0 < len(gram) == gram.shape[1] and np.isfinite(gram).all()
    if not is_square or np.abs(gram - gram.T).max() > 1e-6 * np.abs(gram).max():
        raise BadInput("a Gram matrix is square and symmetric, with a row for each document")
    check_gram_size(len(gram))
    _, firsts, copies = np.unique(gram, return_index=True, return_inverse=True, axis=0)
    points = _centred_factor(gram[np.ix_(firsts, firsts)])
    if (rank := points.shape[1]) > MAX_DIMENSIONS:
        raise BadInput(f"the Gram matrix has rank {rank:,}; a matter takes {MAX_DIMENSIONS:,}")
    # The principal axes would tell a reader about withheld documents. Turned axes do not.
    seed = int.from_bytes(hashlib.sha256(gram.tobytes()).digest())
    turn, triangle = np.linalg.qr(np.random.default_rng(seed).normal(size=(rank, rank)))
    points = points @ (turn * np.sign(np.diag(triangle)))
    # One scale for all columns keeps the margin, and so the kernel's SVM.
    reach = 2.0 ** math.ceil(math.log2(np.abs(points).max() or 1))
    names = tuple(f"coordinate {at + 1}" for at in range(rank))
    encoding = (ColumnEncoding(0.0, (FEATURE_LIMIT - 1) / reach),) * rank
    return points[copies.reshape(-1)], TableFeaturiser(names, encoding)


def _centred_factor(gram: Floats) -> Floats:
    """Factor the centred matrix. Drop the directions that only rounding fills, since along those
    any labels would look separable.
    """
    size = len(gram) * np.abs(gram).max()
    values, vectors = np.linalg.eigh(gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean())
    if values[0] < -1e-6 * size:
        raise BadInput("the Gram matrix is not positive semi-definite, so it is no kernel's")
    is_real = values > max(-4 * values[0], 4 * size * np.finfo(float).eps)
    if not is_real.any():
        return np.zeros((len(gram), 1))
    points = vectors[:, is_real] * np.sqrt(values[is_real])
    extents = np.abs(points).max(0)
    return points[:, extents >= extents.max() / FEATURE_LIMIT]
