"""What privacy costs in accuracy, with a committee and with a trusted curator.

Every ε is for a whole run and protects a whole example. The feature-wise mechanism has no such ε.
"""

from collections.abc import Iterator

import numpy as np

from launch.experiments import poolings
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.referee import Referee
from launch.rados.plan import PoolingPlan, rounds_for
from launch.rados.recipe import Recipe
from mpc.ring import Shape
from plaintext_ref.rados import logistic
from protocol.rados.terms import BY_MOMENTS, GRID, Mechanism

_OURS: list[Mechanism] = ["noisy-newton", "noisy-moments", "noisy-rados", "noisy-examples"]
_OBJECTIVE, _DESCENT = "curator: perturbed objective", "curator: gradient descent"
_PLAIN, _GUESS = "no privacy", "guessing"


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each private method at each ε, and the two baselines."""
    return [
        *crossed(mechanism=[*_OURS, _OBJECTIVE, _DESCENT], epsilon=[1] if quick else [0.1, 1, 10]),
        *crossed(mechanism=[_PLAIN, _GUESS], epsilon=[None]),
    ]


def trial(
    data: Dataset,
    random: np.random.Generator,
    mechanism: str,
    epsilon: float | None,
    referee: Referee,
) -> Iterator[Row]:
    """Train on a random four fifths of the rows, and yield the error on the rest."""
    # Treated as public. A real release must not read its bounds off the data.
    low, high = data.values.min(0), data.values.max(0)
    bounds = list(zip(low, np.where(high > low, high, low + 1), strict=True))
    test, training = np.split(random.permutation(data.documents), [data.documents // 5])
    kind = _OURS[_OURS.index(mechanism) if mechanism in _OURS else 1]
    recipe = Recipe(mechanism=kind, epsilon=epsilon or 1, bounds=bounds)
    rounds = rounds_for(kind, None, recipe.steps)
    plan = PoolingPlan.of(recipe, [len(training)], data.values, rounds)
    edges = plan.scaling.edges(data.values[training], data.truth[training])
    if mechanism == _GUESS:
        predicted = np.full(len(test), data.truth[training].mean() > 0.5)
    else:
        theta = (
            _of_committee(plan, edges, random, referee)
            if mechanism in _OURS
            else _of_curator(mechanism, plan, edges / GRID, random)
        )
        predicted = plan.scaling.rows(data.values[test]) @ theta > 0
    yield {
        "error_percent": 100 * np.mean(predicted != data.truth[test]),
        "delta": epsilon and (0 if mechanism == _OBJECTIVE else recipe.delta),
    }


def _of_curator(
    mechanism: str, plan: PoolingPlan, edges: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    if mechanism == _OBJECTIVE:
        return logistic.perturbed_objective(edges, plan.privacy.epsilon or 0, random)
    if mechanism == _DESCENT:
        return logistic.gradient_descent(edges, plan.terms.multiplier, random)
    return logistic.regression(edges)


def _of_committee(
    plan: PoolingPlan, edges: np.ndarray, random: np.random.Generator, referee: Referee
) -> np.ndarray:
    """In the clear the noise is seeded, since no committee draws it and nothing is released."""

    def draw(scale: float, shape: Shape) -> np.ndarray:
        return np.rint(random.normal(0, scale, shape)).astype(np.int64)

    terms = plan.terms
    masks = None if terms.mechanism in BY_MOMENTS else poolings.masks_for(edges, terms, random)
    release = poolings.released(edges, terms, masks, referee, draw)
    if masks is None:
        return np.array(plan.model(release, None, int(random.integers(2**32))).theta)
    return poolings.boosted(plan.rados(release, None), terms.rounds, edges / GRID, referee)


EXPERIMENT = Experiment(
    "Test error against epsilon, for each mechanism and for a trusted curator.",
    (SYNTHETIC, "HTRU2", "MAGIC"),
    grid,
    trial,
    Plot(
        "The price of privacy in test error",
        "mechanism",
        [
            Panel(
                Axis("epsilon", "ε for each example, in all", log=True),
                Axis("error_percent", "Test error (%)", log=True, shared=False),
            )
        ],
        facet="data",
    ),
    repeats=20,
    noisy=True,
)
