"""Two questions of the paper, answered in the clear: is a learner IIA, and what is Safe?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from launch.frames import aligned, column_names, in_order
from launch.matter.discovery import Learner, as_learner, fitted
from launch.matter.inputs import MatterInputs
from mpc.budget import CONSTANT
from mpc.ring import Ring
from plaintext_ref.critical_points import critical_points
from plaintext_ref.discovery import swaying_row
from plaintext_ref.separability import separable
from protocol.errors import BadInput
from protocol.features.arrays import checked_labels, checked_values


@dataclass(frozen=True)
class CounterExample:
    """Training on `rows` gives `before`. With the negative `irrelevant` too, it gives `after`."""

    features: Ring = field(repr=False)
    """Encoded, as a learner gets them in a discovery."""
    labels: np.ndarray = field(repr=False)
    rows: list[int] = field(repr=False)
    """Every positive and every critical point, and perhaps other negatives."""
    irrelevant: int
    before: np.ndarray | None
    """The weights and the offset over 2^16, at length 1. None if the learner found none."""
    after: np.ndarray | None


def iia_counter_example(
    learner: Learner | Any,
    features: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    *,
    tolerance: float = 1e-3,
    seed: int = 0,
) -> CounterExample | None:
    """Look for a negative that is not critical, and yet changes what the learner learns.

    None means that none was found, which is no proof. Fix the learner's own random choices.

    Args:
        learner: as for `discover`.
        features, labels: separable data. By default, ten small random sets are tried.
        tolerance: how far apart two classifiers of length 1 may be, and count as equal.

    Raises:
        BadInput: the labels are of one class or not separable, or the learner is not linear.
    """
    if (features is None) != (labels is None):
        raise BadInput("give both the features and the labels, or neither")
    sets: Any = _random_sets(seed) if features is None else [(features, labels)]
    for table in sets:
        if found := _search(as_learner(learner), MatterInputs.of_table(*table), tolerance, seed):
            return found
    return None


def _random_sets(seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(seed)
    for dimensions in (2, 3) * 5:
        values, normal = random.normal(size=(30, dimensions)), random.normal(size=dimensions)
        labels = (scores := values @ normal) > np.quantile(scores, 0.7)
        yield values + np.outer(labels, normal / np.linalg.norm(normal)) / 4, labels


def _search(
    learner: Learner, inputs: MatterInputs, tolerance: float, seed: int
) -> CounterExample | None:
    points, labels = inputs.corpus().features, inputs.truth
    _require_separable(points, labels)
    positives = np.flatnonzero(labels).tolist()

    @cache
    def learnt(*negatives: int) -> np.ndarray | None:
        rows = sorted([*positives, *negatives])
        if (entries := fitted(learner, points[rows], labels[rows])) is None:
            return None
        entries[-1] /= CONSTANT
        return np.asarray(entries / (np.linalg.norm(entries) or 1))

    def alike(some: Sequence[int], more: Sequence[int]) -> bool:
        before, after = learnt(*sorted(some)), learnt(*sorted(more))
        if before is None or after is None:
            return before is after
        return bool(np.linalg.norm(before - after) <= tolerance)

    if not (found := swaying_row(points, positives, alike, seed=seed)):
        return None
    both = learnt(*found.negatives), learnt(*sorted([*found.negatives, found.irrelevant]))
    rows = sorted([*positives, *found.negatives])
    return CounterExample(points, labels, rows, found.irrelevant, *both)


class SafeRegion:
    """Safe(A₊, A₋): the points that every hyperplane between the classes calls negative.

    It is exact for the numbers as they print, so 0.1 is one tenth. Raises BadInput unless the
    labels are of both classes and separable.
    """

    def __init__(self, features: ArrayLike, labels: ArrayLike) -> None:
        values, self._columns = checked_values(features), column_names(features)
        positive = checked_labels(aligned(labels, features), len(values))
        points = _whole(values)
        _require_separable(points, positive)
        self.vertices = sorted(critical_points(points, np.flatnonzero(positive).tolist()))
        """The positions of the critical points (Lemma 13). With the positives, they fix it."""
        self._positives, self._vertices = values[positive], values[self.vertices]

    def __repr__(self) -> str:
        return f"<SafeRegion: {len(self.vertices):,} vertices>"

    def contains(self, features: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row is in the region. Raises BadInput if the columns are not its own."""
        values = checked_values(in_order(features, self._columns))
        if values.shape[1] != (width := self._positives.shape[1]):
            raise BadInput(f"the region has {width} dimensions, not {values.shape[1]}")
        parts = self._positives, self._vertices, values
        plus, minus, asked = np.split(_whole(np.vstack(parts)), np.cumsum([*map(len, parts[:2])]))
        return np.array([not separable([*plus, point], minus) for point in asked])


def _whole(values: np.ndarray) -> np.ndarray:
    """Each column times its common denominator, which changes nothing that is separable."""
    columns = []
    for column in values.T.tolist():
        exact = [Fraction(str(value)) for value in column]
        scale = math.lcm(*(value.denominator for value in exact))
        columns.append([int(value * scale) for value in exact])
    return np.array(columns, object).T


def _require_separable(points: np.ndarray, labels: np.ndarray) -> None:
    if not (0 < labels.sum() < len(labels) and separable(points[labels], points[~labels])):
        raise BadInput("the labels must be of both classes, and a hyperplane must separate them")
