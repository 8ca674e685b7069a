"""Many random transfers from 128 base ones: the extension of Ishai, Kilian, Nissim and Petrank.

Transfers come 64 to a word of choice bits. Their messages have the shape (64, words, length),
where [k, w] belongs to bit k of word w.
"""

from collections.abc import Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from mpc.circuits.bitslice import LANES, transpose
from mpc.keystream import KeyStream
from mpc.ring import Ring, spans

SECURITY = 128
_CACHED_BLOCKS = 1 << 13


class TweakedHash:
    """H(x, i) = π(π(x) ⊕ i) ⊕ π(x) for AES as π, from Guo, Katz, Wang and Yu (2020).

    It is tweakable and correlation robust. Each block of output has its own tweak.
    """

    def __init__(self, key: bytes) -> None:
        self._cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()

    def __call__(self, rows: Ring, first_tweak: int, blocks: int) -> Ring:
        """From rows of two words, to rows of 2·blocks words."""
        output = np.empty((len(rows), blocks, 2), np.int64)
        for at in spans(len(rows), _CACHED_BLOCKS // blocks):
            inner = self._permute(rows[at])[:, None]
            tweaked = np.repeat(inner, blocks, 1)
            tweak = first_tweak + at.start * blocks
            tweaked.reshape(-1)[::2] ^= np.arange(tweak, tweak + len(inner) * blocks)
            np.bitwise_xor(self._permute(tweaked), inner, out=output[at])
        return output.reshape(len(rows), -1)

    def _permute(self, blocks: Ring) -> Ring:
        output = np.empty(blocks.size + 2, np.int64)  # update_into wants a spare block
        self._cipher.update_into(blocks.reshape(-1).view(np.uint8).data, output.view(np.uint8).data)
        return output[:-2].reshape(blocks.shape)


class _End:
    def __init__(self, hash_key: bytes) -> None:
        self._hash = TweakedHash(hash_key)
        self._tweaks_used = 0

    def _messages(self, length: int, *variants: Ring) -> list[Ring]:
        """The hashes of each variant of the same transfers, under tweaks never used before."""
        blocks, first = -(-length // 2), self._tweaks_used
        self._tweaks_used += blocks * (variants[0].size // 2)
        hashed = (self._hash(rows.reshape(-1, 2), first, blocks) for rows in variants)
        return [words.reshape(LANES, -1, 2 * blocks)[..., :length] for words in hashed]


class Chooser(_End):
    def __init__(self, base_keys: Sequence[tuple[bytes, bytes]], hash_key: bytes) -> None:
        super().__init__(hash_key)
        self._streams = [[KeyStream(pair[side]) for pair in base_keys] for side in (0, 1)]

    def choose(self, choices: Ring, length: int) -> tuple[Ring, Ring]:
        """What to send to the sender, and the chosen messages."""
        mine, other = (_columns(streams, len(choices)) for streams in self._streams)
        other ^= mine
        other ^= choices
        return other.reshape(-1), self._messages(length, _rows(mine))[0]


class Sender(_End):
    def __init__(self, base_choices: Ring, base_keys: Sequence[bytes], hash_key: bytes) -> None:
        super().__init__(hash_key)
        self._streams = [KeyStream(key) for key in base_keys]
        self._masks = -base_choices[:, None]
        self._offset = np.packbits(base_choices, bitorder="little").view("<i8")

    def messages(self, heard: Ring, length: int) -> tuple[Ring, Ring]:
        """Both messages of each transfer."""
        columns = heard.reshape(SECURITY, -1) & self._masks
        columns ^= _columns(self._streams, columns.shape[1])
        rows = _rows(columns)
        shifted = rows.reshape(LANES, -1) ^ np.tile(self._offset, rows.shape[1])
        first, second = self._messages(length, rows, shifted)
        return first, second


def _columns(streams: Sequence[KeyStream], words: int) -> Ring:
    matrix = np.empty((SECURITY, words + 2), np.int64)
    for stream, line in zip(streams, matrix, strict=True):
        stream.fill(line, words)
    return matrix[:, :words]


def _rows(columns: Ring) -> Ring:
    return np.stack([transpose(columns[:LANES]), transpose(columns[LANES:])], axis=-1)
