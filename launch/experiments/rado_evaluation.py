"""Test error by stratified cross-validation. The figure itself is never private."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Engine, Parties
from launch.experiments.poolings import masks_for, released
from launch.experiments.referee import Referee
from launch.frames import frame
from launch.rados import api
from launch.rados.examples import Examples
from launch.rados.flow import noisy_committee
from launch.rados.plan import checked_rounds
from launch.rados.recipe import Recipe
from plaintext_ref.rados.boosting import radoboost
from plaintext_ref.rados.crafting import edges
from protocol.errors import BadInput
from protocol.progress import Progress, ProgressOption, as_progress, silent, tracked
from protocol.rados.terms import GRID, Pooling

Booster = Literal["radoboost", "prudential", "adaboost", "adaboost-n"]
_PLAIN = Recipe()


@dataclass(frozen=True)
class Evaluation:
    """The test error of each fold, and which iterate of the boosting was kept."""

    fold_errors: list[float]
    """In percent."""
    majority_error: float
    """Of always guessing the commoner class."""
    iterate: Literal["best", "last"]

    @property
    def error_percent(self) -> float:
        """The mean over the folds."""
        return float(np.mean(self.fold_errors))

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each fold."""
        return frame({"error_percent": self.fold_errors, "guessing_percent": self.majority_error})


def evaluate(
    features: ArrayLike,
    labels: ArrayLike,
    recipe: Recipe = _PLAIN,
    *,
    rounds: int = 1000,
    folds: int = 10,
    learner: Booster = "radoboost",
    engine: Engine = "plaintext",
    stands_for: Parties | None = None,
    seed: int = 0,
    progress: ProgressOption = silent,
) -> Evaluation:
    """The test error of a recipe on one table, by stratified cross-validation.

    The defaults are the paper's, which keeps the iterate with the least training error. With a
    mechanism, or on shares, each training fold is dealt to two owners and trained as by `train`,
    which keeps the last iterate. The seed then fixes the folds and nothing else. The plaintext
    engine adds the noise of the committee that it `stands_for`, by default `Parties()`.

    Raises BadInput if a fold would lack a class, or if the learner does not fit the engine and the
    mechanism.
    """
    recipe = recipe.making("model")
    committee = noisy_committee(engine, stands_for, recipe.is_noisy)
    held, rounds = Examples.of([(features, labels)], recipe), checked_rounds(rounds)
    [values], [classes], recipe = held.values, held.labels, replace(held.recipe, classes=None)
    if not 0 <= seed < 2**32:
        raise BadInput(f"the seed is 0 to {2**32 - 1}, not {seed}")
    is_published = engine == "plaintext" and recipe.mechanism == "none"
    if learner not in (get_args(Booster) if is_published else ["radoboost"]):
        raise BadInput(f"{learner!r} is not a learner for this engine and mechanism")
    progress = as_progress(progress)
    if is_published:
        return as_published(
            values, classes, rounds, folds, learner, seed, Referee(), recipe, progress
        )

    def predict(training: np.ndarray, test: np.ndarray) -> np.ndarray:
        owners = [(values[half], classes[half]) for half in (training[::2], training[1::2])]
        boosting = None if recipe.mechanism == "noisy-newton" else rounds
        return api.pooled_model(owners, recipe, boosting, engine, committee).predict(values[test])

    return _cross_validated(predict, classes, folds, seed, "last", progress)


def as_published(
    values: np.ndarray,
    classes: np.ndarray,
    rounds: int,
    folds: int,
    learner: Booster,
    seed: int,
    referee: Referee,
    recipe: Recipe = _PLAIN,
    progress: Progress = silent,
) -> Evaluation:
    """`evaluate` with no mechanism. On shares, the referee's committee crafts the rados.

    They are boosted in the clear, since keeping the best iterate reads the examples.
    """
    recipe, random = replace(recipe.making("model"), intercept=False), np.random.default_rng(seed)

    def predict(training: np.ndarray, test: np.ndarray) -> np.ndarray:
        scaling = recipe.scaling(values[training])
        terms, _ = recipe.terms([len(training)], scaling, rounds)
        rows = scaling.rows(values[training])
        theta = _fit(learner, rows, classes[training], terms, random, referee)
        return scaling.rows(values[test]) @ theta > 0

    return _cross_validated(predict, classes, folds, seed, "best", progress)


def lines(found: Evaluation, recipe: Recipe, learner: Booster, rounds: int) -> dict[str, str]:
    """What `disclose rados evaluate` prints of an evaluation with these settings."""
    errors = found.fold_errors
    spread = f"{min(errors):.1f}% to {max(errors):.1f}%"
    method = f"{learner}, the {found.iterate} iterate of {rounds:,} rounds"
    if recipe.making("model").mechanism == "noisy-newton":
        method = f"Newton's method, in {recipe.steps} steps"
    return {
        "Error": f"{found.error_percent:.2f}%, the mean of {len(errors)} folds ({spread})",
        "Baseline": f"{found.majority_error:.2f}% for always guessing the commoner class",
        "Learner": method,
        "Privacy": "not private: an evaluation reads every example",
    }


def _cross_validated(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
    classes: np.ndarray,
    folds: int,
    seed: int,
    iterate: Literal["best", "last"],
    progress: Progress,
) -> Evaluation:
    """`predict` takes the rows to train on, and those to classify."""
    from sklearn.model_selection import StratifiedKFold  # scikit-learn takes a second to load

    rarer = int(min(classes.sum(), (~classes).sum()))
    if not 2 <= folds <= rarer:
        raise BadInput(
            f"{folds} folds will not do: there are 2 or more, and each needs both "
            f"classes, of which the rarer has {rarer} examples"
        )
    splits = list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(classes, classes))
    errors = [
        100 * float(np.mean(predict(training, test) != classes[test]))
        for training, test in tracked(splits, "Cross-validating", progress)
    ]
    return Evaluation(errors, 100 * rarer / len(classes), iterate)


def _fit(
    learner: Booster,
    rows: np.ndarray,
    labels: np.ndarray,
    terms: Pooling,
    random: np.random.Generator,
    referee: Referee,
) -> np.ndarray:
    from plaintext_ref.rados import estimator

    table, rounds, count = edges(rows, labels), terms.rounds, terms.count
    prudence = 1.0 if learner == "prudential" else None
    if learner == "adaboost":
        boosted = estimator.adaboost(table, rounds)
    elif learner == "adaboost-n":
        boosted = estimator.adaboost_on_sample(table, rounds, min(count, len(rows)), random)
    elif referee.on_shares:
        on_grid = (table * GRID).astype(np.int64)
        rados = released(on_grid, terms, masks_for(on_grid, terms, random), referee)
        boosted = radoboost(rados / GRID, rounds, prudence=prudence)
    else:
        model = estimator.RadoBoostClassifier(
            rounds, count, terms.support, prudence, random_state=random
        )
        return np.asarray(model.fit(rows, labels).coef_[0])
    return estimator.best_iterate(boosted, rows, labels)
