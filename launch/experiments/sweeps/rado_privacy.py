"""What privacy costs in accuracy, with a committee and with a trusted curator.

Every ε is for a whole run and protects a whole example. The feature-wise mechanism has no such ε.
"""

import math
from collections.abc import Iterator

import numpy as np

from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.rado_attack import craft_in_the_clear
from launch.rados.plan import PoolingPlan, boosted, rounds_for
from launch.rados.recipe import Recipe
from mpc.ring import Shape
from plaintext_ref.rados import logistic, mechanisms
from protocol.rados.terms import GRID, Mechanism

_OURS: list[Mechanism] = ["noisy-newton", "noisy-moments", "noisy-rados", "noisy-examples"]
_OBJECTIVE, _DESCENT = "curator: perturbed objective", "curator: gradient descent"
_PLAIN, _GUESS = "no privacy", "guessing"
_ACTIVE = 3
"""The default committee adds this many times the variance: each party knows two of three draws."""


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each private method at each ε, and the two baselines."""
    return [
        *crossed(mechanism=[*_OURS, _OBJECTIVE, _DESCENT], epsilon=[1] if quick else [0.1, 1, 10]),
        *crossed(mechanism=[_PLAIN, _GUESS], epsilon=[None]),
    ]


def trial(
    data: Dataset, random: np.random.Generator, mechanism: str, epsilon: float | None
) -> Iterator[Row]:
    """Train on a random four fifths of the rows, and yield the error on the rest."""
    # Treated as public. A real release must not read its bounds off the data.
    low, high = data.values.min(0), data.values.max(0)
    bounds = list(zip(low, np.where(high > low, high, low + 1), strict=True))
    test, training = np.split(random.permutation(data.documents), [data.documents // 5])
    kind = _OURS[_OURS.index(mechanism) if mechanism in _OURS else 1]
    recipe = Recipe(mechanism=kind, epsilon=epsilon or 1, bounds=bounds)
    plan = PoolingPlan.of(recipe, [len(training)], data.values, 1)
    edges = plan.scaling.edges(data.values[training], data.truth[training])
    if mechanism == _GUESS:
        predicted = np.full(len(test), data.truth[training].mean() > 0.5)
    else:
        theta = _theta(mechanism, plan, edges, random)
        predicted = plan.scaling.rows(data.values[test]) @ theta > 0
    yield {
        "error_percent": 100 * np.mean(predicted != data.truth[test]),
        "delta": epsilon and (0 if mechanism == _OBJECTIVE else recipe.delta),
    }


def _theta(
    mechanism: str, plan: PoolingPlan, edges: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The weights that the reference learns. Its noise is seeded, since nothing is released."""
    terms, z = plan.terms, plan.terms.multiplier
    if mechanism == _PLAIN:
        return logistic.regression(edges / GRID)
    if mechanism == _OBJECTIVE:
        return logistic.perturbed_objective(edges / GRID, plan.privacy.epsilon or 0, random)
    if mechanism == _DESCENT:
        return logistic.gradient_descent(edges / GRID, z, random)
    if terms.steps:
        return logistic.noisy_newton(
            edges / GRID, z / math.sqrt(terms.steps), terms.steps, random, _ACTIVE
        )

    def noise(scale: float, shape: Shape) -> np.ndarray:
        excess = 1 if mechanism == "noisy-examples" else _ACTIVE  # there the owner adds it
        return np.rint(random.normal(0, scale * math.sqrt(excess), shape)).astype(np.int64)

    if mechanism == "noisy-moments":
        released = mechanisms.noisy_moments(edges, z, noise)
    else:
        released = craft_in_the_clear(edges, terms, random, noise)[1]
    rados = plan.rados(released, None, int(random.integers(2**32)))
    return np.array(boosted(rados, rounds_for(terms.mechanism, None)).theta)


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
)
