"""Comparisons on shares, as bit-sliced circuits. They are exact and open nothing.

A *plane* holds one bit of each of many values, so 64 values travel through a circuit in each
machine word. Rounds are those of three passive parties.
"""

from collections.abc import Callable

import numpy as np

from mpc.party import Party
from mpc.ring import Ring, spans
from mpc.shared import Shared, SharedBits

LANES = 64
_CACHED_COLUMNS = 512
_STAGES = [
    (width, np.uint64(sum(1 << bit for bit in range(LANES) if not bit & width)))
    for width in (32, 16, 8, 4, 2, 1)
]


def into_lanes(values: Ring) -> Ring:
    """The values as 64 rows, padded with zeros."""
    padded = np.zeros(-(-values.size // LANES) * LANES, np.int64)
    padded[: values.size] = values.reshape(-1)
    return padded.reshape(LANES, -1)


def transpose(lanes: Ring) -> Ring:
    """Mirror the 64 × 64 bits of each column, so that row k holds bit k of every value."""
    planes = np.empty_like(lanes)
    for columns in spans(lanes.shape[1], _CACHED_COLUMNS):
        block = lanes[:, columns].astype(np.uint64, order="C")
        for width, mask in _STAGES:
            halves = block.reshape(LANES // (2 * width), 2, -1)
            low, high = halves[:, 0], halves[:, 1]
            swap = low >> width
            swap ^= high
            swap &= mask
            high ^= swap
            swap <<= width
            low ^= swap
        planes[:, columns] = block.view(np.int64)
    return planes


def out_of_lanes(plane: Ring, count: int) -> Ring:
    """One plane as `count` words of 0 or 1, in the order that `into_lanes` was given."""
    return ((plane >> np.arange(LANES)[:, None]) & 1).reshape(-1)[:count]


BATCH = 1 << 19
"""Values that pass through the circuit together. Each further batch repeats its rounds."""
_RIPPLED_FROM = BATCH * 7 // 8


def less_than_zero(party: Party, values: Shared, bits: int = 64) -> SharedBits:
    """1 where a value is negative and 0 elsewhere, for values in [-2^(bits-1), 2^(bits-1)).

    1. Split each value into two secret words that add up to it.
    2. Find the carry into the top bit of their sum, with `carry_out`.
    3. The sign is the XOR of that carry and the two top bits.

    Takes 1 + ⌈log2(bits)⌉ rounds a batch: 7 for the whole ring.
    """

    def sign(lanes: Shared) -> SharedBits:
        if party.dear_ands and lanes.size >= _RIPPLED_FROM:
            return _rippled(party, lanes, bits)[-1]
        first, second, _ = _two_addends(party, lanes, bits)
        return first[-1] ^ second[-1] ^ carry_out(party, first[:-1], second[:-1])

    plane = _in_batches(sign, values.map(into_lanes))
    return plane.map(lambda share: out_of_lanes(share, values.size).reshape(values.shape))


def excess_bits(party: Party, lanes: Shared, bits: int) -> SharedBits:
    """Planes that are all zero in a column exactly when its 64 values lie in [0, 2^bits).

    For any values, and 1 <= bits <= 63. Takes 2 + ⌈log2(bits + 1)⌉ rounds a batch, as a tree.
    """

    def excess(lanes: Shared) -> SharedBits:
        if party.dear_ands and lanes.size >= _RIPPLED_FROM and bits > LANES // 2:
            return SharedBits.stack(_rippled(party, lanes, LANES)[bits:])
        first, second, conjoin = _two_addends(party, lanes, LANES)
        carry, differ = carry_out(party, first[:bits], second[:bits]), (first ^ second)[bits:]
        # Where a bit of the sum is zero, the carry out of it is the OR of the addends' bits. So
        # up to the lowest excess bit, which is all that must show, the carries need no tree.
        either = conjoin(first[bits:-1], second[bits:-1]) ^ differ[:-1]
        return differ ^ SharedBits.concatenate([carry[None], either])

    return _in_batches(excess, lanes)


def any_bit(party: Party, words: SharedBits) -> SharedBits:
    """1 where a word is not zero, and 0 elsewhere. Takes 6 rounds."""
    clear = ~words
    for width in (32, 16, 8, 4, 2, 1):
        clear = party.conjoin(clear, clear >> width)
    return ~clear & 1


def _in_batches(circuit: Callable[[Shared], SharedBits], lanes: Shared) -> SharedBits:
    step = BATCH // LANES
    starts = range(0, max(lanes.shape[1], 1), step)
    return SharedBits.concatenate([circuit(lanes[:, at : at + step]) for at in starts], axis=-1)


def _rippled(party: Party, lanes: Shared, bits: int) -> list[SharedBits]:
    """The low planes of a sum of three addends, with a round and two ANDs for each.

    That is a third fewer ANDs than the tree takes. Where they are dear, a full batch gains about as
    much by it as the rounds cost, even on links of 40 ms and 100 Mbit/s.
    """
    first, second, third = party.addends(lanes, transpose)
    carries, planes = first[:2] & 0, []
    for at in range(bits):
        differ = first[at] ^ second[at]
        saved = differ ^ third[at]
        planes.append(saved ^ carries[0] ^ carries[1])
        if at < bits - 1:  # each carry is a majority of three bits
            ones = SharedBits.stack([first[at], saved])
            twos = SharedBits.stack([differ, saved ^ carries[0]])
            carries = ones ^ party.conjoin(twos, ones ^ SharedBits.stack([third[at], carries[1]]))
    return planes


def _two_addends(
    party: Party, lanes: Shared, bits: int
) -> tuple[SharedBits, SharedBits, Callable[[SharedBits, SharedBits], SharedBits]]:
    """The low planes of two words that add up to each value, and the cheapest AND for them."""
    first, second, *others = (addend[:bits] for addend in party.addends(lanes, transpose))
    for third in others:  # a carry-save adder makes two addends of three, in one round
        differ = first ^ second
        majority = first[:-1] ^ party.conjoin(differ[:-1], first[:-1] ^ third[:-1])
        first, second = differ ^ third, SharedBits.concatenate([first[:1] & 0, majority])
    return first, second, party.conjoin if others else party.conjoin_addends


def carry_out(party: Party, first: SharedBits, second: SharedBits) -> SharedBits:
    """The carry out of the top plane of a sum of n planes, in ⌈log2(n + 1)⌉ rounds.

    It joins neighbouring runs of bits in a tree. A run either passes a carry on, or gives one of
    its own. A single bit that passes none gives that of either addend, so the leaves take no AND. A
    leaf of zeros stands for no carry in.
    """
    none = first[:1] & 0
    gives, passes = (SharedBits.concatenate([none, planes]) for planes in (first, first ^ second))
    runs = SharedBits.stack([gives, passes])
    while (count := runs.shape[1]) > 1:
        paired = count - count % 2
        low, high = runs[:, 0:paired:2], runs[:, 1:paired:2]
        low[0] = low[0] ^ high[0]
        joined = party.conjoin(high[1:], low)
        joined[0] = joined[0] ^ high[0]
        runs = SharedBits.concatenate([joined, runs[:, paired:]], axis=1) if count % 2 else joined
    return runs[0, 0]
