"""What a party needs from the network, and counting what it sends there."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from mpc.ring import Ring

MAX_PARTIES = 5
"""The most for which truncation with oblivious transfer is right."""


class PartyFault(Exception):
    """Another party sent what no party that follows the protocol would."""

    def __init__(self, rank: int, reason: str) -> None:
        super().__init__(reason)
        self.rank = rank


class Contradiction(Exception):
    """One of these parties has deviated. Where there are two, nothing shows which."""

    def __init__(self, ranks: Iterable[int], about: str) -> None:
        super().__init__(about)
        self.ranks, self.about = sorted(ranks), about


class Peers(Protocol):
    """Private, authenticated links to the other parties, which are numbered from 0."""

    rank: int
    count: int

    def exchange(
        self, outgoing: Mapping[int, Ring], incoming: Mapping[int, int]
    ) -> dict[int, Ring]:
        """One round: send flat arrays by rank, and receive arrays of the stated lengths."""
        ...


def broadcast(peers: Peers, words: Ring) -> list[Ring]:
    """Send a flat array to every other party, and return theirs in order of rank. One round."""
    others = [rank for rank in range(peers.count) if rank != peers.rank]
    heard = peers.exchange(dict.fromkeys(others, words), dict.fromkeys(others, len(words)))
    return [heard[rank] for rank in others]


@dataclass
class Tally:
    """What some part of a computation has cost one party."""

    seconds: float = 0
    rounds: int = 0
    bytes: int = 0
    """The payload that this party sent."""

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Add the time that the block takes."""
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started


class MeteredPeers:
    """`Peers` that charge their rounds and bytes to a tally: `always`, or only while `counting`."""

    def __init__(self, peers: Peers, tally: Tally, always: bool = True) -> None:
        self.rank, self.count = peers.rank, peers.count
        self._peers, self._tally, self._counts = peers, tally, always

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Charge the rounds within the block."""
        before, self._counts = self._counts, True
        yield
        self._counts = before

    def exchange(
        self, outgoing: Mapping[int, Ring], incoming: Mapping[int, int]
    ) -> dict[int, Ring]:
        if self._counts:
            self._tally.rounds += 1
            self._tally.bytes += sum(words.nbytes for words in outgoing.values())
        return self._peers.exchange(outgoing, incoming)
