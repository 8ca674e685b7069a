"""A pooling as a flow of the runner, the same in a rehearsal and in a study.

A restart plays it again. Each owner repeats its saved answers, and the parties add the same noise,
so nobody gets a second look at the data. Any backup that holds a role's seed does the same.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from launch.engine import Engine, Parties, committee_of
from launch.rados.draws import Draws
from launch.session.flow import Flow, Output, Responder, Sitting
from launch.session.seat import Seat
from mpc.engines.clear import ACTIVE_NOISE, ClearParty
from mpc.ring import Ring, Shape
from protocol.errors import BadInput
from protocol.messaging.memory import Memory, decode, derived_key, encode
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.rados.clients import Owner, RadoHolder
from protocol.rados.pooling import Curator, pooled, result_shape
from protocol.rados.terms import AskMoments, AskRados, AskStep, Pooling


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
    stands_for: tuple[int, int] = ACTIVE_NOISE
    """For the plaintext engine alone. See `addends_of`."""

    questions = AskRados | AskMoments | AskStep

    @property
    def owners(self) -> Sequence[str]:
        """Those of the terms."""
        return self.terms.owners

    def compute(self, sitting: Sitting) -> Output:
        """Add up what the owners send, add any noise, and perhaps boost."""
        kind: type[Curator] = Curator
        if isinstance(sitting.party, ClearParty):
            from protocol.rados.trusted import TrustedCurator as kind  # it loads the reference

            sitting.party.stands_for = self.stands_for
        seat = sitting.seat
        curator = kind(sitting.party, sitting.clients, _Seeded(seat.memory))
        return Output(*pooled(curator, self.terms, self.draws(seat).addend, seat.progress))

    def draws(self, seat: Seat) -> Draws:
        """Where this role gets its noise and its masks."""
        return Draws(seat.memory)

    def expects(self, shape: Shape) -> bool:
        """The terms fix the result's shape."""
        return shape == result_shape(self.terms)

    def responder(self, seat: Seat, private: OwnersExamples | Ring) -> Responder:
        """Each answer is the first that the owner ever gave to that question."""
        if not isinstance(private, OwnersExamples):
            return RadoHolder(private).handle
        owner, numbers = self.owner(private, self.draws(seat), seat.progress), count(1)

        def respond(received: Received) -> Packet:
            fresh = owner.handle(received)
            first = seat.memory.keep(f"answer {next(numbers)}", encode(fresh.secrets))
            return Packet(fresh.message, decode(first, dict[str, np.ndarray]))

        # A rehearsal is never played again, and may make millions of candidates.
        return owner.handle if seat.store is None else respond

    def owner(self, examples: OwnersExamples, draws: Draws, progress: Progress) -> Owner:
        """The owner of these examples. It draws any noise at once."""

        def mask_key() -> bytes:
            seed = examples.seed
            return hashlib.sha256(seed.encode()).digest() if seed else draws.mask_key()

        noise = draws.owners_noise
        return Owner(examples.edges, self.terms, noise, progress, mask_key, examples.masks)


def noisy_committee(engine: Engine, stands_for: Parties | None, is_noisy: bool) -> Parties:
    """The committee whose noise is added: the engine, or else the one that it stands for.

    Raises BadInput if `stands_for` is given where it would have no effect.
    """
    committee = committee_of(engine)
    if stands_for is None:
        return committee or Parties()
    if not isinstance(stands_for, Parties):
        raise BadInput(f"stands_for is a committee, such as Parties(2), not {stands_for!r}")
    if committee:
        raise BadInput("a committee adds its own noise, so stands_for needs engine='plaintext'")
    if stands_for.deviate or stands_for.distance:
        raise BadInput("--deviate and a distance are for --engine mpc: in the clear nobody sends")
    if not is_noisy:
        raise BadInput(
            "in the clear, --parties, --preprocessing and --security (stands_for) say only whose "
            "noise to add, and there is none here; otherwise they are for --engine mpc"
        )
    return stands_for


def addends_of(committee: Parties) -> tuple[int, int]:
    """How many addends its noise has, and how many of them its colluders know."""
    return (
        ACTIVE_NOISE if committee.security == "active" else (committee.count, committee.colluders)
    )


class _Seeded:
    """A party's memory, in which its keys for noise follow from its seed."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self.get = memory, memory.get

    def keep(self, name: str, value: bytes) -> bytes:
        is_key = name.startswith(("key of draw ", "coin of draw "))
        return self._memory.keep(name, derived_key(self._memory, name) if is_key else value)
