"""The one source of masks: AES-256 in counter mode."""

import math
import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from mpc.ring import Ring, Shape

KEY_BYTES = 32
_ZEROS = memoryview(bytes(1 << 17))
_BLOCK_BYTES = 16


def fresh_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


class KeyStream:
    """Uniform ring elements. Two holders of a key stay in step by drawing the same amounts."""

    def __init__(self, key: bytes) -> None:
        # A key makes one stream and no other, so the counter may start at zero.
        self._cipher = Cipher(algorithms.AES256(key), modes.CTR(bytes(_BLOCK_BYTES))).encryptor()

    def draw(self, shape: Shape) -> Ring:
        words = math.prod(shape)
        buffer = np.empty(words + 2, "<i8")
        self.fill(buffer, words)
        return buffer[:words].reshape(shape)

    def fill(self, buffer: Ring, words: int) -> None:
        """Draw into the start of a flat buffer. update_into wants two spare words after it."""
        space = buffer.view(np.uint8).data
        for start in range(0, 8 * words, len(_ZEROS)):
            self._cipher.update_into(_ZEROS[: 8 * words - start], space[start:])
