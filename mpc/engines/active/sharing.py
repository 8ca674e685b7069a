"""How a client shares a secret so that no party can alter it, and reads what they release."""

import hashlib
from collections.abc import Sequence

import numpy as np

from mpc.keystream import KEY_BYTES, KeyStream, fresh_key
from mpc.peers import Contradiction
from mpc.ring import Ring, Shape, as_ring
from mpc.sharing import Share, Sharing

_DIGEST = 32


def split(secret: Ring, parties: int, key: bytes | None) -> list[Share]:
    """For each party: the digests of all three addends, and then its two.

    The first two addends are keys. The third is salted, or its digest would let party 0, who has
    the others, test a guess at the secret.
    """
    seeds = KeyStream(key or fresh_key()).draw((3, KEY_BYTES // 8))
    first, second, salt = (seed.tobytes() for seed in seeds)
    rest = as_ring(secret)
    for seed in (first, second):
        rest -= KeyStream(seed).draw(secret.shape)
    parts = [first, second, salt + rest.astype("<i8", copy=False).tobytes()]
    head = b"".join(hashlib.sha256(part).digest() for part in parts)
    return [Share(False, memoryview(head + parts[at] + parts[(at + 1) % 3])) for at in range(3)]


def digests(share: Share) -> bytes:
    """What every party must have been sent alike."""
    return bytes(share.data[: 3 * _DIGEST])


def read(share: Share, rank: int, shape: Shape) -> tuple[Ring, Ring]:
    """A party's two addends. Raises ValueError unless they have the digests that came with them."""
    head, rest, addends = digests(share), share.data[3 * _DIGEST :], []
    for at in (rank, (rank + 1) % 3):
        size = KEY_BYTES + 8 * int(np.prod(shape)) * (at == 2)
        part, rest = rest[:size], rest[size:]
        if hashlib.sha256(part).digest() != head[_DIGEST * at : _DIGEST * (at + 1)]:
            raise ValueError("has other bytes than its digest and its shape allow")
        addends.append(Share(at < 2, part[KEY_BYTES * (at == 2) :]).expand(shape))
    return addends[0], addends[1]


def released(first: Ring, second: Ring) -> Share:
    """What a party sends a client: one addend, and the digest of the other."""
    own, vouched = (Share.of(addend).data for addend in (first, second))
    return Share(False, memoryview(hashlib.sha256(vouched).digest() + own))


def join(shares: Sequence[Share], shape: Shape) -> Ring:
    total = np.zeros(shape, np.int64)
    for rank, share in enumerate(shares):
        addend, voucher = share.data[_DIGEST:], (rank - 1) % 3
        if hashlib.sha256(addend).digest() != shares[voucher].data[:_DIGEST]:
            raise Contradiction((voucher, rank), "a value that they released")
        total += Share(False, addend).expand(shape)
    return total


REPLICATED = Sharing(split, join, digests)
