"""Oblivious transfer between every pair of parties, against passive ones. It has three layers.

1. `BaseSender` and `choose_base_keys` make 128 base transfers, with public-key operations.
2. `Sender` and `Chooser` extend those to any number, as Ishai, Kilian, Nissim and Petrank do.
   Transfers come 64 to a word of choice bits. Their messages have the shape (64, words, length),
   where [k, w] belongs to bit k of word w.
3. `Pairs` turns transfers into shares of what one party holds times what another holds.
"""

import hashlib
import secrets
from collections.abc import Mapping, Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from nacl import bindings as sodium

from mpc.circuits.compare import LANES, transpose
from mpc.peers import PartyFault, Peers
from mpc.ring import KeyStream, Ring, fresh_key, spans

_POINT_BYTES = 32


class MalformedPoint(ValueError):
    """Bytes that are no element of the prime-order group, or its identity."""


class BaseSender:
    """The sender's side of the random transfer of Chou and Orlandi (2015), on Ed25519.

    1. The sender shows its `offer`, A = aG.
    2. The receiver replies B = bG, or bG + A to choose the second key.
    3. The two keys are hashes of aB and a(B - A). The receiver knows the one that is bA.

    It is secure against passive parties in the random-oracle model, under the computational
    Diffie-Hellman assumption.
    """

    def __init__(self) -> None:
        self._secret = _scalar()
        self.offer: bytes = sodium.crypto_scalarmult_ed25519_base_noclamp(self._secret)

    def keys(self, replies: bytes) -> list[tuple[bytes, bytes]]:
        """Both keys of each transfer. Raises `MalformedPoint` on a bad reply."""
        pairs = []
        for index, start in enumerate(range(0, len(replies), _POINT_BYTES)):
            reply = _checked(replies[start : start + _POINT_BYTES])
            shifted = _checked(sodium.crypto_core_ed25519_sub(reply, self.offer))
            first, second = (
                _key(index, self.offer, reply, _times(self._secret, point))
                for point in (reply, shifted)
            )
            pairs.append((first, second))
        return pairs


def choose_base_keys(offer: bytes, choices: Sequence[int]) -> tuple[bytes, list[bytes]]:
    """The receiver's replies, and the chosen key of each transfer. May raise `MalformedPoint`."""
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
    if len(point) != _POINT_BYTES or not sodium.crypto_core_ed25519_is_valid_point(point):
        raise MalformedPoint("sent a malformed group element")
    return point


def _key(index: int, offer: bytes, reply: bytes, shared: bytes) -> bytes:
    return hashlib.sha256(b"base transfer" + index.to_bytes(4) + offer + reply + shared).digest()


SECURITY = 128
_CACHED_BLOCKS = 1 << 13


class _TweakedHash:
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
        self._hash = _TweakedHash(hash_key)
        self._tweaks_used = 0

    def _messages(self, length: int, *variants: Ring) -> list[Ring]:
        """The hashes of each variant of the same transfers, under tweaks never used before."""
        blocks, first = -(-length // 2), self._tweaks_used
        self._tweaks_used += blocks * (variants[0].size // 2)
        hashed = (self._hash(rows.reshape(-1, 2), first, blocks) for rows in variants)
        return [words.reshape(LANES, -1, 2 * blocks)[..., :length] for words in hashed]


class Chooser(_End):
    """The end of the extension that learns one message of each transfer, and hides which."""

    def __init__(self, base_keys: Sequence[tuple[bytes, bytes]], hash_key: bytes) -> None:
        super().__init__(hash_key)
        self._streams = [[KeyStream(pair[side]) for pair in base_keys] for side in (0, 1)]

    def choose(self, choices: Ring, length: int) -> tuple[Ring, Ring]:
        """What to send to the sender, and the chosen messages, each of `length` words."""
        mine, other = (_columns(streams, len(choices)) for streams in self._streams)
        other ^= mine
        other ^= choices
        return other.reshape(-1), self._messages(length, _rows(mine))[0]


class Sender(_End):
    """The end of the extension that learns both messages of each transfer."""

    def __init__(self, base_choices: Ring, base_keys: Sequence[bytes], hash_key: bytes) -> None:
        super().__init__(hash_key)
        self._streams = [KeyStream(key) for key in base_keys]
        self._masks = -base_choices[:, None]
        self._offset = np.packbits(base_choices, bitorder="little").view("<i8")

    def messages(self, heard: Ring, length: int) -> tuple[Ring, Ring]:
        """Both messages of each transfer, from what `Chooser.choose` sent."""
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


_LANE = np.arange(LANES)[:, None]


class Pairs:
    """Shares of one party's choice bits times another's factors, for all pairs at once.

    Every party is both chooser and sender towards every other, and a call takes two rounds.

    1. The chooser gets one of two random messages, by its bit. The sender gets both.
    2. The sender sends a correction, after which the two differ by its factor.
    3. The chooser's share is the first message, plus the factor if the bit is 1. The sender's share
       is minus the first message.
    """

    def __init__(self, peers: Peers) -> None:
        """Run the base transfers, in two rounds. Raises `PartyFault` on a malformed point."""
        self._peers = peers
        self._others = [rank for rank in range(peers.count) if rank != peers.rank]
        offering = {rank: BaseSender() for rank in self._others}
        offers = self._swap_bytes({rank: sender.offer for rank, sender in offering.items()})
        self._senders: dict[int, Sender] = {}
        self._choosers: dict[int, Chooser] = {}
        try:
            replies = {}
            for rank, offer in offers.items():
                choices = KeyStream(fresh_key()).draw((SECURITY,)) & 1
                replies[rank], keys = choose_base_keys(offer, choices.tolist())
                self._senders[rank] = Sender(choices, keys, _hash_key(offer))
            for rank, heard in self._swap_bytes(replies).items():
                ours = offering[rank]
                self._choosers[rank] = Chooser(ours.keys(heard), _hash_key(ours.offer))
        except MalformedPoint as error:
            raise PartyFault(rank, str(error)) from None

    def conjunctions(self, choices: Ring, factors: Ring) -> Ring:
        """An XOR share of choices_i & factors_j over all i ≠ j. `factors` has up to 64 rows."""

        def planes(messages: Ring) -> Ring:
            low = messages[..., 0]
            rows = (((low >> bit) & 1) << _LANE for bit in range(len(factors)))
            return np.array([np.bitwise_or.reduce(row) for row in rows])

        chosen, offered = self._transfers(choices, 1)
        firsts = {rank: planes(first) for rank, (first, _) in offered.items()}
        corrections = self._swap(
            {rank: firsts[rank] ^ planes(second) ^ factors for rank, (_, second) in offered.items()}
        )
        parts = [
            firsts[rank] ^ planes(chosen[rank]) ^ (choices & corrections[rank]) for rank in chosen
        ]
        return np.asarray(np.bitwise_xor.reduce(parts))

    def selections(self, choices: Ring, factors: Ring) -> Ring:
        """A share of bit k of choices_i[w] times factors_j[k, w], summed over all i ≠ j."""
        chosen, offered = self._transfers(choices, factors.shape[-1])
        corrections = self._swap(
            {rank: first + factors - second for rank, (first, second) in offered.items()}
        )
        bits = ((choices >> _LANE) & 1)[..., None]
        return np.sum([chosen[at] + bits * corrections[at] - offered[at][0] for at in chosen], 0)

    def _transfers(
        self, choices: Ring, length: int
    ) -> tuple[dict[int, Ring], dict[int, tuple[Ring, Ring]]]:
        asked = {rank: end.choose(choices, length) for rank, end in self._choosers.items()}
        heard = self._swap({rank: sent for rank, (sent, _) in asked.items()})
        offered = {rank: end.messages(heard[rank], length) for rank, end in self._senders.items()}
        return {rank: chosen for rank, (_, chosen) in asked.items()}, offered

    def _swap(self, outgoing: Mapping[int, Ring]) -> dict[int, Ring]:
        flat = {rank: words.reshape(-1) for rank, words in outgoing.items()}
        heard = self._peers.exchange(flat, {rank: len(words) for rank, words in flat.items()})
        return {rank: heard[rank].reshape(words.shape) for rank, words in outgoing.items()}

    def _swap_bytes(self, outgoing: Mapping[int, bytes]) -> dict[int, bytes]:
        heard = self._swap({rank: np.frombuffer(data, np.int64) for rank, data in outgoing.items()})
        return {rank: words.tobytes() for rank, words in heard.items()}


def _hash_key(offer: bytes) -> bytes:
    """Public, and new for each pair and direction, so that no two share a permutation."""
    return hashlib.sha256(b"extension hash" + offer).digest()[:16]
