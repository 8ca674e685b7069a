"""The certified tests, each stated as bounds for a `Verifier` to enforce, and classifying.

Each relies on `features_in_range` and `labels_are_bits` for the rows that it is given. All the
arithmetic is exact, and nothing is opened unless a docstring says so.
"""

from collections.abc import Iterator

import numpy as np

from mpc import budget
from mpc.circuits.compare import BATCH, LANES, less_than_zero
from mpc.circuits.selection import is_negative
from mpc.circuits.verifier import Bound
from mpc.party import Party
from mpc.ring import KeyStream, Ring, spans
from mpc.shared import Shared

_SUMMED = 256
"""So many weights with their extra bits can be added without wrapping the ring."""


def features_in_range(features: Shared) -> Bound:
    """The bound that every feature lies in [-FEATURE_LIMIT, FEATURE_LIMIT)."""
    limit = budget.FEATURE_LIMIT
    return Bound(features, -limit, limit - 1, "a feature is out of range")


def labels_are_bits(labels: Shared) -> Bound:
    """The bound that every label is 0 or 1."""
    return Bound(labels, 0, 1, "a label is neither 0 nor 1")


def none_positive(labels: Shared) -> Bound:
    """The bound that all these labels are 0."""
    return Bound(labels[None].sum(1), 0, 0, "a row labelled responsive is withheld")


def separates(party: Party, hyperplane: Shared, features: Shared, labels: Shared) -> list[Bound]:
    """Bounds that hold if y·(h·x̃) >= 1 on every row, where y is ±1 for a label of 1 or 0.

    The hyperplane h may be anything: its coefficients are bounded too, so that no score wraps the
    ring. It takes one round more than `scores`.
    """
    limit = budget.max_coefficient(features.shape[1])
    margins = party.multiply(scores(party, hyperplane, features), 2 * labels - 1)
    return [
        Bound(hyperplane, -limit, limit, "a coefficient of the hyperplane is out of range"),
        Bound(margins, 1, budget.MAX_SCORE, "the hyperplane does not separate the labels"),
    ]


def equals_canonical(classifier: Shared, canonical: Ring) -> Bound:
    """The bound that a classifier is exactly the canonical one.

    Any tolerance would leave the requester room to tilt it, and collect more documents.
    """
    return Bound(classifier - canonical, 0, 0, "the classifier is not the maximum-margin one")


def in_cone(
    party: Party,
    features: Shared,
    weights: Shared,
    rays: Ring,
    tolerance: int | None = None,
    secret_rays: Shared | None = None,
) -> list[Bound]:
    """Bounds that hold if each row is within τ of a non-negative combination of the rays.

    For separable rays, that is the test that the row is not in Leak.

    1. Each weight is non-negative, and neither it nor a row's sum of weights is too large.
    2. In every coordinate, weights · rays is within τ of x̃, modulo 2^64.
    3. That residual could have wrapped the ring. The same sum with the rays shifted down by
       `EXTRA_BITS` cannot, and shows that it has not.

    It takes no round, or 4 with secret rays, and opens nothing.

    Args:
        weights: a row for each row of features and a column for each ray, the secret rays last.
            A weight of 1 is `WEIGHT_ONE << EXTRA_BITS`.
        tolerance: τ, in units of a weight's last bit. By default `budget.max_residual`.

    Raises:
        ValueError: there are more than `MAX_RAYS` rays.
    """
    if weights.shape[1] > budget.MAX_RAYS:
        raise ValueError(f"{weights.shape[1]} rays could wrap a sum of weights")

    def combined(shift: int) -> Shared:
        total = weights[:, : len(rays)] @ (rays >> shift)
        if secret_rays is None:
            return total
        shifted = party.truncate(secret_rays, shift) if shift else secret_rays
        return total + party.matmul(weights[:, len(rays) :], shifted)

    tolerance = tolerance or budget.max_residual(features.shape[1])
    rows = lift(party, features) * budget.WEIGHT_ONE
    most = ((budget.MAX_WEIGHT + 1) << budget.EXTRA_BITS) - 1
    too_heavy = "a row's weights add up to too much"
    mismatch = "a withheld row does not match its weights"
    bounds = [
        # A range as wide as that of step 3 takes one comparison, not two.
        Bound(weights, 0, 2 * most + 1, "a weight is negative or too large"),
        Bound(weights.sum(1), 0, most, too_heavy),
    ]
    if len(groups := spans(weights.shape[1], _SUMMED)) > 1:
        sums = Shared.stack([weights[:, group].sum(1) for group in groups])
        bounds.append(Bound(sums, 0, 2 * most + 1, too_heavy))
    return [
        *bounds,
        Bound(combined(0) - rows * (1 << budget.EXTRA_BITS), -tolerance, tolerance, mismatch),
        Bound(combined(budget.EXTRA_BITS) - rows, -most - 1, most, mismatch),
    ]


def cone_batch(rays: Ring | Shared) -> int:
    """How many rows `in_cone` can take, for its bounds to fill one batch of comparisons."""
    count, width = rays.shape
    return max(1, (BATCH - 5 * LANES) // (count + count // _SUMMED + 3 + 3 * width))


def only_these_are_blank(party: Party, features: Shared, listed: Ring, blank: Ring) -> list[Bound]:
    """Bounds that hold if the listed rows equal `blank`, and no other row does.

    1. Open a coin to the parties, and draw a random vector from it.
    2. Multiply each unlisted row's difference from `blank` by that vector.
    3. Require each such product to be non-zero, and each listed row's difference to be zero.

    A blank row that is not listed always fails. Any other row fails with probability 2^-47. It
    takes at most 11 rounds for a batch of comparisons.
    """
    lots = KeyStream(party.toss("coin for a check")).draw(blank.shape)
    prints = features @ lots - np.einsum("j,j->", blank, lots)[None]
    others = prints.map(lambda share: np.delete(share, listed))
    signs = is_negative(party, Shared.stack([others, -others])).sum(0)
    return [
        Bound(features[listed] - blank, 0, 0, "a row that is listed as having no text has some"),
        Bound(signs, 1, 2, "a row with no text is not listed as such"),
    ]


def lift(party: Party, features: Shared) -> Shared:
    """x̃ for each row. The constant comes from the parties, never from a client."""
    constant = party.constant(np.full((len(features), 1), budget.CONSTANT))
    return Shared.concatenate([features, constant], axis=1)


def scores(party: Party, hyperplane: Shared, features: Shared) -> Shared:
    """h·x̃ for each row, in one round a batch. It wraps unless h is within `max_coefficient`."""
    batches = spans(len(features), BATCH // features.shape[1])
    products = [party.matmul(features[at], hyperplane[:-1]) for at in batches]
    return Shared.concatenate(products) + hyperplane[-1:] * budget.CONSTANT


_BATCH_ROWS = 1 << 16


def produced(party: Party, classifier: Shared | Ring, features: Shared) -> Iterator[Ring]:
    """Open to the parties, a batch at a time, 1 where h·x̃ >= 0. No score is opened.

    The features and the coefficients must have passed their range checks. A batch takes 8 rounds
    after those of `scores`, which a classifier that the parties know anyway does without.
    """
    for at in spans(len(features), _BATCH_ROWS):
        rows = features[at]
        if isinstance(classifier, Shared):
            scored = scores(party, classifier, rows)
        else:
            scored = rows @ classifier[:-1] + classifier[-1:] * budget.CONSTANT
        yield party.open_bits(less_than_zero(party, scored) ^ 1, "which rows are produced")
