"""Shares of what one party holds times what another holds, for all pairs at once.

Each call takes two rounds, and every party is both chooser and sender towards every other. The
sender corrects his second message so that the two differ by his factor. The chooser then holds
his first message, plus the factor if she chose 1; he keeps minus that first message.
"""

import hashlib
from collections.abc import Mapping

import numpy as np

from mpc.circuits.bitslice import LANES
from mpc.engines.transfers import base
from mpc.engines.transfers.extension import SECURITY, Chooser, Sender
from mpc.keystream import KeyStream, fresh_key
from mpc.peers import PartyFault, Peers
from mpc.ring import Ring

_LANE = np.arange(LANES)[:, None]


class Pairs:
    def __init__(self, peers: Peers) -> None:
        """Run the base transfers, with fresh secrets, in two rounds."""
        self._peers = peers
        self._others = [rank for rank in range(peers.count) if rank != peers.rank]
        offering = {rank: base.BaseSender() for rank in self._others}
        offers = self._swap_bytes({rank: one.offer for rank, one in offering.items()})
        self._senders: dict[int, Sender] = {}
        self._choosers: dict[int, Chooser] = {}
        try:
            replies = {}
            for rank, offer in offers.items():
                choices = KeyStream(fresh_key()).draw((SECURITY,)) & 1
                replies[rank], keys = base.choose(offer, choices.tolist())
                self._senders[rank] = Sender(choices, keys, _hash_key(offer))
            for rank, heard in self._swap_bytes(replies).items():
                ours = offering[rank]
                self._choosers[rank] = Chooser(ours.keys(heard), _hash_key(ours.offer))
        except base.MalformedPoint as error:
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
        asked = {rank: one.choose(choices, length) for rank, one in self._choosers.items()}
        heard = self._swap({rank: sent for rank, (sent, _) in asked.items()})
        offered = {rank: one.messages(heard[rank], length) for rank, one in self._senders.items()}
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
