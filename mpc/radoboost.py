"""RadoBoost on shared rados. It opens nothing: not a feature, an edge or a weight."""

from collections.abc import Iterable

import numpy as np

from mpc.circuits import fixed_point as fp
from mpc.circuits.selection import absolute, arg_min, is_negative
from mpc.party import Party
from mpc.shared import Shared

RADO_BITS = 52
"""Every entry of a rado is below 2^52 in size."""
_TIE = 32 << fp.BITS
"""Edges closer than this count as equal. Rounding moves equal ones at most 22 units apart."""


def radoboost(party: Party, rados: Shared, rounds: Iterable[object], doubt: float = 0) -> Shared:
    """θ after a round of boosting for each item, as two rows: θ_k = first_k · 2^second_k.

    For entries below 2^52 in size. The form is a floating one, because θ_k is inversely
    proportional to a column of secret size.

    1. Scale each column so that its largest entry has size 1.
    2. In each round, pick the feature with the largest weighted edge. Reduce the edge by `doubt`
       times that of the first round, clamp it to [0, 0.8], and reweight the rados.
    3. Add up each feature's half log-odds, and undo the scaling.

    Each step rounds to 2^-30, so edges within 32 such units count as tied, and the first wins. A
    round of boosting takes about 90 rounds of messages.
    """
    _, negated_peaks = arg_min(party, -absolute(party, rados.map(np.transpose), RADO_BITS + 1))
    size = fp.magnitude(party, negated_peaks, RADO_BITS)
    # An empty column gets a peak of 1, and so stays empty.
    peaks = fp.mantissa(party, -negated_peaks, size.factor, RADO_BITS) + (1 - size.nonzero) * fp.ONE
    inverses = fp.reciprocal(party, peaks, low=0.5, high=1)
    scaled = fp.product(party, fp.mantissa(party, rados, size.factor, RADO_BITS), inverses)

    weights = party.constant(np.full(len(rados), fp.ONE // len(rados)))
    choices, edges = list[Shared](), list[Shared]()
    for _ in rounds:
        choice, best = _best_feature(party, scaled, weights)
        if not choices:
            luck = party.truncate(best * fp.fixed(doubt), fp.BITS)
        edge = _clamped(party, best - luck)
        weights = _reweighted(party, weights, party.matmul(scaled, choice), edge)
        choices.append(choice)
        edges.append(edge)
    steps = fp.half_log_odds(party, Shared.concatenate(edges))
    totals = party.matmul(steps, Shared.stack(choices))
    return _quotient(party, totals, inverses, size.length)


def tempered(party: Party, rados: Shared, examples: int) -> Shared:
    """Each rado less the one before it, plus itself divided by about √examples.

    For entries of at most about 2^50. Off by less than 1. Takes 2 rounds.
    """
    spread = rados - rados.map(lambda share: np.roll(share, 1, 0))
    return spread + party.truncate(rados, max(1, examples.bit_length() // 2))


def _best_feature(party: Party, rados: Shared, weights: Shared) -> tuple[Shared, Shared]:
    """As ±1 among zeros, and the size of its edge."""
    edges = party.matmul(weights, rados)
    signed = Shared.stack([edges, -edges], axis=1).reshape(-1)
    winner = _first_largest(party, signed)
    choice = winner[0::2] - winner[1::2]
    return choice, party.truncate(party.matmul(winner[None], signed), fp.BITS)


def _clamped(party: Party, edge: Shared) -> Shared:
    excesses = Shared.stack([edge, fp.fixed(fp.MAX_ODDS) - edge])
    beyond = party.multiply(is_negative(party, excesses, fp.BITS + 2), excesses)
    return edge - beyond[0] + beyond[1]


def _reweighted(party: Party, weights: Shared, column: Shared, edge: Shared) -> Shared:
    kept = fp.ONE - fp.product(party, column, edge)
    weights = fp.product(party, weights, kept)
    # They now sum to 1 - edge·best, which lies in [0.2, 1] but for rounding.
    inverse = fp.reciprocal(party, weights[None].sum(1), low=0.19, high=1.01)
    return fp.product(party, weights, inverse)


def _first_largest(party: Party, edges: Shared) -> Shared:
    """A 1 at the first that ties with the largest. Otherwise rounding would break ties."""
    _, negated_best = arg_min(party, -edges)
    ties = is_negative(party, -edges - negated_best - _TIE)
    reached = is_negative(party, -ties.map(np.cumsum), len(edges).bit_length() + 2)
    return reached.map(lambda share: np.diff(share, prepend=0))


def _quotient(party: Party, totals: Shared, inverses: Shared, lengths: Shared) -> Shared:
    """totals · inverses / 2^lengths, normalised so that its form shows nothing but its value."""
    first = fp.magnitude(party, totals, RADO_BITS)
    rough = fp.product(party, fp.mantissa(party, totals, first.factor, RADO_BITS), inverses)
    second = fp.magnitude(party, rough, RADO_BITS)
    dropped = 6  # the low bits hold only the rounding of earlier steps
    digits = party.truncate(fp.mantissa(party, rough, second.factor, RADO_BITS), dropped)
    exponents = first.length + second.length - lengths + (dropped - 3 * fp.BITS)
    return Shared.stack([digits, party.multiply(exponents, first.nonzero)])
