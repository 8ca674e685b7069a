"""The primitives, from verified triples and checked openings. Nothing else is ever sent."""

import hashlib
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mpc.circuits.compare import carry_out, into_lanes, out_of_lanes, transpose
from mpc.engines.active.neighbours import Neighbours
from mpc.engines.active.triples import (
    SECURITY_BITS,
    Pool,
    bits_for,
    verified_matrix_triple,
    verified_triples,
)
from mpc.engines.beaver import Beaver, matmul
from mpc.party import Keep, NoiseSource, Party, keep_nothing
from mpc.peers import Peers, Tally
from mpc.ring import SUM, XOR, Group, KeyStream, Product, Ring, Shape, Triple, fresh_key
from mpc.shared import Shared, SharedBits
from mpc.sharing import Share, read_replicated, release_replicated

_FEW = 8
"""So many values are truncated with more bytes, and far fewer rounds."""
_WORDS_A_PRODUCT = 12
"""What a party sends for one element-wise product, its triple included."""
_WORDS_FOR_ROUNDS = 1 << 15
"""Sending this many more is better than the four rounds that a matrix triple takes."""


class ActiveParty(Party):
    """The engine with active security. A party that deviates causes a `Contradiction`."""

    is_active = dear_ands = True

    def __init__(
        self, peers: Peers, colluders: int | None = None, tally: Tally | None = None
    ) -> None:
        super().__init__(peers, colluders, tally)
        with self._peers.charging():
            self._neighbours = Neighbours(self._peers, self.stop)
        self._leads = self._neighbours.leads
        self._pools = {
            group: Pool(partial(self._prepared, verified_triples, group)) for group in (SUM, XOR)
        }
        self._bits = Pool(self._random_bits)
        self._beaver = Beaver(False, self._triple, self._open_factors)
        self._dither = KeyStream(bytes(32))  # it spreads rounding evenly, and hides nothing

    def zeros(self, shape: Shape) -> Shared:
        return Shared((np.zeros(shape, np.int64), np.zeros(shape, np.int64)), self._leads)

    def receive(self, share: Share, shape: Shape) -> Shared:
        return Shared(read_replicated(share, self.rank, shape), self._leads)

    def random(self, shape: Shape) -> Shared:
        both = self._neighbours.random(shape)
        return Shared((both[0, ...], both[1, ...]), self._leads)

    def noise(
        self, scale: float, shape: Shape, draw: NoiseSource, keep: Keep = keep_nothing
    ) -> Shared:
        """Both holders of an addend draw it from their key, so that neither can choose it.

        A party knows two addends, so each has the whole scale. The coin keeps a party from
        picking a key for the noise that it gives.
        """

        def lasting(name: str) -> Shared:
            return self._coin(keep(name, fresh_key()), partial(keep, f"a neighbour's {name}"))

        held, coin = lasting("key").addends, self._reveal(lasting("coin")).tobytes()
        keys = (hashlib.sha256(coin + key.tobytes()).digest() for key in held)
        drawn = (draw(at % 3, scale, shape, key) for at, key in enumerate(keys, self.rank))
        return Shared(tuple(drawn), self._leads)

    def multiply(self, left: Shared, right: Shared) -> Shared:
        return Shared(
            self._elementwise(self._beaver.multiply, np.multiply, left, right), self._leads
        )

    def conjoin(self, left: SharedBits, right: SharedBits) -> SharedBits:
        both = self._elementwise(self._beaver.conjoin, np.bitwise_and, left, right)
        return SharedBits(both, self._leads)

    def matmul(self, left: Shared, right: Shared) -> Shared:
        if len(left.shape) == 1:
            product = self.matmul(left[None], right)
            return product[0] if len(right.shape) == 1 else product[..., 0, :]
        if len(right.shape) == 1:
            return self.matmul(left, right[:, None])[..., 0]
        stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        (height, inner), width, count = left.shape[-2:], right.shape[-1], math.prod(stack)
        by_matrix = count * (SECURITY_BITS * (min(height, width) + inner) + height * width)
        if count * height * inner * width * _WORDS_A_PRODUCT <= by_matrix + _WORDS_FOR_ROUNDS:
            return self.multiply(left[..., None], right[..., None, :, :]).sum(-2)
        factors = [_stacked(left, (*stack, height, inner)), _stacked(right, (*stack, inner, width))]
        return Shared(self._finished(SUM, matmul, self._beaver.matmul(*factors)), self._leads)

    def addends(
        self, secret: Shared, arrange: Callable[[Ring], Ring] = np.asarray
    ) -> list[SharedBits]:
        """An addend that two parties know is a sound sharing already, with two zeros."""
        return [SharedBits(pair, self._leads) for pair in self._apart(secret.map(arrange).addends)]

    def to_integers(self, bits: SharedBits) -> Shared:
        mask, as_integer = (part.reshape(2, *bits.shape) for part in self._bits.take(bits.size))
        masked = self._reveal_bits(bits ^ SharedBits(tuple(mask), self._leads)).astype(np.int64)
        return Shared(tuple(as_integer), self._leads) * (1 - 2 * masked) + masked

    def truncate(self, secret: Shared, places: int) -> Shared:
        """As `Party.truncate`, in more rounds.

        1. Add an offset that makes x non-negative, so that the addends' sum is below 2^63.
        2. Both holders of each addend shift it.
        3. A circuit on the addends' top two bits finds how often they wrap the ring.
        4. Another finds the carry from the low bits of the last two addends. Leaving out that of
           the first does the rounding.
        5. Correct the shifted sum by both, and take the offset away.
        """
        if secret.size <= _FEW:
            return self._truncate_few(secret, places)
        offset, dither = 1 << 62, self._dither.draw(secret.shape)
        moves = [dither, -dither, 0 * dither, dither][self.rank :]
        moved = secret + (offset + (1 << places) - 1)
        held = Shared(tuple(map(np.add, moved.addends, moves)), self._leads)

        first, second, third = self.addends(held.map(into_lanes), transpose)
        tops = [addend[62:] for addend in (first, second, third)]
        majority = tops[0] ^ self.conjoin(tops[0] ^ tops[1], tops[0] ^ tops[2])
        odd = (tops[0] ^ tops[1] ^ tops[2])[1]
        wraps = majority[1], ~self.conjoin(~odd, ~majority[0])
        lost = SharedBits.stack([carry_out(self, second[:places], third[:places]), *wraps])
        bits = lost.map(
            lambda planes: np.stack([out_of_lanes(words, secret.size) for words in planes])
        )
        counts = self.to_integers(bits).reshape(3, *secret.shape)
        correction = counts[0] - counts[1:].sum(0) * 2 * (1 << (63 - places))
        shifted = held.map(
            lambda words: (words.astype(np.uint64) >> np.uint64(places)).astype(np.int64)
        )
        return shifted + correction - (offset >> places)

    def _gather_equal_lengths(self, public: bytes) -> list[bytes]:
        """The parties compare what they heard, so none can tell the other two different things."""
        heard = self.announce(public)
        if len(set(self.announce(hashlib.sha256(b"".join(heard)).digest()))) > 1:
            raise self._neighbours.caught(self._neighbours.others, "what was said to all")
        return heard

    def _input(self, owner: int, values: Ring) -> Shared:
        return Shared(self._neighbours.input(owner, values), self._leads)

    def _coin(self, contribution: bytes | None, keep: Callable[[bytes], bytes]) -> Shared:
        """Before any addend is opened, its second holder keeps it, and the third party its digest.

        Or a party that has seen the coin could stop, and come back with another contribution. One
        of the other two may have gone back to an early backup by then.
        """
        if contribution is None:
            return self.random((4,))
        own, theirs = self._neighbours.pass_back(np.frombuffer(contribution, np.int64))
        digest = np.frombuffer(hashlib.sha256(theirs.tobytes()).digest(), np.int64)
        parts = theirs.tobytes() + self._neighbours.pass_back(digest)[1].tobytes()
        if not (kept := keep(parts)).startswith(theirs.tobytes()):
            raise self._neighbours.caught(self._neighbours.others[1:], "its part of a coin")
        if not parts.startswith(kept):
            raise self._neighbours.caught(self._neighbours.others, "a part of a coin")
        self.announce(bytes(8))  # all have kept theirs
        return Shared((own, theirs), self._leads)

    def _reveal(self, secret: Shared | SharedBits) -> Ring:
        return self._neighbours.reveal(secret.group, *secret.addends)

    def _reveal_to(self, receiver: int, secret: Shared | SharedBits) -> Ring | None:
        return self._neighbours.reveal_to(receiver, secret.group, *secret.addends)

    def _for_client(self, secret: Shared | SharedBits) -> Share:
        return release_replicated(*secret.addends)

    def _apart(self, held: tuple[Ring, ...]) -> list[tuple[Ring, Ring]]:
        """Each of a secret's three addends, as a secret of its own."""
        zeros = np.zeros_like(held[0])
        pairs = [(held[0], zeros), (zeros, held[1]), (zeros, zeros)]
        return [pairs[(addend - self.rank) % 3] for addend in range(3)]

    def _truncate_few(self, secret: Shared, places: int) -> Shared:
        """In one round, under a uniform mask whose bits are shared one by one."""
        drawn = self._bits.take(64 * secret.size)[1].reshape(2, *secret.shape, 64)
        bits, powers, offset = Shared(tuple(drawn), self._leads), 1 << np.arange(64), 1 << 62
        masked = self._reveal(secret + offset + bits @ powers)
        # What is masked is below 2^63, so it wraps the ring exactly if it clears the top bit.
        wrapped = bits[..., 63] * (masked >= 0) * 2 * (1 << (63 - places))
        shifted = np.asarray(masked.astype(np.uint64) >> np.uint64(places)).astype(np.int64)
        return shifted - bits[..., places:] @ powers[: 64 - places] + wrapped - (offset >> places)

    def _random_bits(self, count: int) -> tuple[Ring, Ring]:
        """Each as XOR shares, and as an integer."""
        bits = self._neighbours.random((count,)) & 1
        total, *others = (Shared(pair, self._leads) for pair in self._apart(tuple(bits)))
        for other in others:
            total = total + other - 2 * self.multiply(total, other)
        return bits, np.stack(total.addends)

    def _elementwise(
        self,
        protocol: Callable[[Ring, Ring], Ring],
        product: Product,
        left: Shared | SharedBits,
        right: Shared | SharedBits,
    ) -> tuple[Ring, Ring]:
        shape = np.broadcast_shapes(left.shape, right.shape)
        both = protocol(_stacked(left, shape), _stacked(right, shape))
        return self._finished(left.group, product, both)

    def _triple(self, group: Group, product: Product, left: Shape, right: Shape) -> Triple:
        if product is matmul:
            return self._prepared(verified_matrix_triple, left[1:], right[1:])
        a, b, c = (part.reshape(left) for part in self._pools[group].take(math.prod(left[1:])))
        return a, b, c

    def _prepared(self, make: Callable[..., Triple], *arguments: object) -> Triple:
        with self._peers.charging():
            return make(self._neighbours, bits_for(self.play), *arguments)

    def _open_factors(self, group: Group, masked: list[Ring]) -> list[Ring]:
        first, second = (
            np.concatenate([factor[at].reshape(-1) for factor in masked]) for at in (0, 1)
        )
        opened = np.split(self._neighbours.reveal(group, first, second), [masked[0][0].size])
        self._opened = [
            value.reshape(factor.shape[1:]) for value, factor in zip(opened, masked, strict=True)
        ]
        return self._opened

    def _finished(self, group: Group, product: Product, both: Ring) -> tuple[Ring, Ring]:
        """CrypTen has worked on both addends at once, so it left out the public term."""
        if any(self._leads):
            leading = both[self._leads.index(True), ...]
            group.add(leading, product(*self._opened), out=leading)
        return both[0, ...], both[1, ...]


def _stacked(secret: Shared | SharedBits, shape: Shape) -> Ring:
    both = np.empty((2, *shape), np.int64)
    both[0], both[1] = secret.addends
    return both
