"""Choosing between secrets without showing the choice. All of it is exact.

Rounds are those of three passive parties, for one batch of comparisons.
"""

import numpy as np

from mpc.circuits.bitslice import LANES
from mpc.circuits.compare import less_than_zero
from mpc.party import Party
from mpc.shared import Shared, SharedBits

_PAIRS_A_LEVEL = 1 << 15
"""A tournament compares whole groups at once while that takes about this many comparisons."""


def is_negative(party: Party, values: Shared, bits: int = LANES) -> Shared:
    """The integer 1 or 0, for values in [-2^(bits-1), 2^(bits-1)). At most 10 rounds."""
    return party.to_integers(less_than_zero(party, values, bits))


def select(party: Party, condition: Shared, yes: Shared, no: Shared) -> Shared:
    """`yes` where the condition is 1 and `no` where it is 0, for any values. One round."""
    return no + party.multiply(condition, yes - no)


def absolute(party: Party, values: Shared, bits: int = LANES) -> Shared:
    """In the range of `is_negative`. At most 11 rounds."""
    return party.multiply(1 - 2 * is_negative(party, values, bits), values)


def arg_min(party: Party, values: Shared, bits: int = LANES) -> tuple[Shared, Shared]:
    """Along the last axis: a 1 at the first least value and 0 elsewhere, and that value.

    Values differ by less than 2^(bits-1). A level of the tournament takes at most
    12 + ⌈log2(group - 1)⌉ rounds, and up to 256 values in all need one level.
    """
    *leading, count = values.shape
    if count == 1:
        return party.constant(np.ones(values.shape, np.int64)), values[..., 0]
    group = min(count, max(2, 2 * _PAIRS_A_LEVEL // max(values.size, 1)))
    groups = -(-count // group)
    # Copies of the last value fill the last group. They come later, so they never win.
    filled = values[..., np.minimum(np.arange(groups * group), count - 1)]
    grouped = filled.reshape(*leading, groups, group)
    winners = party.to_integers(_first_least(party, grouped, bits))
    least = party.multiply(winners, grouped).sum(-1)
    if groups > 1:
        best_group, least = arg_min(party, least, bits)
        winners = party.multiply(winners, best_group[..., None])
    else:
        least = least[..., 0]
    return winners.reshape(*leading, groups * group)[..., :count], least


def all_true(party: Party, bits: SharedBits) -> SharedBits:
    """The AND along the last axis, in ⌈log2⌉ of its length rounds."""
    while (count := bits.shape[-1]) > 1:
        half = count // 2
        joined = party.conjoin(bits[..., :half], bits[..., half : 2 * half])
        bits = SharedBits.concatenate([joined, bits[..., 2 * half :]], axis=-1)
    return bits[..., 0]


def _first_least(party: Party, values: Shared, bits: int) -> SharedBits:
    count = values.shape[-1]
    earlier, later = np.triu_indices(count, 1)
    later_wins = less_than_zero(party, values[..., later] - values[..., earlier], bits)
    wins = SharedBits.concatenate([later_wins ^ 1, later_wins], axis=-1)
    by_player = np.argsort(np.concatenate([earlier, later]), kind="stable")
    return all_true(party, wins[..., by_player.reshape(count, count - 1)])


def one_hot(party: Party, numbers: Shared, count: int) -> Shared:
    """For numbers in range(count): a new last axis with a 1 at each. At most 10 rounds."""
    reached = is_negative(
        party, numbers[..., None] - np.arange(1, count + 1), count.bit_length() + 2
    )
    return reached.map(lambda share: np.diff(share, prepend=0))
