"""Rados: crafting, boosting in the clear, and boosting on shares."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from launch.experiments.benchmark import Figure, against, amount, timed
from launch.experiments.data import TABLES, planted_plane, public_path
from launch.rados import api
from launch.rados.recipe import Recipe
from mpc.ring import KeyStream, fresh_key, spans
from protocol.rados.clients import uniform_rados
from protocol.rados.terms import GRID

_RADOS = 1000


def crafting_against_product(quick: bool) -> Iterator[Figure]:
    """Crafting uniform rados on one thread, against a bare matrix product of the same shape."""
    shape = (2_000 if quick else 5_000_000), 17
    edges = np.random.default_rng(0).integers(-GRID, GRID, shape)
    floats, masks = edges.astype(float), np.ones((512, _RADOS))

    def bare() -> None:
        for block in spans(len(floats), len(masks)):
            floats[block].T @ masks[: block.stop - block.start]

    with threadpool_limits(1):
        product, _ = timed(bare)
        ours, _ = timed(lambda: uniform_rados(edges, _RADOS, KeyStream(fresh_key())))
        tracemalloc.start()
        uniform_rados(edges, _RADOS, KeyStream(fresh_key()))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    size = f"{_RADOS:,} rados of {shape[0]:,} x {shape[1]}"
    yield Figure(
        "Crafting",
        product / ours,
        "times the rate of a bare float64 product",
        f"{size}, one thread: {against(ours, product)}",
        at_least=0.6,
    )
    yield Figure("Memory beyond the data", peak / 2**20, "MiB", size, at_most=1024)


def radoboost_against_adaboost(quick: bool) -> Iterator[Figure]:
    """RadoBoost in the clear, crafting included, against AdaBoost on the examples."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.model_selection import train_test_split

    from plaintext_ref.rados.estimator import RadoBoostClassifier

    if path := public_path(TABLES["MAGIC"]):
        name, (values, labels) = "MAGIC", TABLES["MAGIC"].load(path)
    else:
        name, (values, _) = "synthetic data of MAGIC's size", planted_plane(19_020, 10)
        labels = values[:, :5].sum(1) + np.random.default_rng(1).normal(0, 2, len(values)) > 0
    values, rounds = (values - values.mean(0)) / values.std(0), 3 if quick else 1000
    rows, test, classes, truth = train_test_split(values, labels, test_size=0.1, random_state=0)
    seconds, errors = [], []
    for model, repeats in (
        (RadoBoostClassifier(rounds, random_state=0), 5),
        (AdaBoostClassifier(n_estimators=rounds, random_state=0), 1),
    ):
        fit = partial(model.fit, rows, classes)
        seconds.append(float(np.median([timed(fit)[0] for _ in range(repeats)])))
        errors.append(1 - model.score(test, truth))
    yield Figure(
        "RadoBoost in the clear",
        seconds[1] / seconds[0],
        "times as fast as scikit-learn's AdaBoost",
        f"{name}, {rounds:,} rounds, crafting included: {amount(seconds[0], 's')} with "
        f"{errors[0]:.1%} error, against {amount(seconds[1], 's')} with {errors[1]:.1%}",
        at_least=150,
    )


def secure_boosting(quick: bool) -> Iterator[Figure]:
    """What one more round of boosting on shares costs."""
    values, labels = planted_plane(4_000, 10)
    owners = [(values[half::2], labels[half::2]) for half in (0, 1)]
    recipe, more = Recipe(20 if quick else _RADOS, mechanism="none"), 2 if quick else 100
    short, long = (api.train(owners, recipe, rounds=rounds).cost for rounds in (1, 1 + more))
    assert short
    assert long
    yield Figure(
        "RadoBoost on shares",
        (long.rounds - short.rounds) / more,
        "rounds of messages for each round of boosting",
        f"{recipe.count:,} rados of 10 features: {(long.bytes - short.bytes) / more / 1e6:.2f} MB "
        f"and {(long.seconds - short.seconds) / more * 1e3:.0f} ms each, after {short.rounds} "
        "rounds for set-up and the first",
        at_most=150,
    )


def eleven_million_examples(quick: bool) -> Iterator[Figure]:
    """Training on shares at the size of the paper's largest data set. It needs about 12 GB."""
    random, count, width = np.random.default_rng(0), 4000 if quick else 11_000_000, 28
    normal, owners = random.normal(size=width), []
    for _ in range(4):
        values = random.standard_normal((count // 4, width))
        owners.append((values, values @ normal + random.normal(0, 2, len(values)) > 0))
    recipes = {
        "RadoBoost": (Recipe(20 if quick else _RADOS, mechanism="none"), 1 if quick else 100),
        "Noisy Newton": (Recipe(mechanism="noisy-newton", epsilon=1, bounds=(-4, 4)), None),
    }
    test, labels = (part[:100_000] for part in owners[0])
    best = np.mean((test @ normal > 0) != labels)
    for name, (recipe, rounds) in recipes.items():
        seconds, model = timed(partial(api.train, owners, recipe, rounds=rounds, deadline=600))
        error = np.mean(model.predict(test) != labels)
        detail = f"four owners, on shares: {error:.1%} error, where the true rule has {best:.1%}"
        yield Figure(f"{name} on {count:,} x {width}", seconds, "s", detail)


BENCHMARKS = {
    "crafting": crafting_against_product,
    "radoboost": radoboost_against_adaboost,
    "secure-boosting": secure_boosting,
    "examples": eleven_million_examples,
}
