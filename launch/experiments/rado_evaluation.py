"""Test error by stratified cross-validation. The figure itself is never private."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Engine
from launch.frames import frame
from launch.rados import api
from launch.rados.examples import Examples
from launch.rados.plan import checked_rounds
from launch.rados.recipe import Recipe
from plaintext_ref.rados.crafting import edges
from protocol.errors import BadInput
from protocol.progress import ProgressOption, as_progress, silent, tracked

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
    seed: int = 0,
    progress: ProgressOption = silent,
) -> Evaluation:
    """The test error of a recipe on one table, by stratified cross-validation.

    The defaults are the paper's, which keeps the iterate with the least training error. With a
    mechanism, or on shares, each training fold is dealt to two owners and trained as by `train`,
    which keeps the last iterate. The seed then fixes the folds and nothing else.

    Raises BadInput if a fold would lack a class, or if the learner does not fit the engine and the
    mechanism.
    """
    from sklearn.model_selection import StratifiedKFold  # scikit-learn takes a second to load

    recipe = recipe.making("model")
    held, rounds = Examples.of([(features, labels)], recipe), checked_rounds(rounds)
    [values], [classes], recipe = held.values, held.labels, replace(held.recipe, classes=None)
    rarer = int(min(classes.sum(), (~classes).sum()))
    if not 2 <= folds <= rarer:
        raise BadInput(
            f"{folds} folds will not do: there are 2 or more, and each needs both "
            f"classes, of which the rarer has {rarer} examples"
        )
    if not 0 <= seed < 2**32:
        raise BadInput(f"the seed is 0 to {2**32 - 1}, not {seed}")
    as_published = engine == "plaintext" and recipe.mechanism == "none"
    if learner not in (get_args(Booster) if as_published else ["radoboost"]):
        raise BadInput(f"{learner!r} is not a learner for this engine and mechanism")
    random, errors = np.random.default_rng(seed), []
    splits = list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(values, classes))
    for training, test in tracked(splits, "Cross-validating", as_progress(progress)):
        if as_published:
            scaling = replace(recipe, intercept=False).scaling(values[training])
            count = recipe.terms([len(training)], scaling, rounds)[0].count
            rows = scaling.rows(values[training])
            theta = _fit(learner, rows, classes[training], rounds, count, recipe.support, random)
            predicted = scaling.rows(values[test]) @ theta > 0
        else:
            owners = [(values[half], classes[half]) for half in (training[::2], training[1::2])]
            boosting = None if recipe.mechanism == "noisy-newton" else rounds
            model = api.pooled_model(owners, recipe, boosting, engine)
            predicted = model.predict(values[test])
        errors.append(100 * float(np.mean(predicted != classes[test])))
    return Evaluation(errors, 100 * rarer / len(values), "best" if as_published else "last")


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


def _fit(
    learner: Booster,
    rows: np.ndarray,
    labels: np.ndarray,
    rounds: int,
    count: int,
    support: float | None,
    random: np.random.Generator,
) -> np.ndarray:
    from plaintext_ref.rados import estimator

    if learner in ("radoboost", "prudential"):
        prudence = 1.0 if learner == "prudential" else None
        model = estimator.RadoBoostClassifier(rounds, count, support, prudence, random_state=random)
        return np.asarray(model.fit(rows, labels).coef_[0])
    table = edges(rows, labels)
    if learner == "adaboost":
        boosted = estimator.adaboost(table, rounds)
    else:
        boosted = estimator.adaboost_on_sample(table, rounds, min(count, len(rows)), random)
    return estimator.best_iterate(boosted, rows, labels)
