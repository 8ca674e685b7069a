"""What each policy recovers from a producer who hides a fifth, and what else it shows."""

from collections.abc import Iterator

import numpy as np

from launch.experiments import matters
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.disclosure import hiding_borderline, measures, shown_by_ranking
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.referee import Referee
from protocol.policies.audit import Audit

_FRACTIONS = 0.01, 0.05, 0.1, 0.25, 0.5, 0.75


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each policy."""
    return crossed(policy=("audit", "random sampling", "strict", "show everything"))


def trial(
    data: Dataset, random: np.random.Generator, policy: str, referee: Referee
) -> Iterator[Row]:
    """What the policy shows. `fraction` is the audit's depth, or the share that is sampled."""
    features, truth = data.features, data.truth
    if policy == "show everything":
        yield measures(np.ones_like(truth), truth)
        return
    claimed = hiding_borderline(features, truth, 0.2)
    if policy == "strict":
        outcome, mask = matters.strict(features, claimed, truth, referee)
        yield {"outcome": outcome, **measures(mask, truth)}
        return
    if policy == "audit" and referee.on_shares:
        seed = int(random.integers(2**32))
        for fraction in _FRACTIONS:
            terms = Audit(depth=fraction, seed=seed)
            shown, _ = matters.bounded(features, claimed, truth, terms, referee)
            yield {"fraction": fraction, **measures(shown, truth)}
        return
    order = random.permutation(data.documents)
    for fraction in _FRACTIONS:
        shown = claimed.copy()
        sample = Audit(sample=0, depth=fraction).places(int((~claimed).sum()))
        if policy == "audit":
            shown = shown_by_ranking(features, claimed, truth, sample)
            sample = Audit.of({}, data.documents).sample_size
        shown[order[~shown[order]][:sample]] = True
        yield {"fraction": fraction, **measures(shown, truth)}


EXPERIMENT = Experiment(
    "Recall against non-responsive disclosure: strict, audit, random sampling and everything.",
    (SYNTHETIC, "breast cancer", "mailbox", "Reuters grain", "Bannach-Brown", "Nagtegaal"),
    grid,
    trial,
    Plot(
        "Recall when the producer hides the most borderline fifth (top left is best)",
        "policy",
        [
            Panel(
                Axis("negatives_percent", "Negatives disclosed (%)"),
                Axis("recall_percent", "Recall (%)"),
                along="fraction",
            )
        ],
        facet="data",
    ),
    repeats=8,
)
