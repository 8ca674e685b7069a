"""What each privacy mechanism costs in accuracy."""

from collections.abc import Iterator

import numpy as np

from launch.experiments.dataset import SYNTHETIC, Dataset
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.rados.attack import craft_in_the_clear
from launch.rados.recipe import Recipe
from plaintext_ref.rados import mechanisms
from plaintext_ref.rados.boosting import radoboost
from protocol.errors import BadInput
from protocol.rados.terms import Mechanism, Pooling

_MECHANISMS: dict[str, Mechanism] = {
    "noisy-moments": "noisy-moments",
    "noisy-rados": "noisy-rados",
    "noisy-examples": "noisy-examples",
    "feature-wise (one column, ε for each rado)": "feature-wise",
}


def grid(data: Dataset, quick: bool) -> list[Row]:
    rounds, epsilons = ([10], [1]) if quick else ([300], [0.1, 0.3, 1, 3, 10])
    return [
        *crossed(mechanism=_MECHANISMS, epsilon=epsilons, rounds=rounds),
        *crossed(mechanism=["no privacy"], epsilon=[None], rounds=rounds),
    ]


def trial(
    data: Dataset, random: np.random.Generator, mechanism: str, epsilon: float | None, rounds: int
) -> Iterator[Row]:
    values, kind = data.with_binary_column(), _MECHANISMS.get(mechanism, "none")
    # Treated as public. A real release must not read its bounds off the data.
    middles, radii = values.mean(0), 2 * np.where(np.ptp(values, axis=0), values.std(0), 1)
    recipe = Recipe(
        mechanism=kind,
        epsilon=epsilon,
        bounds=np.column_stack([middles - radii, middles + radii]),
        sensitive="1" if kind == "feature-wise" else None,
    )
    training, test = np.array_split(random.permutation(data.documents), 2)
    scaling = recipe.scaling(values)
    try:
        terms, privacy = recipe.terms([len(training)], scaling, rounds)
    except BadInput as error:  # the feature-wise window is empty for few rows and a small ε
        yield {"refused": str(error)}
        return
    rados = _rados(scaling.edges(values[training], data.truth[training]), terms, random)
    predicted = scaling.rows(values[test]) @ radoboost(rados, rounds).theta > 0
    yield {
        "error_percent": 100 * np.mean(predicted != data.truth[test]),
        "total_epsilon": privacy.epsilon,
        "delta": privacy.delta,
    }


def _rados(edges: np.ndarray, terms: Pooling, random: np.random.Generator) -> np.ndarray:
    """By the reference mechanisms: starting every role's process would take most of the time."""
    if terms.mechanism != "noisy-moments":
        return craft_in_the_clear(edges, terms, random)[1]
    moments = mechanisms.noisy_moments(edges, terms.multiplier)
    return mechanisms.synthetic_rados(moments, len(edges), terms.multiplier, terms.count, random)


EXPERIMENT = Experiment(
    "Test error against epsilon, for each privacy mechanism.",
    (SYNTHETIC, "Abalone"),
    grid,
    trial,
    Plot(
        "The price of privacy in test error",
        "mechanism",
        [
            Panel(
                Axis("epsilon", "ε (smaller is more private)", log=True),
                Axis("error_percent", "Test error (%)"),
            )
        ],
        facet="data",
    ),
    repeats=3,
)
