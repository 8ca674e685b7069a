"""How a client splits a secret among the parties, and joins what they send back.

Additive sharing gives each party one addend. Replicated sharing gives each of three parties two of
three addends, so that every addend has two holders and no party can alter one unnoticed.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mpc.peers import Contradiction
from mpc.ring import KEY_BYTES, KeyStream, Ring, Shape, as_ring, fresh_key


@dataclass(frozen=True)
class Share:
    """One party's share in transit: its words, or the key whose stream they are."""

    seeded: bool
    data: memoryview

    @classmethod
    def of(cls, words: Ring) -> "Share":
        """The share that consists of these words."""
        return cls(False, np.ascontiguousarray(words, "<i8").reshape(-1).view(np.uint8).data)

    def expand(self, shape: Shape) -> Ring:
        """Its words. Raises `ValueError` unless they have this shape.

        The receiver states the shape, so a sender cannot make it allocate more.
        """
        expected = KEY_BYTES if self.seeded else 8 * math.prod(shape)
        if len(self.data) != expected:
            raise ValueError(f"has {len(self.data)} bytes where {expected} are due")
        if self.seeded:
            return KeyStream(bytes(self.data)).draw(shape)
        return np.frombuffer(self.data, "<i8").reshape(shape).copy()


def split(secret: Ring, parties: int, key: bytes | None = None) -> list[Share]:
    """An additive share for each party. Whoever lacks one of them learns nothing.

    All but the last are keys, so the secret's size travels only once. A `key` makes the shares
    repeatable, and must never be used for another secret.
    """
    keys = KeyStream(key or fresh_key()).draw((parties - 1, KEY_BYTES // 8))
    seeded = [Share(True, memoryview(seed.tobytes())) for seed in keys]
    rest = as_ring(secret)
    for share in seeded:
        rest -= share.expand(secret.shape)
    return [*seeded, Share.of(rest)]


def join(shares: Sequence[Share], shape: Shape) -> Ring:
    """The sum of additive shares. Raises `ValueError` if one does not have this shape."""
    total = shares[0].expand(shape)
    for share in shares[1:]:
        total += share.expand(shape)
    return total


@dataclass(frozen=True)
class Sharing:
    """A client's side of an engine. `join` raises ValueError on what is no share."""

    split: Callable[[Ring, int, bytes | None], list[Share]]
    join: Callable[[Sequence[Share], Shape], Ring]
    digests: Callable[[Share], bytes] | None = None
    """If parties may deviate: the part of a share that binds all shares. The client signs it."""


ADDITIVE = Sharing(split, join)


_DIGEST = 32


def split_replicated(secret: Ring, parties: int, key: bytes | None) -> list[Share]:
    """For each of three parties: the digests of all three addends, and then its two.

    The first two addends are keys. The third is salted, or its digest would let party 0, which has
    the others, test a guess at the secret. `key` is as for `split`.
    """
    seeds = KeyStream(key or fresh_key()).draw((3, KEY_BYTES // 8))
    first, second, salt = (seed.tobytes() for seed in seeds)
    rest = as_ring(secret)
    for seed in (first, second):
        rest -= KeyStream(seed).draw(secret.shape)
    parts = [first, second, salt + rest.astype("<i8", copy=False).tobytes()]
    head = b"".join(hashlib.sha256(part).digest() for part in parts)
    return [Share(False, memoryview(head + parts[at] + parts[(at + 1) % 3])) for at in range(3)]


def addend_digests(share: Share) -> bytes:
    """The part of a replicated share that every party must have been sent alike."""
    return bytes(share.data[: 3 * _DIGEST])


def read_replicated(share: Share, rank: int, shape: Shape) -> tuple[Ring, Ring]:
    """A party's two addends. Raises ValueError unless they have the digests that came with them."""
    head, rest, addends = addend_digests(share), share.data[3 * _DIGEST :], []
    for at in (rank, (rank + 1) % 3):
        size = KEY_BYTES + 8 * int(np.prod(shape)) * (at == 2)
        part, rest = rest[:size], rest[size:]
        if hashlib.sha256(part).digest() != head[_DIGEST * at : _DIGEST * (at + 1)]:
            raise ValueError("has other bytes than its digest and its shape allow")
        addends.append(Share(at < 2, part[KEY_BYTES * (at == 2) :]).expand(shape))
    return addends[0], addends[1]


def release_replicated(first: Ring, second: Ring) -> Share:
    """What a party sends a client: one addend, and the digest of the other."""
    own, vouched = (Share.of(addend).data for addend in (first, second))
    return Share(False, memoryview(hashlib.sha256(vouched).digest() + own))


def join_replicated(shares: Sequence[Share], shape: Shape) -> Ring:
    """The secret, from each party's `release_replicated`.

    Raises:
        Contradiction: an addend does not have the digest that its other holder gave.
        ValueError: an addend does not have this shape.
    """
    total = np.zeros(shape, np.int64)
    for rank, share in enumerate(shares):
        addend, voucher = share.data[_DIGEST:], (rank - 1) % 3
        if hashlib.sha256(addend).digest() != shares[voucher].data[:_DIGEST]:
            raise Contradiction((voucher, rank), "a value that they released")
        total += Share(False, addend).expand(shape)
    return total


REPLICATED = Sharing(split_replicated, join_replicated, addend_digests)
