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


class OutOfStep(Exception):
    """Two parties are about to compute different things. That shows no fault of either."""

    def __init__(self, *ranks: int) -> None:
        first, second = sorted(ranks)
        super().__init__(
            f"party {first + 1} and party {second + 1} are out of step. Either one has deviated, "
            "or the program gives them different shapes, steps or plain values. What differs by "
            "party must come in through crypten.cryptensor(value, src=rank)"
        )


class Peers(Protocol):
    """Private, authenticated links to the other parties, which are numbered from 0."""

    rank: int
    count: int

    def exchange(
        self, outgoing: Mapping[int, Ring], incoming: Mapping[int, int]
    ) -> dict[int, Ring]:
        """One round: send flat arrays by rank, and receive arrays of the stated lengths."""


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


class MeteredPeers:
    """A party's `Peers`. They charge a tally within `charging`, and stay shut after a failure."""

    def __init__(self, peers: Peers, tally: Tally) -> None:
        self.rank, self.count = peers.rank, peers.count
        self.failure: BaseException | None = None
        """Once set, it is raised in place of sending, since a user's code may have caught it."""
        self.spent = Tally()
        """All its exchanges, and the seconds that they took."""
        self._peers, self._tally, self._is_charging = peers, tally, False

    @contextmanager
    def charging(self) -> Iterator[None]:
        """Charge the block's time, and the rounds and bytes that it sends through this object."""
        started, self._is_charging = time.perf_counter(), True
        yield
        self._is_charging = False
        self._tally.seconds += time.perf_counter() - started

    def exchange(
        self, outgoing: Mapping[int, Ring], incoming: Mapping[int, int]
    ) -> dict[int, Ring]:
        if self.failure:
            raise self.failure
        sent, started = sum(words.nbytes for words in outgoing.values()), time.perf_counter()
        for tally in (self.spent, self._tally) if self._is_charging else (self.spent,):
            tally.rounds += 1
            tally.bytes += sent
        try:
            return self._peers.exchange(outgoing, incoming)
        except BaseException as error:
            self.failure = error
            raise
        finally:
            self.spent.seconds += time.perf_counter() - started
