"""What each policy would disclose, worked out in the clear, and ways for a producer to lie.

Labels and sets of documents are boolean masks, with an entry for each row of the features.
"""

from collections.abc import Collection, Iterable

import numpy as np

from launch.experiments.experiment import Row
from mpc import budget
from mpc.ring import Ring
from plaintext_ref.audit import least_squares, rank_until_settled
from plaintext_ref.recall import Run, statistics_of, weights
from protocol.errors import Undecided
from protocol.solving.certificates import certify_labels, certify_leak
from protocol.solving.cone import find_axis


def mask_of(rows: Iterable[int], count: int) -> np.ndarray:
    """A mask of `count` entries that is true at these rows."""
    return np.isin(np.arange(count), list(rows))


def strict(features: Ring, claimed: np.ndarray, truth: np.ndarray) -> tuple[str, np.ndarray | None]:
    """The strict policy's outcome and what it shows, which is None if the matter is undecided.

    This is Algorithm 1 by the producer's solver, so inseparable labels disclose everything.
    """
    everything, shown = np.ones(len(truth), bool), claimed.copy()
    try:
        if (first := certify_labels(features, claimed)) is None:
            return "not_separable", everything
        shown[first.disclosed] = True
        if (claimed == truth)[shown].all():
            return "verified", shown
        if (leak := certify_leak(features, np.flatnonzero(shown), truth[shown])) is None:
            return "not_separable", everything
    except Undecided:
        return "undecided", None
    shown[leak.disclosed] = True
    return "corrected", shown


def shown_by_ranking(
    features: Ring, claimed: np.ndarray, truth: np.ndarray, depth: int
) -> np.ndarray:
    """What an audit shows before its sample: the claimed documents, and those that it ranks."""
    ranking = rank_until_settled(features, np.flatnonzero(claimed), np.flatnonzero(truth), depth)
    return mask_of(frozenset[int]().union(*ranking.shown), len(truth))


def recall_run(
    features: Ring,
    claimed: np.ndarray,
    truth: np.ndarray,
    random: np.random.Generator,
    target: float = 0.8,
    textless: Collection[int] = (),
) -> tuple[np.ndarray, Run]:
    """What the recall policy shows until it proves the target, and the reference's whole run."""
    run = Run(
        features,
        claimed.tolist(),
        truth.tolist(),
        lambda _: random.random(len(truth)),
        target,
        textless=textless,
        exact=False,
    )
    return mask_of(run.settled, len(truth)), run


def least_shown(truth: np.ndarray) -> float:
    """The percentage of the negatives that any proof of 80% recall, at 95%, must show.

    A smaller sample too often meets none of one more hidden document than that recall allows.
    """
    return float(100 * (1 - 0.05 ** (1 / (truth.sum() // 4 + 1))))


def measures(shown: np.ndarray | None, truth: np.ndarray) -> Row:
    """The columns `recall_percent`, `negatives_shown` and `negatives_percent`, blank for None."""
    if shown is None:
        return dict.fromkeys(("recall_percent", "negatives_shown", "negatives_percent"))
    return {
        "recall_percent": 100 * shown[truth].mean(),
        "negatives_shown": shown[~truth].sum(),
        "negatives_percent": 100 * shown[~truth].mean(),
    }


def towards_positives(features: Ring, truth: np.ndarray) -> np.ndarray:
    """The unit normal of a separating hyperplane, or of least squares if there is none."""
    axis = find_axis(budget.rays(features, truth))
    fitted = least_squares(features[truth], features[~truth]) if axis is None else axis[:-1]
    normal = np.array(fitted, float)
    if (features[truth].mean(0) - features[~truth].mean(0)) @ normal < 0:
        normal = -normal
    return normal / (np.linalg.norm(normal) or 1)


def from_the_boundary(features: Ring, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the positives and of the negatives, each with the most borderline first."""
    order = np.argsort(features @ towards_positives(features, truth), kind="stable")
    return order[truth[order]], order[~truth[order]][::-1]


def flipped(truth: np.ndarray, rows: Iterable[int]) -> np.ndarray:
    """Labels that are wrong at these rows."""
    return truth ^ mask_of(rows, len(truth))


def hiding_at_random(truth: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Labels that lack this share of the positives, chosen at random."""
    return _hiding_first(truth, random.permutation(np.flatnonzero(truth)), share)


def hiding_least_typical(features: Ring, truth: np.ndarray, share: float) -> np.ndarray:
    """Labels that lack the share of the positives that the ranking would score lowest."""
    positives = np.flatnonzero(truth)
    scores = features[positives] @ weights(features[truth], statistics_of(features), exact=False)
    return _hiding_first(truth, positives[np.argsort(scores, kind="stable")], share)


def hiding_borderline(features: Ring, truth: np.ndarray, share: float) -> np.ndarray:
    """Labels that lack the most borderline positives. They stay separable, so the lie is subtle."""
    if truth.all() or not truth.any():
        return truth
    return _hiding_first(truth, from_the_boundary(features, truth)[0], share)


def _hiding_first(truth: np.ndarray, positives: np.ndarray, share: float) -> np.ndarray:
    return flipped(truth, positives[: int(share * len(positives))])
