"""Words of 64 bits: the two ways in which shares of them combine, and the one source of masks."""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

Ring = NDArray[np.int64]
"""Integers modulo 2^64, read as signed. numpy's arithmetic wraps, which is the ring's."""

Floats = NDArray[np.float64]

Shape = tuple[int, ...]

Product = Callable[[Ring, Ring], Ring]

Triple = tuple[Ring, Ring, Ring]
"""Shares of random a and b, and of their product."""


@dataclass(frozen=True)
class Group:
    """How addends combine into a secret: `SUM` for integers, and `XOR` for bits."""

    add: np.ufunc
    subtract: np.ufunc


SUM = Group(np.add, np.subtract)
XOR = Group(np.bitwise_xor, np.bitwise_xor)


def as_ring(secret: np.ndarray) -> Ring:
    """A copy as int64. Raises `TypeError` for fractions, as dropping them changes the secret."""
    if secret.dtype.kind not in "biu":
        raise TypeError(
            f"only integers can be shared, not {secret.dtype}: scale them by 2**k, and round them "
            "with numpy.rint(...).astype(int)"
        )
    return secret.astype(np.int64)


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` (and at least one) that cover `count` items."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


KEY_BYTES = 32
_ZEROS = memoryview(bytes(1 << 17))
_BLOCK_BYTES = 16


def fresh_key() -> bytes:
    """A key for a `KeyStream`, from the operating system's generator."""
    return secrets.token_bytes(KEY_BYTES)


class KeyStream:
    """Uniform ring elements, from AES-256 in counter mode.

    Two holders of a key stay in step by drawing the same amounts.
    """

    def __init__(self, key: bytes) -> None:
        # A key makes one stream and no other, so the counter may start at zero.
        self._cipher = Cipher(algorithms.AES256(key), modes.CTR(bytes(_BLOCK_BYTES))).encryptor()

    def draw(self, shape: Shape) -> Ring:
        """The next words of the stream, as an array of this shape."""
        words = math.prod(shape)
        buffer = np.empty(words + 2, "<i8")
        self.fill(buffer, words)
        return buffer[:words].reshape(shape)

    def fill(self, buffer: Ring, words: int) -> None:
        """Draw into the start of a flat buffer. update_into wants two spare words after it."""
        space = buffer.view(np.uint8).data
        for start in range(0, 8 * words, len(_ZEROS)):
            self._cipher.update_into(_ZEROS[: 8 * words - start], space[start:])
