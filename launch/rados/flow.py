"""A pooling as a flow of the runner, the same in a rehearsal and in a study.

A restart plays it again. Each owner repeats its saved answers, and the parties add the same noise,
so nobody gets a second look at the data. Any backup that holds a role's seed does the same.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from launch.session.flow import Flow, Output, Responder, Sitting
from launch.session.seat import Seat
from mpc.engines.active import noise as seeded
from mpc.ring import Ring, Shape, fresh_key
from protocol.bounds.privacy import discrete_gaussian
from protocol.messaging.memory import Memory, decode, derived_key, encode
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.rados.clients import Owner, RadoHolder
from protocol.rados.pooling import Curator, pooled, result_shape
from protocol.rados.terms import AskMoments, AskRados, AskStep, Pooling

_NOISE = "noise"


@dataclass(frozen=True)
class OwnersExamples:
    """An owner's private input: its scaled examples, each multiplied by its label."""

    edges: Ring
    masks: np.ndarray | None = None
    """In a rehearsal: a row for each rado, true for each example in it."""
    seed: str | None = None
    """In a rehearsal: it fixes the masks."""


@dataclass(frozen=True)
class PoolingFlow(Flow):
    """Its private inputs are `OwnersExamples`, or an array of rados that are made already."""

    terms: Pooling

    questions = AskRados | AskMoments | AskStep

    @property
    def owners(self) -> Sequence[str]:
        """Those of the terms."""
        return self.terms.owners

    def compute(self, sitting: Sitting) -> Output:
        """Add up what the owners send, add any noise, and perhaps boost."""
        kind: type[Curator] = Curator
        if sitting.party.count == 1:
            from protocol.rados.trusted import TrustedCurator as kind  # it loads the reference
        memory = _Seeded(sitting.seat.memory)
        curator = kind(sitting.party, sitting.clients, memory)
        return Output(*pooled(curator, self.terms, memory.draw, sitting.seat.progress))

    def expects(self, shape: Shape) -> bool:
        """The terms fix the result's shape."""
        return shape == result_shape(self.terms)

    def responder(self, seat: Seat, private: OwnersExamples | Ring) -> Responder:
        """Each answer is the first that the owner ever gave to that question."""
        if not isinstance(private, OwnersExamples):
            return RadoHolder(private).handle
        owner, numbers = self.owner(private, seat.memory, seat.progress), count(1)

        def respond(received: Received) -> Packet:
            fresh = owner.handle(received)
            first = seat.memory.keep(f"answer {next(numbers)}", encode(fresh.secrets))
            return Packet(fresh.message, decode(first, dict[str, np.ndarray]))

        # A rehearsal is never played again, and may make millions of candidates.
        return owner.handle if seat.store is None else respond

    def owner(self, examples: OwnersExamples, memory: Memory, progress: Progress) -> Owner:
        """The owner of these examples. Any noise that it adds is saved in `memory` at once."""

        def noise(scale: float, shape: Shape) -> Ring:
            drawn = memory.get(_NOISE) or encode(discrete_gaussian(scale, shape))
            return decode(memory.keep(_NOISE, drawn), np.ndarray)

        def mask_key() -> bytes:
            if examples.seed:
                return hashlib.sha256(examples.seed.encode()).digest()
            # Only a window asks more than once, and no study has one.
            return fresh_key() if self.terms.window else derived_key(memory, "masks")

        return Owner(examples.edges, self.terms, noise, progress, mask_key, examples.masks)


class _Seeded:
    """A party's memory and noise, where each draw follows from its seed."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._draws, self.get = memory, count(1), memory.get

    def keep(self, name: str, value: bytes) -> bytes:
        is_key = name.startswith(("key of draw ", "coin of draw "))
        return self._memory.keep(name, derived_key(self._memory, name) if is_key else value)

    def draw(self, scale: float, shape: Shape) -> Ring:
        key = derived_key(self._memory, f"noise {next(self._draws)}")
        return seeded.discrete_gaussian(key, scale, shape)
