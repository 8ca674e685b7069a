"""Samples that an experiment can repeat. The producer is trusted to locate them in its shuffle.

Only a rehearsal's producer answers these questions.
"""

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from mpc.ring import KeyStream, Ring
from protocol.errors import PeerFault
from protocol.messaging.messages import Chosen, Question, Rows
from protocol.messaging.wire import Packet
from protocol.policies.proceedings import (
    Lottery,
    Proceedings,
    Sampler,
    draw_sample,
    toss_lots,
    toss_sample,
)
from protocol.roles import PRODUCER

if TYPE_CHECKING:
    from protocol.clients.producer import Producer


class AskPositions(Question, frozen=True):
    """To the producer: from which position of your input is each row of the deposit?"""

    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        """A position for each row."""
        return Packet(Chosen(client.position.tolist()))


QUESTIONS = (AskPositions,)


def seeded_coin(seed: int) -> bytes:
    """What stands for the parties' coin in an experiment with this seed."""
    return hashlib.sha256(f"sample {seed}".encode()).digest()


def seeded_lots(seed: int, number: int, documents: int) -> Ring:
    """The lots of the draw with this number, by position in the producer's input."""
    coin = hashlib.sha256(f"lots {seed} {number}".encode()).digest()
    return KeyStream(coin).draw((documents,))


def rehearsed_lottery(seed: int | None) -> Lottery:
    """The lots that follow from this seed, or with none the parties' own coin."""

    def ask(matter: Proceedings, number: int) -> Ring:
        positions = _positions(matter)
        return seeded_lots(seed or 0, number, len(positions))[positions]

    return toss_lots if seed is None else ask


def drawn(coin: bytes, items: list[int], size: int) -> list[int]:
    """The sample of this size that a coin draws from the items."""
    return [items[at] for at in draw_sample(coin, len(items), size)]


def rehearsed_sampler(positions: list[int] | None) -> Sampler:
    """These positions, or else the coin's sample."""

    def ask(matter: Proceedings, rows: Rows, size: int) -> Rows:
        return list(np.flatnonzero(np.isin(_positions(matter), positions or [])).tolist())

    return toss_sample if positions is None else ask


def _positions(matter: Proceedings) -> list[int]:
    """For each row, its position in the producers' inputs, taken one after another."""
    positions = []
    for producer, owned in matter.deposits.owners.items():
        own = matter.trent.clients.ask(producer, AskPositions(), Chosen).message.rows
        if sorted(own) != list(range(owned.stop - owned.start)):
            raise PeerFault(producer, "did not name the position of each row")
        positions += [owned.start + position for position in own]
    return positions
