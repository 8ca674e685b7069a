"""The published errors, and the committee's accuracy, on public data sets."""

import numpy as np
import pytest
from real_data import real

from launch.cli.rados.inputs import read_owners
from launch.cli.rados.options import Crafting, TableOptions
from launch.engine import Parties
from launch.experiments.data import TABLES, Dataset
from launch.experiments.rado_evaluation import evaluate
from launch.experiments.referee import Referee
from launch.experiments.sweeps.rado_privacy import trial
from launch.rados import api
from launch.rados.recipe import Recipe

SETS = {
    "abalone.csv": (TableOptions("9", positive_from=10, no_header=True), 25.14),
    "winequality-white.csv": (TableOptions("quality", positive_from=6), 32.48),
    "magic04.data.gz": (TableOptions("11", "g", no_header=True), 22.75),
    "eeg_eye_state.arff.gz": (TableOptions("eyeDetection"), 44.23),
}


def load(name):
    return read_owners([real(f"tabular/{name}")], SETS[name][0], Crafting())[0][0]


@pytest.mark.parametrize("name", SETS)
@pytest.mark.slow_but("abalone.csv")
def test_the_published_error(name):
    assert abs(evaluate(*load(name)).error_percent - SETS[name][1]) <= 1.5


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("abalone.csv", Parties(security="passive")),
        pytest.param("magic04.data.gz", "mpc", marks=pytest.mark.long),
    ],
)
@pytest.mark.long_for("abalone*")
@pytest.mark.slow
def test_a_hundred_secure_rounds_predict_as_plaintext_does(name, engine):
    values, labels = load(name)
    made = api.craft(
        [(values[half::2], labels[half::2]) for half in (0, 1)], Recipe(mechanism="none")
    )
    secure, plain = (api.train(made, rounds=100, engine=how) for how in (engine, "plaintext"))
    assert np.mean(secure.predict(values) == plain.predict(values)) >= 0.995
    assert secure.cost.rounds < 100 * 150


@pytest.mark.long
def test_noisy_moments_through_the_committee():
    values, labels = load("magic04.data.gz")
    bounds = values.mean(0)[:, None] + values.std(0)[:, None] * [-2, 2]
    recipe = Recipe(mechanism="noisy-moments", epsilon=1, bounds=bounds)
    assert evaluate(values, labels, recipe, engine="mpc", folds=5).error_percent <= 22.5


@pytest.mark.parametrize(("name", "most"), [("HTRU2", 4), ("Banknote", 3.5)])
def test_default_training_comes_near_least_squares(name, most):
    values, labels = TABLES[name].load(real(TABLES[name].file))
    model = api.train([(values, labels)], Recipe(mechanism="none"), seed=0, engine="plaintext")
    assert 100 * np.mean(model.predict(values) != labels) < most


@pytest.mark.parametrize(
    ("name", "best"), [("HTRU2", (3.9, 2.7, 2.7)), ("MAGIC", (22.4, 21.7, 21.3))]
)
@pytest.mark.slow
def test_private_learning_is_within_half_a_point_of_a_curator(name, best):
    data = Dataset.of(name, *TABLES[name].load(real(TABLES[name].file)))
    for epsilon, target in zip((0.1, 1, 10), best, strict=True):
        random = np.random.default_rng(0)
        rows = [next(trial(data, random, "noisy-newton", epsilon, Referee())) for _ in range(20)]
        assert np.mean([row["error_percent"] for row in rows]) <= target + 0.5
