"""What false labels cost the producer under the strict policy."""

from collections.abc import Iterator

import numpy as np

from launch.experiments import matters
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.disclosure import flipped, from_the_boundary, measures
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.referee import Referee

_LIES = "hide borderline", "hide at random", "hide the clearest", "claim borderline negatives"
_MISTAKES = "borderline", "anywhere"


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each lie with more and more false labels, and each kind of single mistake."""
    rarer = min(data.truth.sum(), (~data.truth).sum())
    counts = [count for count in ((0, 4) if quick else (0, 1, 4, 10, 20)) if count < rarer]
    return [
        *crossed(kind=["lie"], strategy=_LIES, wrong=counts),
        *crossed(kind=["mistake"], strategy=["none"], wrong=[0]),
        *crossed(kind=["mistake"], strategy=_MISTAKES, wrong=[1]),
    ]


def trial(
    data: Dataset,
    random: np.random.Generator,
    kind: str,
    strategy: str,
    wrong: int,
    referee: Referee,
) -> Iterator[Row]:
    """A strict matter in which `wrong` labels, chosen by the strategy, are false."""
    positives, negatives = from_the_boundary(data.features, data.truth)
    candidates = {
        "hide borderline": positives,
        "hide at random": random.permutation(positives),
        "hide the clearest": positives[::-1],
        "claim borderline negatives": negatives,
        "none": positives[:0],
        "borderline": random.permutation([*positives[:5], *negatives[:5]]),
        "anywhere": random.permutation(data.documents),
    }[strategy]
    claimed = flipped(data.truth, candidates[:wrong])
    outcome, shown = matters.strict(data.features, claimed, data.truth, referee)
    yield {"outcome": outcome, **measures(shown, data.truth)}


_SHOWN = Axis("negatives_percent", "Negatives disclosed (%)")
EXPERIMENT = Experiment(
    "What lying costs the producer, by strategy, and what one honest mistake costs.",
    (SYNTHETIC, "wine cultivars"),
    grid,
    trial,
    Plot(
        "What false labels cost the producer",
        "strategy",
        [
            Panel(Axis("wrong", "Deliberately false labels"), _SHOWN, {"kind": "lie"}),
            Panel(Axis("strategy", "One honest mistake"), _SHOWN, {"kind": "mistake"}, bars=True),
        ],
        facet="data",
    ),
)
