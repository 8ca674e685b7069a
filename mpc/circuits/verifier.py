"""Testing that many secret values lie in public intervals, and opening only the verdict."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mpc.circuits.compare import LANES, any_bit, excess_bits, into_lanes
from mpc.party import Party
from mpc.ring import KeyStream, Ring, spans
from mpc.shared import Shared, SharedBits

_CACHED_WORDS = 1 << 14


class CheckFailed(Exception):
    """A secret broke a bound. The message is that bound's complaint."""


@dataclass(frozen=True)
class Bound:
    """The claim that low <= values <= high, where high - low < 2^62, and what to say if not."""

    values: Shared
    low: int
    high: int
    complaint: str


class Verifier:
    """Gathers bounds over any number of calls, in constant memory.

    Values within their bounds always pass. Any other passes with probability 2^-64, provided
    that every party held its share before `require` was called.
    """

    def __init__(self, party: Party) -> None:
        self._party = party
        self._sketches: dict[str, SharedBits] = {}

    def require(self, *bounds: Bound) -> None:
        """Evaluate bounds on any values, in at most 9 rounds a batch. Opens a coin to the parties.

        1. Shift the values, so that a bound holds exactly when they lie in [0, 2^bits).
        2. Find the excess bits, which are all zero if they do.
        3. Open a coin, and with it compress each bound's excess bits into one secret word.
        4. XOR that word into the one kept for the bound's complaint.
        """
        bits = max(1, *((bound.high - bound.low).bit_length() for bound in bounds))
        slacks = [_slack(bound, bits).map(into_lanes) for bound in bounds]
        excess = excess_bits(self._party, Shared.concatenate(slacks, axis=1), bits)
        coin = KeyStream(self._party.toss("coin for a check"))
        start = 0
        for bound, slack in zip(bounds, slacks, strict=True):
            stop = start + slack.shape[1]
            sketch = excess[:, start:stop].map(partial(_sketch, key=coin.draw((4,)).tobytes()))
            self._sketches[bound.complaint] = sketch ^ self._sketches.get(bound.complaint, 0)
            start = stop

    def conclude(self) -> None:
        """Open to the parties one bit for each complaint, in 7 rounds, and start afresh.

        Raises `CheckFailed` with the first complaint that is true.
        """
        sketches, self._sketches = self._sketches, {}
        if not sketches:
            return
        broken = any_bit(self._party, SharedBits.concatenate(list(sketches.values())))
        verdicts = self._party.open(broken, "verdicts")
        for complaint, is_broken in zip(sketches, verdicts, strict=True):
            if is_broken:
                raise CheckFailed(complaint)


def _slack(bound: Bound, bits: int) -> Shared:
    """Values that all lie in [0, 2^bits) exactly when the bound holds."""
    above_low = bound.values - bound.low
    if bound.high - bound.low == (1 << bits) - 1:
        return above_low
    return Shared.stack([above_low, bound.high - bound.values])


def _sketch(planes: Ring, key: bytes) -> Ring:
    """One word that is zero if all the words are, and otherwise uniform.

    It is their product over GF(2) with a random Toeplitz matrix. That is linear, so it works on
    shares with no message, where an OR of all the bits would take a round for each halving.
    """
    words, coin, sums = planes.reshape(-1), KeyStream(key), np.zeros(LANES, np.uint64)
    for at in spans(len(words), _CACHED_WORDS):
        block = words[at].view(np.uint64)
        diagonals = coin.draw((len(block) + LANES,)).view(np.uint64)
        for row in range(LANES):
            sums[row] ^= np.bitwise_xor.reduce(block & diagonals[row : row + len(block)])
    return np.packbits(np.bitwise_count(sums) & 1).view(np.int64)
