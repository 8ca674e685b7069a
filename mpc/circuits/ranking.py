"""Finding the highest of many secret scores. No score, order or threshold is opened."""

import numpy as np

from mpc.circuits.compare import BATCH, less_than_zero
from mpc.circuits.selection import is_negative
from mpc.party import Party
from mpc.ring import spans
from mpc.shared import Shared, SharedBits

_DIGIT_BITS = 2  # against single bits: half the rounds, for half as many comparisons again


def among_top(party: Party, scores: Shared, depth: int, bits: int) -> SharedBits:
    """1 where a score is above the one in place depth + 1, which must exist. Exact.

    For |score| < 2^bits <= 2^61. It finds that score a digit at a time, in at most 20 rounds each.
    """
    threshold, unknown = party.constant(np.array([-(1 << bits)])), bits + 1
    while unknown:
        tried = min(_DIGIT_BITS, unknown)
        unknown -= tried
        rises = np.arange(1, 1 << tried)[:, None] << unknown
        below = is_negative(party, scores - threshold - rises, bits + 2).sum(1)
        enough = is_negative(party, below + depth - len(scores), len(scores).bit_length() + 1)
        threshold = threshold + enough[None].sum(1) * (1 << unknown)
    return less_than_zero(party, threshold - scores, bits + 2)


def second_moments(party: Party, rows: Shared) -> Shared:
    """Σ x·xᵀ, in one round a batch."""
    total = party.constant(np.zeros((rows.shape[1],) * 2, np.int64))
    for at in spans(len(rows), BATCH // rows.shape[1]):
        batch = rows[at]
        total = total + party.matmul(batch.map(lambda share: share.T.copy()), batch)
    return total
