"""What it takes to prove a recall, as the target rises and as the producer hides more."""

from collections.abc import Iterator

import numpy as np

from launch.bench.recall import hiding
from launch.experiments.dataset import SYNTHETIC, Dataset
from launch.experiments.disclosure import measures
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from plaintext_ref.audit import rank_until_settled, withheld_at_most
from plaintext_ref.recall import Run
from plaintext_ref.recall_bound import confidence_of_attempt
from protocol.policies.assurance import recall_of
from protocol.policies.audit import Audit
from protocol.policies.recall import Recall

_POLICIES = "recall", "audit", "random sample", "show everything"
_TARGET, _HIDDEN = 80, 20


def grid(data: Dataset, quick: bool) -> list[Row]:
    targets, shares = ([], [0]) if quick else ([60, 70, 90, 95], [0, 10, 35, 50])
    by_target = crossed(policy=_POLICIES, target=targets, hidden=[_HIDDEN])
    return by_target + crossed(policy=_POLICIES, target=[_TARGET], hidden=[_HIDDEN, *shares])


def trial(
    data: Dataset, random: np.random.Generator, policy: str, target: int, hidden: int
) -> Iterator[Row]:
    """She hides the least typical. The random sample is the recall policy with no ranking."""
    truth, everything = data.truth, range(data.documents)
    claimed = hiding(data.features, truth, hidden / 100)
    if policy == "show everything":
        shown, proved = np.ones_like(truth), 1.0
    elif policy == "audit":
        shown, proved = _audit(data, claimed, random)
    else:
        run = Run(
            data.features,
            claimed.tolist(),
            truth.tolist(),
            lambda _: random.random(data.documents),
            target / 100,
            textless=everything if policy == "random sample" else (),
            exact=False,
        )
        shown, proved = np.isin(everything, list(run.settled)), run.recall_at_least
    yield {"proved_percent": 100 * proved, **measures(shown, truth)}


def _audit(
    data: Dataset, claimed: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    terms, rows = (
        Audit.of({}, data.documents),
        (np.flatnonzero(claimed), np.flatnonzero(data.truth)),
    )
    features, depth = data.features, terms.places(int((~claimed).sum()))
    ranked = frozenset[int]().union(*rank_until_settled(features, *rows, depth).shown)
    shown = np.isin(np.arange(data.documents), list(ranked))
    rest = random.permutation(np.flatnonzero(~shown))
    shown[sample := rest[: terms.sample]] = True
    hits = int(data.truth[sample].sum())
    missed = withheld_at_most(
        len(rest), len(sample), hits, confidence_of_attempt(terms.confidence, 0)
    )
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
