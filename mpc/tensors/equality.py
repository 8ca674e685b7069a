"""A private test of whether the parties hold the same bytes, which may be easy to guess.

It is a key exchange with the bytes for a password, as in CPace. Each pair of parties learns whether
it agrees. A party that deviates can test one guess against each other party, and a wrong guess
shows as a difference.
"""

import hashlib
import hmac

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from mpc.party import Party
from mpc.ring import fresh_key

_TAG_BYTES = 16


def differing(party: Party, held: bytes) -> list[int]:
    """The ranks of those who do not hold these bytes. Two rounds, of sizes that never vary.

    1. Hash the bytes to a point of Curve25519, and send a fresh random multiple of it. That is
       uniform, whatever the bytes.
    2. Take the same multiple of each point that was heard. Two parties get the same key if their
       bytes are the same, and otherwise neither can work out the other's.
    3. Prove each key to its party by a tag.
    """
    point = sodium.crypto_core_ed25519_from_uniform(hashlib.sha256(held).digest())
    rank, scalar = party.rank, fresh_key()
    own = sodium.crypto_scalarmult(scalar, sodium.crypto_sign_ed25519_pk_to_curve25519(point))
    points = party.announce(own)
    keys = {other: _key(scalar, theirs) for other, theirs in enumerate(points) if other != rank}

    def tag(sender: int, receiver: int) -> bytes:
        """It has a direction, so that a party cannot send back what it got."""
        said = bytes([sender, receiver]) + points[sender] + points[receiver]
        return _hashed(said, keys[receiver if sender == rank else sender])

    def is_proved(sender: int, said: bytes) -> bool:
        at = (rank - (rank > sender)) * _TAG_BYTES
        is_whole = said == _sealed(said[:-_TAG_BYTES])
        return is_whole and hmac.compare_digest(said[at : at + _TAG_BYTES], tag(sender, rank))

    heard = party.announce(_sealed(b"".join(tag(rank, other) for other in keys)))
    return [other for other in keys if not is_proved(other, heard[other])]


def _key(scalar: bytes, point: bytes) -> bytes:
    try:
        return sodium.crypto_scalarmult(scalar, point)
    except CryptoError:  # a point of small order, which would give a key that anybody knows
        return fresh_key()


def _sealed(tags: bytes) -> bytes:
    """With a checksum, so that damage to the tag for another party is noticed too."""
    return tags + _hashed(tags)


def _hashed(data: bytes, key: bytes = b"") -> bytes:
    return hashlib.blake2b(data, digest_size=_TAG_BYTES, key=key).digest()
