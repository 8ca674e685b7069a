"""Base transfers: the random OT of Chou and Orlandi (2015), on libsodium's Ed25519 group.

The sender shows A = aG. The receiver shows B = bG, or bG + A to choose the second key. The keys
are hashes of aB and a(B - A), and the receiver knows the one that is bA. It is secure against
passive parties in the random-oracle model, under the computational Diffie-Hellman assumption.
"""

import hashlib
import secrets
from collections.abc import Sequence

from nacl import bindings as sodium

POINT_BYTES = 32


class MalformedPoint(ValueError):
    """Bytes that are no element of the prime-order group, or its identity."""


class BaseSender:
    def __init__(self) -> None:
        self._secret = _scalar()
        self.offer: bytes = sodium.crypto_scalarmult_ed25519_base_noclamp(self._secret)

    def keys(self, replies: bytes) -> list[tuple[bytes, bytes]]:
        """Both keys of each transfer."""
        pairs = []
        for index, start in enumerate(range(0, len(replies), POINT_BYTES)):
            reply = _checked(replies[start : start + POINT_BYTES])
            shifted = _checked(sodium.crypto_core_ed25519_sub(reply, self.offer))
            first, second = (
                _key(index, self.offer, reply, _times(self._secret, point))
                for point in (reply, shifted)
            )
            pairs.append((first, second))
        return pairs


def choose(offer: bytes, choices: Sequence[int]) -> tuple[bytes, list[bytes]]:
    """The receiver's replies, and the chosen key of each transfer."""
    _checked(offer)
    replies, keys = [], []
    for index, choice in enumerate(choices):
        secret = _scalar()
        point = sodium.crypto_scalarmult_ed25519_base_noclamp(secret)
        reply = (point, sodium.crypto_core_ed25519_add(point, offer))[choice]
        replies.append(reply)
        keys.append(_key(index, offer, reply, _times(secret, offer)))
    return b"".join(replies), keys


def _scalar() -> bytes:
    return sodium.crypto_core_ed25519_scalar_reduce(secrets.token_bytes(64))


def _times(scalar: bytes, point: bytes) -> bytes:
    return sodium.crypto_scalarmult_ed25519_noclamp(scalar, point)


def _checked(point: bytes) -> bytes:
    if len(point) != POINT_BYTES or not sodium.crypto_core_ed25519_is_valid_point(point):
        raise MalformedPoint("sent a malformed group element")
    return point


def _key(index: int, offer: bytes, reply: bytes, shared: bytes) -> bytes:
    return hashlib.sha256(b"base transfer" + index.to_bytes(4) + offer + reply + shared).digest()
