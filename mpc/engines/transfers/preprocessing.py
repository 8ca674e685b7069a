"""Triples and shared bits for any number of parties, made when they are needed.

Each party draws its own parts a_i and b_i. It computes a_i·b_i alone, and shares of each a_i·b_j
with party j by transfers; for integers that is Gilboa's method, with a transfer for each bit of
a_i. No process ever holds both sides of a correlation.
"""

import math

import numpy as np

from mpc.circuits.bitslice import LANES, into_lanes
from mpc.engines.transfers.pairs import Pairs
from mpc.keystream import KeyStream, fresh_key
from mpc.peers import Peers
from mpc.ring import SUM, XOR, Group, Product, Ring, Shape, spans

_WORDS_A_CHUNK = 1 << 12
"""64 messages of one word for each, so about 2 MiB an array."""

_LANE = np.arange(LANES)[:, None, None]


class TransferPreprocessing:
    def __init__(self, peers: Peers) -> None:
        self.holders = peers.count
        self._rank = peers.rank
        self._pairs = Pairs(peers)
        self._private = KeyStream(fresh_key())
        keys = {rank: np.frombuffer(fresh_key(), np.int64) for rank in range(peers.rank)}
        heard = peers.exchange(keys, dict.fromkeys(range(peers.rank + 1, peers.count), 4))
        self._common = {rank: KeyStream(key.tobytes()) for rank, key in (keys | heard).items()}

    def zero(self, group: Group, shape: Shape) -> Ring:
        share = np.zeros(shape, np.int64)
        for rank, stream in self._common.items():
            (group.add if rank < self._rank else group.subtract)(
                share, stream.draw(shape), out=share
            )
        return share

    def fold(self, share: Ring, group: Group = SUM) -> Ring:
        """Fewer holders would be a smaller coalition, so all keep theirs, freshly masked."""
        return np.asarray(group.add(share, self.zero(group, share.shape)))

    def triple(
        self, group: Group, product: Product, left: Shape, right: Shape
    ) -> tuple[Ring, Ring, Ring]:
        a, b = self._private.draw(left), self._private.draw(right)
        own = product(a, b)
        if group == XOR:
            cross = self._conjunctions(a, b, own.shape)
        elif product is np.multiply:
            cross = self._products(a, b, own.shape)
        else:
            cross = self._matrix_products(a, b)
        return a, b, group.add(own, cross.reshape(own.shape))

    def shared_bits(self, shape: Shape) -> tuple[Ring, Ring]:
        """Random bits, as XOR shares and as additive shares. It takes in one party at a time."""
        mine = into_lanes(self._private.draw(shape) & 1)
        packed = np.bitwise_or.reduce(mine << _LANE[..., 0])
        total = mine * (self._rank == 0)
        for joining in range(1, self.holders):
            joins = self._rank == joining
            both = mine * total * joins
            for at in spans(len(packed), _WORDS_A_CHUNK):
                both[:, at] += self._pairs.selections(packed[at] * joins, total[:, at, None])[
                    ..., 0
                ]
            total += mine * joins - 2 * both
        return mine.reshape(-1)[: math.prod(shape)].reshape(shape), total.reshape(-1)[
            : math.prod(shape)
        ].reshape(shape)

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
        scalars, factors = (np.broadcast_to(one, shape).reshape(-1) for one in (a, b))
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
