"""What fixes a direct matter's collection and its draws: a Merkle tree, and two coins."""

import hashlib
from collections.abc import Iterable

import numpy as np

from protocol.sealing import DIGEST_BYTES, Document, encoded

_LEAF, _NODE, _COIN, _LOTS = (
    b"minimal-disclosure %b 1\0" % name for name in (b"leaf", b"node", b"coin", b"lots")
)


def leaf_of(document: Document, salt: bytes) -> bytes:
    """The hash of a document and all that is sealed with it. The salt hides a guessable one."""
    return leaf_hash(encoded(document), salt)


def leaf_hash(document: bytes, salt: bytes) -> bytes:
    """`leaf_of`, for a document that is encoded already."""
    return hashlib.sha256(_LEAF + salt + document).digest()


class Tree:
    """A Merkle tree. A level with an odd number of nodes gets one more, of zeros."""

    def __init__(self, leaves: Iterable[bytes]) -> None:
        self._levels = [level := b"".join(leaves)]
        while len(level) > DIGEST_BYTES:
            self._levels[-1] = level = level + bytes(len(level) % (2 * DIGEST_BYTES))
            pairs = range(0, len(level), 2 * DIGEST_BYTES)
            level = b"".join(_node(level[at : at + 2 * DIGEST_BYTES]) for at in pairs)
            self._levels.append(level)

    @property
    def root(self) -> bytes:
        """It fixes every leaf."""
        return self._levels[-1]

    def leaf(self, row: int) -> bytes:
        """The hash in that row."""
        return self._at(0, row)

    def path(self, row: int) -> bytes:
        """The sibling at each level, from the leaf upwards."""
        levels = range(len(self._levels) - 1)
        return b"".join(self._at(level, (row >> level) ^ 1) for level in levels)

    def _at(self, level: int, place: int) -> bytes:
        return self._levels[level][place * DIGEST_BYTES : (place + 1) * DIGEST_BYTES]


def is_in_tree(root: bytes, documents: int, row: int, leaf: bytes, path: bytes) -> bool:
    """Whether the path leads from that row's leaf to the root of so many documents."""
    height = (documents - 1).bit_length()
    if not (0 <= row < documents and len(path) == height * DIGEST_BYTES):
        return False
    for level in range(height):
        sibling = path[level * DIGEST_BYTES : (level + 1) * DIGEST_BYTES]
        leaf = _node(sibling + leaf if row >> level & 1 else leaf + sibling)
    return leaf == root


def pledge_of(coin: bytes) -> bytes:
    """What the producer publishes of a coin before the requester tosses one."""
    return hashlib.sha256(_COIN + coin).digest()


def draw(key: bytes, documents: int, examined: Iterable[int], size: int) -> list[int]:
    """A uniform sample of the other rows, in the order of its drawing: those of the lowest lots."""
    lots = np.frombuffer(hashlib.shake_256(_LOTS + key).digest(8 * documents), ">u8")
    rest = np.delete(np.arange(documents), list(examined))
    return list(rest[np.argsort(lots[rest], kind="stable")[:size]].tolist())


def _node(children: bytes) -> bytes:
    return hashlib.sha256(_NODE + children).digest()
