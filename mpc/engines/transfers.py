"""Two to five passive parties, of which all but one may collude.

Triples and shared bits are made when they are needed, in two rounds for each chunk. Each party
draws its own parts a_i and b_i. It computes a_i·b_i alone, and shares of each a_i·b_j with party j
by oblivious transfers; for integers that is Gilboa's method, with a transfer for each bit of a_i.
No process ever holds both sides of a correlation.
"""

import math

import numpy as np

from mpc.circuits.compare import LANES, into_lanes
from mpc.circuits.selection import is_negative
from mpc.engines.additive import AdditiveParty
from mpc.engines.beaver import Beaver
from mpc.engines.oblivious_transfer import Pairs
from mpc.ring import SUM, XOR, Group, KeyStream, Product, Ring, Shape, Triple, fresh_key, spans
from mpc.shared import Shared, SharedBits

_WORDS_A_CHUNK = 1 << 12
"""64 messages of one word for each, so about 2 MiB an array."""

_LANE = np.arange(LANES)[:, None, None]


class TransferParty(AdditiveParty):
    """The passive engine for two to five parties. Products are Beaver's, on triples made here."""

    def multiply(self, left: Shared, right: Shared) -> Shared:
        return self.shared(self._beaver.multiply(left.share, right.share))

    def matmul(self, left: Shared, right: Shared) -> Shared:
        return self.shared(self._beaver.matmul(left.share, right.share))

    def conjoin(self, left: SharedBits, right: SharedBits) -> SharedBits:
        return SharedBits(self._beaver.conjoin(left.share, right.share), left.leads)

    def to_integers(self, bits: SharedBits) -> Shared:
        with self._peers.charging():
            mask, as_integer = self._shared_bits(bits.shape)
        # Like a factor in Beaver's protocol, a bit is seen only under a mask that nobody knows.
        masked = self._sum_of_all(XOR, (bits.share ^ mask) & 1)
        return self.shared(as_integer) * (1 - 2 * masked) + masked

    def _agree_on_keys(self) -> None:
        peers, self._holders = self._peers, self.count
        self._pairs = Pairs(peers)
        self._beaver = Beaver(self.rank == 0, self._charged_triple, self._open_factors)
        keys = {rank: np.frombuffer(fresh_key(), np.int64) for rank in range(peers.rank)}
        heard = peers.exchange(keys, dict.fromkeys(range(peers.rank + 1, peers.count), 4))
        self._common = {rank: KeyStream(key.tobytes()) for rank, key in (keys | heard).items()}

    def _zero(self, group: Group, shape: Shape) -> Ring:
        share = np.zeros(shape, np.int64)
        for rank, stream in self._common.items():
            combine = group.add if rank < self.rank else group.subtract
            combine(share, stream.draw(shape), out=share)
        return share

    def _fold(self, share: Ring, group: Group = SUM) -> Ring:
        """Fewer holders would be a smaller coalition, so all keep theirs, freshly masked."""
        return np.asarray(group.add(share, self._zero(group, share.shape)))

    def _charged_triple(self, group: Group, product: Product, left: Shape, right: Shape) -> Triple:
        with self._peers.charging():
            return self._triple(group, product, left, right)

    def _open_factors(self, group: Group, masked: list[Ring]) -> list[Ring]:
        total = self._sum_of_all(group, np.concatenate([factor.reshape(-1) for factor in masked]))
        opened = np.split(total, [masked[0].size])
        return [value.reshape(factor.shape) for value, factor in zip(opened, masked, strict=True)]

    def _triple(self, group: Group, product: Product, left: Shape, right: Shape) -> Triple:
        """Shares of random a and b of these shapes, and of product(a, b)."""
        a, b = self._private.draw(left), self._private.draw(right)
        own = product(a, b)
        if group == XOR:
            cross = self._conjunctions(a, b, own.shape)
        elif product is np.multiply:
            cross = self._products(a, b, own.shape)
        else:
            cross = self._matrix_products(a, b)
        return a, b, np.asarray(group.add(own, cross.reshape(own.shape)))

    def _shared_bits(self, shape: Shape) -> tuple[Ring, Ring]:
        """Random bits, as XOR shares and as additive shares. It takes in one party at a time."""
        mine = into_lanes(self._private.draw(shape) & 1)
        packed = np.bitwise_or.reduce(mine << _LANE[..., 0])
        total = mine * (self.rank == 0)
        for joining in range(1, self.count):
            joins = self.rank == joining
            both = mine * total * joins
            for at in spans(len(packed), _WORDS_A_CHUNK):
                cross = self._pairs.selections(packed[at] * joins, total[:, at, None])
                both[:, at] += cross[..., 0]
            total += mine * joins - 2 * both
        count = math.prod(shape)
        return mine.reshape(-1)[:count].reshape(shape), total.reshape(-1)[:count].reshape(shape)

    def _conjunctions(self, a: Ring, b: Ring, shape: Shape) -> Ring:
        # A factor that meets several others along the first axis needs only one transfer.
        several = a.ndim == len(shape) > 1 and a.shape[0] == 1 and 1 < shape[0] <= LANES
        choices = np.broadcast_to(a, (1, *shape[1:]) if several else shape).reshape(-1)
        factors = np.broadcast_to(b, shape).reshape(shape[0] if several else 1, len(choices))
        cross = np.empty(factors.shape, np.int64)
        for at in spans(len(choices), _WORDS_A_CHUNK):
            cross[:, at] = self._pairs.conjunctions(choices[at], factors[:, at])
        return cross

    def _products(self, a: Ring, b: Ring, shape: Shape) -> Ring:
        scalars, factors = (np.broadcast_to(factor, shape).reshape(-1) for factor in (a, b))
        cross = np.empty(len(scalars), np.int64)
        for at in spans(len(scalars), _WORDS_A_CHUNK):
            cross[at] = self._scaled(scalars[at], factors[at, None])[:, 0]
        return cross

    def _matrix_products(self, a: Ring, b: Ring) -> Ring:
        """Each entry of a scales a row of b. It transposes if that makes the rows longer."""
        a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
        if a.shape[-2] > b.shape[-1]:
            return self._matrix_products(b.swapaxes(-1, -2), a.swapaxes(-1, -2)).swapaxes(-1, -2)
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        (height, inner), width = a.shape[-2:], b.shape[-1]
        scalars = np.broadcast_to(a, (*batch, height, inner)).reshape(-1)
        rows = np.broadcast_to(b, (*batch, inner, width)).reshape(math.prod(batch) * inner, width)
        cross = np.zeros((math.prod(batch) * height, width), np.int64)
        for columns in spans(width, _WORDS_A_CHUNK):
            for at in spans(len(scalars), _WORDS_A_CHUNK // (columns.stop - columns.start)):
                line, place = np.divmod(np.arange(at.start, at.stop), inner)
                factors = rows[line // height * inner + place, columns]
                np.add.at(cross[:, columns], line, self._scaled(scalars[at], factors))
        return cross.reshape(*batch, height, width)

    def _scaled(self, scalars: Ring, rows: Ring) -> Ring:
        return np.asarray(self._pairs.selections(scalars, rows << _LANE).sum(0))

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
