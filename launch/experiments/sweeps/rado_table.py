"""The RadoBoost paper's comparison of learning from rados and from examples."""

from collections.abc import Iterator

import numpy as np

from launch.experiments.data import Dataset
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.rado_evaluation import Booster, as_published
from launch.experiments.referee import Referee

_LEARNERS: dict[str, Booster] = {
    "AdaBoost, all examples": "adaboost",
    "AdaBoost, n examples": "adaboost-n",
    "RadoBoost, n rados": "radoboost",
    "RadoBoost, prudential": "prudential",
}


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each learner, with the paper's rounds and folds."""
    return crossed(learner=_LEARNERS, rounds=[10 if quick else 1000], folds=[2 if quick else 10])


def trial(
    data: Dataset,
    random: np.random.Generator,
    learner: str,
    rounds: int,
    folds: int,
    referee: Referee,
) -> Iterator[Row]:
    """The learner's error on each fold of a cross-validation."""
    seed = int(random.integers(2**32))
    found = as_published(data.values, data.truth, rounds, folds, _LEARNERS[learner], seed, referee)
    for fold, error in enumerate(found.fold_errors):
        yield {"fold": fold, "error_percent": error, "majority_percent": found.majority_error}
    if _LEARNERS[learner] == "prudential":  # one learner also reports the baseline
        yield {"learner": "guessing", "error_percent": found.majority_error}


EXPERIMENT = Experiment(
    "The RadoBoost paper's table: test error from rados and from examples.",
    ("breast cancer", "Abalone", "White wine", "MAGIC", "EEG"),
    grid,
    trial,
    Plot(
        "Learning from rados and from examples",
        "learner",
        [Panel(Axis("data", ""), Axis("error_percent", "Test error (%)"), bars=True)],
    ),
    repeats=1,
)
