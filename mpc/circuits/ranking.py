"""Finding the highest of many secret scores. No score, order or threshold is opened."""

import numpy as np

from mpc.circuits.compare import less_than_zero
from mpc.circuits.selection import is_negative
from mpc.party import Party
from mpc.shared import Shared, SharedBits

_DIGIT_BITS = 2  # against single bits: half the rounds, for half as many comparisons again


def top_of_prefixes(
    party: Party, scores: Shared, sizes: list[int], depth: int, bits: int, ignored: int
) -> SharedBits:
    """1 where a score is among the `depth` highest of the first n, for any n in `sizes`. Exact.

    For |score| < 2^bits <= 2^61, and depth <= n. The lowest `ignored` bits do not count, and a tie
    goes to the earlier. All the prefixes share their rounds.
    """
    starts, prefix = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    places = np.arange(len(prefix)) - starts[prefix]

    def counts(flags: Shared) -> Shared:
        return flags.map(lambda share: np.add.reduceat(share, starts, axis=-1))

    # Each prefix's threshold rises, a digit at a time, as far as `depth` scores still reach it.
    gaps, unknown, wide = scores[places] + (1 << bits), bits + 1, len(scores).bit_length() + 2
    while unknown > ignored:
        tried = min(_DIGIT_BITS, unknown - ignored)
        unknown -= tried
        rises = np.arange(1, 1 << tried)[:, None] << unknown
        reached = counts(1 - is_negative(party, gaps - rises, bits + 3))
        gaps -= (1 - is_negative(party, reached - depth, wide)).sum(0)[prefix] * (1 << unknown)
    either = 1 - is_negative(party, gaps - np.array([[0], [1 << ignored]]), bits + 3)
    tied = either[0] - either[1]
    running = tied.map(np.cumsum)
    spare = depth - (counts(either[1]) - (running - tied)[starts])[prefix] - running
    chosen = 1 - is_negative(party, (either.sum(0) - 1) * (len(scores) + 1) + spare, wide + 1)
    times = party.zeros(scores.shape)
    for start, size in zip(starts, sizes, strict=True):
        times[:size] += chosen[start : start + size]
    return less_than_zero(party, -times, len(sizes).bit_length() + 1)
