"""Comparisons on shares, as bit-sliced circuits. They are exact and open nothing.

Rounds are those of three parties with their fast preprocessing.
"""

from collections.abc import Callable

from mpc.circuits.bitslice import LANES, into_lanes, out_of_lanes, transpose
from mpc.party import Party
from mpc.shared import Shared, SharedBits

BATCH = 1 << 19
"""Values that pass through the circuit together. Each further batch repeats its rounds."""


def less_than_zero(party: Party, values: Shared, bits: int = 64) -> SharedBits:
    """1 where a value is negative and 0 elsewhere, for values in [-2^(bits-1), 2^(bits-1)).

    Takes 2 + ⌈log2(bits - 1)⌉ rounds a batch: 8 for the whole ring.
    """

    def sign(lanes: Shared) -> SharedBits:
        generate, propagate = _half_add(party, lanes, bits)
        return propagate[-1] ^ _carry_out(party, generate, propagate[:-1])

    plane = _in_batches(sign, values.map(into_lanes))
    return plane.map(lambda share: out_of_lanes(share, values.size).reshape(values.shape))


def excess_bits(party: Party, lanes: Shared, bits: int) -> SharedBits:
    """Planes that are all zero in a column exactly when its 64 values lie in [0, 2^bits).

    For any values, and 1 <= bits <= 63. Takes 2 + ⌈log2(bits)⌉ rounds a batch.
    """

    def excess(lanes: Shared) -> SharedBits:
        generate, propagate = _half_add(party, lanes, LANES)
        carry = _carry_out(party, generate[:bits], propagate[:bits])
        # Where a bit of the sum is zero, the carry out of it is generate ^ propagate. So up to
        # the lowest excess bit, which is all that must show, the carries need no tree.
        carries = SharedBits.concatenate([carry[None], generate[bits:] ^ propagate[bits:-1]])
        return propagate[bits:] ^ carries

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


def _half_add(party: Party, lanes: Shared, bits: int) -> tuple[SharedBits, SharedBits]:
    """For two addends of each value: where a carry starts (bits - 1 planes) and passes (bits)."""
    first, second, *others = (addend[:bits] for addend in party.addends(lanes, transpose))
    if not others:
        return party.conjoin_addends(first[:-1], second[:-1]), first ^ second
    for third in others:  # a carry-save adder makes two addends of three, in one round
        majority = first[:-1] ^ party.conjoin((first ^ second)[:-1], (first ^ third)[:-1])
        first, second = first ^ second ^ third, SharedBits.concatenate([first[:1] & 0, majority])
    return party.conjoin(first[:-1], second[:-1]), first ^ second


def _carry_out(party: Party, generate: SharedBits, propagate: SharedBits) -> SharedBits:
    """The carry out of the top plane, by joining neighbouring spans of bits in a tree."""
    spans = SharedBits.stack([generate, propagate])
    while (count := spans.shape[1]) > 1:
        paired = count - count % 2
        low, high = spans[:, 0:paired:2], spans[:, 1:paired:2]
        passed = party.conjoin(high[1:], low)
        joined = SharedBits.stack([high[0] ^ passed[0], passed[1]])
        spans = SharedBits.concatenate([joined, spans[:, paired:]], axis=1)
    return spans[0, 0]
