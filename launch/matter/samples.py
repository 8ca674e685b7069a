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


class AskRows(Question, frozen=True):
    """To the producer: in which rows of the deposit are these positions of your input?"""

    positions: Rows

    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        """The rows, ascending."""
        return Packet(Chosen(np.flatnonzero(np.isin(client.position, self.positions)).tolist()))


class AskPositions(Question, frozen=True):
    """To the producer: from which position of your input is each row of the deposit?"""

    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        """A position for each row."""
        return Packet(Chosen(client.position.tolist()))


QUESTIONS = AskRows, AskPositions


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
        positions = matter.trent.clients.ask(PRODUCER, AskPositions(), Chosen).message.rows
        if sorted(positions) != list(range(matter.offer.documents)):
            raise PeerFault(PRODUCER, "did not name the position of each row")
        return seeded_lots(seed or 0, number, len(positions))[positions]

    return toss_lots if seed is None else ask


def drawn(coin: bytes, items: list[int], size: int) -> list[int]:
    """The sample of this size that a coin draws from the items."""
    return [items[at] for at in draw_sample(coin, len(items), size)]


def rehearsed_sampler(positions: list[int] | None) -> Sampler:
    """These positions, or else the coin's sample."""

    def ask(matter: Proceedings, rows: Rows, size: int) -> Rows:
        question = AskRows(positions or [])
        sample = sorted(set(matter.trent.clients.ask(PRODUCER, question, Chosen).message.rows))
        if len(sample) != size or any(row >= matter.offer.documents for row in sample):
            raise PeerFault(PRODUCER, "did not name the rows of the sample")
        return sample

    return toss_sample if positions is None else ask
