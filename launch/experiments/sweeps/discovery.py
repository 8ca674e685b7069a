"""Algorithm 3 against Algorithm 2, on the same samples."""

from collections.abc import Iterator

import numpy as np

from launch.experiments import matters
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.disclosure import flipped, hiding_borderline, mask_of, measures, strict
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.referee import Referee
from plaintext_ref.discovery import single_party_discovery
from plaintext_ref.svm import TooThin

_SINGLE, _HONEST, _HIDING = "single party", "multi-party, honest", "multi-party, hiding a fifth"


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each method at each size of the sample."""
    sizes = (20, 40) if quick else (25, 50, 100, 200, 400)
    samples = sorted({min(size, data.documents) for size in sizes})
    return crossed(method=(_SINGLE, _HONEST, _HIDING), sample=samples)


def trial(
    data: Dataset, random: np.random.Generator, method: str, sample: int, referee: Referee
) -> Iterator[Row]:
    """What a classifier produces, when it is trained on what the method reveals of a sample."""
    rows = random.permutation(data.documents)[:sample]
    features, truth = data.features[rows], data.truth[rows]
    if method != _SINGLE:  # the requester learns only from what the protocol discloses
        claimed = hiding_borderline(features, truth, 0.2) if method == _HIDING else truth
        if referee.on_shares:
            labels = flipped(data.truth, rows[claimed != truth])
            played = matters.discovery(data.features, rows, labels, data.truth, referee)
            yield _row(played["outcome"], played["produced"], played["shown"], data.truth)
            return
        outcome, received = strict(features, claimed, truth)
        if received is None:
            yield {"outcome": outcome}
            return
        rows = rows[received]
    try:
        found = single_party_discovery(data.features, rows, np.flatnonzero(data.truth))
    except TooThin:
        yield {"outcome": "undecided"}
        return
    produced = mask_of(found.produced, data.documents)
    shown = produced if method == _SINGLE else produced | mask_of(rows, data.documents)
    yield _row(found.outcome, produced, shown, data.truth)


def _row(outcome: str, produced: np.ndarray, shown: np.ndarray, truth: np.ndarray) -> Row:
    outcome = "classified" if outcome in ("verified", "corrected") else outcome
    return {"outcome": outcome, "produced": produced.sum(), **measures(shown, truth)}


_SAMPLE = Axis("sample", "Documents labelled", log=True)
EXPERIMENT = Experiment(
    "Multi-party against single-party discovery, by sample size.",
    (SYNTHETIC, "breast cancer"),
    grid,
    trial,
    Plot(
        "Discovery with the protocol, and by one trusted party",
        "method",
        [
            Panel(_SAMPLE, Axis("recall_percent", "Recall (%)")),
            Panel(_SAMPLE, Axis("negatives_percent", "Negatives disclosed (%)")),
        ],
        facet="data",
    ),
    repeats=8,
)
