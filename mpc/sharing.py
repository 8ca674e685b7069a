"""How a client splits a secret among the parties, and joins what they send back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mpc.keystream import KEY_BYTES, KeyStream, fresh_key
from mpc.ring import Ring, Shape, as_ring


@dataclass(frozen=True)
class Share:
    """One party's share in transit: its words, or the key whose stream they are."""

    seeded: bool
    data: memoryview

    @classmethod
    def of(cls, words: Ring) -> "Share":
        return cls(False, np.ascontiguousarray(words, "<i8").reshape(-1).view(np.uint8).data)

    def expand(self, shape: Shape) -> Ring:
        """The receiver states the shape, so a sender cannot make it allocate more."""
        expected = KEY_BYTES if self.seeded else 8 * math.prod(shape)
        if len(self.data) != expected:
            raise ValueError(f"has {len(self.data)} bytes where {expected} are due")
        if self.seeded:
            return KeyStream(bytes(self.data)).draw(shape)
        return np.frombuffer(self.data, "<i8").reshape(shape).copy()


def split(secret: Ring, parties: int, key: bytes | None = None) -> list[Share]:
    """Additive shares. All but the last are keys, so the secret's size travels only once.

    A `key` makes the shares repeatable. It must never be used for another secret.
    """
    keys = KeyStream(key or fresh_key()).draw((parties - 1, KEY_BYTES // 8))
    seeded = [Share(True, memoryview(one.tobytes())) for one in keys]
    rest = as_ring(secret)
    for share in seeded:
        rest -= share.expand(secret.shape)
    return [*seeded, Share.of(rest)]


def join(shares: Sequence[Share], shape: Shape) -> Ring:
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
