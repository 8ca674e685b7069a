"""RadoBoost as a scikit-learn estimator, and the AdaBoost that the paper compares it with."""

import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plaintext_ref.rados import checks, crafting
from plaintext_ref.rados.boosting import Boosted, boost, radoboost

_DEFAULT_RADOS = 1000
_MASK_BYTES = 1 << 25
_TILE_ITERATES, _TILE_EXAMPLES = 64, 1024  # a tile of scores stays in the cache


class RadoBoostClassifier(ClassifierMixin, BaseEstimator):
    """A binary linear classifier with no intercept. Standardise the features first.

    `rados` is how many to craft, by default min(1000, m / 2). `support` is the fraction of the
    examples in each, or None for uniform rados. `prudence` is the κ of the prudential learner.
    `keep` chooses between the iterate with the lowest training error and the last one.
    """

    def __init__(
        self,
        rounds: int = 1000,
        rados: int | None = None,
        support: float | None = None,
        prudence: float | None = None,
        keep: Literal["best", "last"] = "best",
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        self.rounds = rounds
        self.rados = rados
        self.support = support
        self.prudence = prudence
        self.keep = keep
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Boosts on fresh rados of the examples. Raises ValueError unless y is binary."""
        self._check_parameters()
        features, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        classes = np.unique(targets)
        if len(classes) == 1:
            raise ValueError("RadoBoost needs two classes, but y has one class")
        if len(classes) > 2:
            raise ValueError(f"Only binary classification is supported: {len(classes)} classes")
        labels = targets == classes[1]
        rados = self._craft(crafting.edges(features, labels))
        boosted = radoboost(rados, self.rounds, prudence=self.prudence)
        theta = best_iterate(boosted, features, labels) if self.keep == "best" else boosted.theta
        self.classes_, self.coef_ = classes, theta[None]
        return self

    def fit_rados(self, rados: ArrayLike) -> Self:
        """Boosts on rados, and keeps the last iterate. The classes are False and True."""
        self._check_parameters()
        table = validate_data(self, rados, dtype=np.float64)
        boosted = radoboost(table, self.rounds, prudence=self.prudence)
        self.classes_, self.coef_ = np.array([False, True]), boosted.theta[None]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """θ·x for each row. It is above 0 for the second class."""
        check_is_fitted(self, "coef_")
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _check_parameters(self) -> None:
        if self.keep not in ("best", "last"):
            raise ValueError(f"keep must be 'best' or 'last', not {self.keep!r}")
        if self.rados is not None:
            checks.require_count("the number of rados", self.rados)
        if self.support is not None:
            checks.require_positive("support", self.support)
            if self.support > 1:
                raise ValueError(f"support must be a fraction of at most 1, not {self.support}")

    def _craft(self, edges: np.ndarray) -> np.ndarray:
        rows, random = len(edges), self._generator()
        count = self.rados or min(_DEFAULT_RADOS, rows // 2)
        batch = max(1, _MASK_BYTES // rows)  # all the masks at once can dwarf the data
        sizes = (min(batch, count - done) for done in range(0, count, batch))
        masks = (crafting.draw_masks(size, rows, self.support, random) for size in sizes)
        return np.vstack([crafting.rados(edges, some) for some in masks])

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(1 << 31, size=4))
        return np.random.default_rng(self.random_state)


def best_iterate(boosted: Boosted, features: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """The first θ with the fewest mistakes, where θ·x > 0 predicts True. It is not private."""
    table = checks.as_floats("features", features)
    truth = checks.as_labels(labels, len(table))
    if table.shape[1] != len(boosted.theta):
        raise ValueError(f"theta has {len(boosted.theta)} features, not {table.shape[1]}")
    iterates = boosted.iterates()
    mistakes = np.zeros(len(iterates), dtype=np.int64)
    with crafting.one_blas_thread():
        for left in range(0, len(table), _TILE_EXAMPLES):
            examples = slice(left, left + _TILE_EXAMPLES)
            columns = np.ascontiguousarray(table[examples].T)
            for top in range(0, len(iterates), _TILE_ITERATES):
                band = slice(top, top + _TILE_ITERATES)
                wrong = (iterates[band] @ columns > 0) != truth[examples]
                counts = np.bitwise_count(np.packbits(wrong, axis=1))
                mistakes[band] += counts.sum(axis=1, dtype=np.int64)
    return iterates[mistakes.argmin()].copy()


def adaboost(edges: ArrayLike, rounds: int) -> Boosted:
    """Schapire and Singer's AdaBoost on the examples' edges, with RadoBoost's learner."""
    table = checks.as_floats("edges", edges)
    return boost(table, rounds, lambda edge, column: np.exp(-math.atanh(edge) * column))


def adaboost_on_sample(
    edges: ArrayLike, rounds: int, count: int, random: np.random.Generator
) -> Boosted:
    """AdaBoost on `count` distinct examples, to compare with RadoBoost on as many rados."""
    table = checks.as_floats("edges", edges)
    checks.require_count("the size of the sample", count)
    if count > len(table):
        raise ValueError(f"a sample of {count} exceeds the {len(table)} examples")
    return adaboost(table[random.choice(len(table), count, replace=False)], rounds)
