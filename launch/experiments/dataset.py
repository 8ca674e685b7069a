"""Labelled rows for an experiment, and ways to reshape them."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from launch.frames import aligned
from mpc.ring import Ring
from protocol.features.corpus import checked_labels, checked_values
from protocol.features.encoding import encode, fit_encoding

SYNTHETIC = "synthetic"


@dataclass(frozen=True, repr=False)
class Dataset:
    name: str
    values: np.ndarray
    features: Ring
    """The values as the committee would hold them."""
    truth: np.ndarray

    @classmethod
    def of(cls, name: str, values: ArrayLike, truth: ArrayLike) -> Self:
        """From arrays, or from a DataFrame and a Series."""
        labels, values = aligned(truth, values), checked_values(values)
        truth = checked_labels(labels, len(values))
        return cls(name, values, encode(values, fit_encoding(values)), truth)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.documents:,} rows of {self.dimensions:,} features>"

    @property
    def documents(self) -> int:
        return len(self.truth)

    @property
    def dimensions(self) -> int:
        return int(self.values.shape[1])

    def description(self) -> dict[str, object]:
        digest = hashlib.sha256()
        for array, kind in ((self.values, "<f8"), (self.features, "<i8"), (self.truth, "u1")):
            digest.update(np.ascontiguousarray(array, kind).data)
        return {
            "documents": self.documents,
            "dimensions": self.dimensions,
            "positives": int(self.truth.sum()),
            "sha256": digest.hexdigest(),
        }

    def resized(self, documents: int, dimensions: int, random: np.random.Generator) -> "Dataset":
        """A sample with both classes, on its leading principal axes. Synthetic data is redrawn."""
        if self.name == SYNTHETIC:
            return synthetic(documents, dimensions, random)
        order = random.permutation(self.documents)
        firsts = np.unique(self.truth[order], return_index=True)[1]
        rows = np.concatenate([order[firsts], np.delete(order, firsts)])[:documents]
        values = self.values[rows]
        if dimensions < self.dimensions:
            centred = self.features - self.features.mean(0)
            values = centred[rows] @ np.linalg.eigh(centred.T @ centred)[1][:, -dimensions:]
        return Dataset.of(self.name, values, self.truth[rows])

    def with_binary_column(self) -> np.ndarray:
        """The values, with the first column cut at its mean into ±1, as a trait to protect."""
        first = self.values[:, 0]
        return np.column_stack([np.where(first > first.mean(), 1, -1), self.values[:, 1:]])


def synthetic(documents: int, dimensions: int, random: np.random.Generator) -> Dataset:
    """Gaussian points, of which the fifth furthest along a random direction are responsive."""
    direction = random.normal(size=dimensions)
    values = random.normal(size=(documents, dimensions))
    scores = values @ direction
    return Dataset.of(SYNTHETIC, values, scores > np.quantile(scores, 0.8))
