"""What wrong labels and agreed outliers cost the producer, beside the recall policy."""

from collections.abc import Iterator

import numpy as np

from launch.experiments import matters
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.disclosure import flipped, measures, recall_run
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.referee import Referee
from protocol.policies.recall import Recall

_STRICT, _PAPER, _RECALL = "strict", "the paper's forfeit", "recall of 80%"


def grid(data: Dataset, quick: bool) -> list[Row]:
    """More and more agreed outliers with right labels, and more and more slips with none."""
    outliers, slips = ([0, 1], [2]) if quick else ([0, 1, 2, 3, 5, 7, 9], [0, 1, 2, 4, 8, 16, 32])
    slips = [count for count in slips if count < data.documents / 4]
    return [
        *crossed(varied=["outliers"], policy=[_STRICT], outliers=outliers, slips=[0]),
        *crossed(varied=["outliers"], policy=[_RECALL], outliers=[None], slips=[0]),
        *crossed(varied=["slips"], policy=[_STRICT, _PAPER, _RECALL], outliers=[0], slips=slips),
    ]


def trial(
    data: Dataset,
    random: np.random.Generator,
    varied: str,
    policy: str,
    outliers: int | None,
    slips: int,
    referee: Referee,
) -> Iterator[Row]:
    """A matter in which so many labels, anywhere, are wrong. A refuted proof has no measures."""
    features, truth = data.features, data.truth
    claimed = flipped(truth, random.permutation(data.documents)[:slips])
    shown: np.ndarray | None
    if policy == _STRICT:
        outcome, shown = matters.with_errors(features, claimed, truth, outliers or 0, referee)
    elif policy == _PAPER:
        outcome, shown = matters.strict(features, claimed, truth, referee)
    elif referee.on_shares:
        terms = Recall(seed=int(random.integers(2**32)))
        outcome, shown = "audited", matters.bounded(features, claimed, truth, terms, referee)[0]
    else:
        outcome, shown = "audited", recall_run(features, claimed, truth, random)[0]
    yield {"outcome": outcome, **measures(shown, truth)}


_SHOWN = Axis("negatives_shown", "Negatives disclosed", log=True)
EXPERIMENT = Experiment(
    "Disclosure against agreed outliers and against slips, beside the recall policy.",
    (SYNTHETIC, "Banknote"),
    grid,
    trial,
    Plot(
        "What outliers and slips cost the producer",
        "policy",
        [
            Panel(Axis("outliers", "Agreed outliers"), _SHOWN, {"varied": "outliers"}),
            Panel(Axis("slips", "Wrong labels"), _SHOWN, {"varied": "slips"}),
        ],
        facet="data",
    ),
)
