"""Two to five parties, of which all but one may collude."""

import numpy as np

from mpc.circuits.selection import is_negative
from mpc.engines.additive import AdditiveParty
from mpc.engines.transfers.preprocessing import TransferPreprocessing
from mpc.peers import MeteredPeers
from mpc.ring import XOR, Ring
from mpc.shared import Shared, SharedBits


class TransferParty(AdditiveParty):
    _preprocessing: TransferPreprocessing

    def to_integers(self, bits: SharedBits) -> Shared:
        with self._tally.timing():
            mask, as_integer = self._preprocessing.shared_bits(bits.shape)
        # Like a factor in Beaver's protocol, a bit is seen only under a mask that nobody knows.
        masked = self._sum_of_all(XOR, (bits.share ^ mask) & 1)
        return self.shared(as_integer) * (1 - 2 * masked) + masked

    def _prepare(self) -> TransferPreprocessing:
        return TransferPreprocessing(MeteredPeers(self._peers, self._tally))

    def _correction(self, held: Ring, places: int) -> Shared:
        """For how often the addends wrap the ring, and what all but the first carry past `places`.

        Two wrap exactly when either has its top bit set. With more, and W wraps, their top three
        bits add up to between 8W - 4 and 8W + 3.
        """
        half_wrap = 1 << (63 - places)
        if self.count == 2:
            top = (held < 0).astype(np.int64)
            odd = self.to_integers(SharedBits(top, self.rank == 0))
            return (self.shared(top) + odd) * -half_wrap
        tops = self.shared((held >> 61) & 7)
        short = is_negative(self, tops[..., None] - (8 * np.arange(1, self.count + 1) - 4), 7)
        lows = self.shared((held & ((1 << places) - 1)) * (self.rank != 0))
        marks = np.arange(1, self.count - 1) << places
        under = is_negative(self, lows[..., None] - marks, places + 3)
        return len(marks) - under.sum(-1) - (self.count - short.sum(-1)) * 2 * half_wrap
