"""What it takes to prove a recall, as the target rises and as the producer hides more."""

from collections.abc import Iterator

import numpy as np

from launch.experiments import matters
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.disclosure import (
    hiding_least_typical,
    measures,
    recall_run,
    shown_by_ranking,
)
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.referee import Referee
from plaintext_ref.audit import withheld_at_most
from plaintext_ref.recall_bound import confidence_of_attempt
from protocol.policies.assurance import recall_of
from protocol.policies.audit import Audit
from protocol.policies.recall import Recall

_POLICIES = "recall", "audit", "random sample", "show everything"
_TARGET, _HIDDEN = 80, 20


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Each policy at each target with a fifth hidden, and at each hidden share with one target."""
    targets, shares = ([], [0]) if quick else ([60, 70, 90, 95], [0, 10, 35, 50])
    by_target = crossed(policy=_POLICIES, target=targets, hidden=[_HIDDEN])
    return by_target + crossed(policy=_POLICIES, target=[_TARGET], hidden=[_HIDDEN, *shares])


def trial(
    data: Dataset,
    random: np.random.Generator,
    policy: str,
    target: int,
    hidden: int,
    referee: Referee,
) -> Iterator[Row]:
    """What a policy shows and proves, when the producer hides the least typical positives."""
    truth = data.truth
    claimed = hiding_least_typical(data.features, truth, hidden / 100)
    if policy == "show everything":
        shown, proved = np.ones_like(truth), 1.0
    elif referee.on_shares and policy != "random sample":
        seed = int(random.integers(2**32))
        terms = Audit(seed=seed) if policy == "audit" else Recall(target / 100, seed=seed)
        shown, proved = matters.bounded(data.features, claimed, truth, terms, referee)
    elif policy == "audit":
        shown, proved = _audit(data, claimed, random)
    else:
        # A random sample is the recall policy with no document that it can rank.
        textless = range(data.documents) if policy == "random sample" else ()
        shown, run = recall_run(data.features, claimed, truth, random, target / 100, textless)
        proved = run.recall_at_least
    yield {"proved_percent": 100 * proved, **measures(shown, truth)}


def _audit(
    data: Dataset, claimed: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    """What an audit with the default terms shows, and the recall that it proves."""
    terms = Audit.of({}, data.documents)
    depth = terms.places(int((~claimed).sum()))
    shown = shown_by_ranking(data.features, claimed, data.truth, depth)
    rest = random.permutation(np.flatnonzero(~shown))
    shown[sample := rest[: terms.sample_size]] = True
    hits = int(data.truth[sample].sum())
    confidence = confidence_of_attempt(terms.confidence, 0)
    missed = withheld_at_most(len(rest), len(sample), hits, confidence)
    return shown, recall_of(int(data.truth[shown].sum()), missed)


EXPERIMENT = Experiment(
    "Disclosure against the agreed recall, and against how much is hidden.",
    (SYNTHETIC, "Reuters grain", "Bannach-Brown", "Nagtegaal", "Enron bids"),
    grid,
    trial,
    Plot(
        "What each policy shows, and what it proves",
        "policy",
        [
            Panel(x, y, where)
            for x, where in (
                (Axis("target", "Agreed recall (%), a fifth hidden"), {"hidden": _HIDDEN}),
                (Axis("hidden", "Hidden (%), at a target of 80%"), {"target": _TARGET}),
            )
            for y in (
                Axis("negatives_percent", "Negatives disclosed (%)"),
                Axis("proved_percent", "Recall proved (%)"),
            )
        ],
        facet="data",
    ),
    repeats=8,
    dimensions=Recall.dimensions,
)
