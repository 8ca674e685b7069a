"""How well the loss on n uniform rados stands for the logistic loss: the paper's sampling bound."""

from collections.abc import Iterator

import numpy as np

from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from plaintext_ref.rados import crafting
from plaintext_ref.rados.logistic import sampling_bound, sampling_gap

_EXAMPLES, _RISK = 200, 0.05
_LENGTHS = 0.1, 0.3, 1


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each length of θ with each number of rados."""
    return crossed(length=_LENGTHS, rados=(10, 100) if quick else (10, 100, 1000, 10_000))


def trial(data: Dataset, random: np.random.Generator, length: float, rados: int) -> Iterator[Row]:
    """The gap and its bound. θ points along the mean edge, and its margins have RMS `length`."""
    values = (data.values - data.values.mean(0)) / np.maximum(data.values.std(0), 1e-12)
    rows = np.linspace(0, data.documents - 1, _EXAMPLES, dtype=int)
    edges = crafting.edges(values, data.truth)[rows]
    theta = edges.mean(0) * length / np.sqrt(np.mean((edges @ edges.mean(0)) ** 2))
    sample = crafting.rados(edges, crafting.uniform_masks(rados, len(edges), random))
    yield {"series": "measured", "gap": abs(sampling_gap(edges, theta, sample))}
    yield {"series": "bound, at 95%", "gap": sampling_bound(edges, theta, rados, _RISK)}


_RADOS, _GAP = Axis("rados", "Rados, n", log=True), Axis("gap", "Gap between the losses", log=True)
EXPERIMENT = Experiment(
    "The gap between the logistic loss and its estimate from n rados.",
    (SYNTHETIC,),
    grid,
    trial,
    Plot(
        f"Estimating the logistic loss of {_EXAMPLES} examples from rados",
        "series",
        [Panel(_RADOS, _GAP, {"length": size}, f"Margins of about {size}") for size in _LENGTHS],
    ),
    repeats=30,
)
