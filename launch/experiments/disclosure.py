"""What the strict protocol would disclose, worked out in the clear by the producer's solver."""

import numpy as np

from launch.experiments.experiment import Row
from mpc import budget
from mpc.ring import Ring
from plaintext_ref.audit import least_squares
from protocol.errors import Undecided
from protocol.solving.certificates import certify_labels, certify_leak
from protocol.solving.cone import find_axis


def strict(features: Ring, claimed: np.ndarray, truth: np.ndarray) -> tuple[str, np.ndarray | None]:
    """Algorithm 1's outcome, and a mask of what is shown. An undecided matter has no mask."""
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


def measures(shown: np.ndarray | None, truth: np.ndarray) -> Row:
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
    """The positives and the negatives, each with the most borderline first."""
    order = np.argsort(features @ towards_positives(features, truth), kind="stable")
    return order[truth[order]], order[~truth[order]][::-1]


def flipped(truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return truth ^ np.isin(np.arange(len(truth)), rows)


def hiding_a_fifth(features: Ring, truth: np.ndarray) -> np.ndarray:
    """The hardest lie to notice: the most borderline positives, so the labels stay separable."""
    if truth.all() or not truth.any():
        return truth
    positives, _ = from_the_boundary(features, truth)
    return flipped(truth, positives[: len(positives) // 5])
