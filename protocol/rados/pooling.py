"""The flow of a pooling, as the curator takes it in any engine."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from mpc.circuits.compare import less_than_zero
from mpc.circuits.verifier import Bound, CheckFailed, Verifier
from mpc.party import NoiseSource, Party
from mpc.radoboost import radoboost, tempered
from mpc.ring import Shape
from mpc.shared import Shared
from protocol.errors import PeerFault
from protocol.messaging.conversation import Clients
from protocol.messaging.memory import Memory
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, tracked
from protocol.rados import terms as m
from protocol.rados.terms import GRID, Pooling, Window

MAX_RADO = 1 << 51
"""Bounds the sum over all owners, which leaves as much again for noise."""

MAX_CANDIDATES = 2_000_000
"""The most rados that the feature-wise window is offered."""


@dataclass(frozen=True)
class Curator:
    """One party of the committee that adds up what the owners send."""

    party: Party
    clients: Clients
    memory: Memory
    """With the same memory, it adds the same noise."""

    def require_within(self, values: Shared, limit: int, owner: str) -> None:
        """Raises PeerFault, naming the owner, unless all are within ±limit. Opens the verdict."""
        verifier = Verifier(self.party)
        verifier.require(Bound(values, -limit, limit, "a sum is out of range"))
        try:
            verifier.conclude()
        except CheckFailed as failure:
            raise PeerFault(owner, str(failure)) from None

    def boost(self, rados: Shared, rounds: Iterable[object], doubt: float = 0) -> Shared:
        """θ, as a row of digits and a row of binary exponents. Opens nothing."""
        return radoboost(self.party, rados, rounds, doubt)


def result_shape(terms: Pooling) -> Shape:
    """The shape of what the receiver gets: moments, rados, or the two rows of θ."""
    width = terms.dimensions
    moments = width + width * (width + 1) // 2
    if terms.mechanism == "noisy-moments":
        return (moments,)
    return (terms.steps, moments) if terms.steps else (2 if terms.rounds else terms.count, width)


def pooled(
    curator: Curator, terms: Pooling, noise: NoiseSource, progress: Progress
) -> tuple[Shared, str]:
    """Plays one party's side. Gives the receiver's result, and its name in the log of openings.

    Raises PeerFault if an owner sends what the terms rule out.
    """
    draws = count(1)

    def noise_part(sensitivity: float, shape: Shape) -> Shared:
        def keep(name: str, value: bytes) -> bytes:
            return curator.memory.keep(f"{name} of draw {number}", value)

        number = next(draws)
        progress("Drawing noise", 0, 1)
        drawn = curator.party.noise(sensitivity * terms.multiplier, shape, noise, keep)
        progress("Drawing noise", 1, 1)
        return drawn

    if terms.steps:
        return _newtons_moments(curator, terms, noise_part), "noisy moments"
    if terms.mechanism == "noisy-moments":
        answers = (curator.clients.ask(role, m.AskMoments(), m.Moments) for role in terms.owners)
        return _noisy_moments(curator, terms, answers, GRID, noise_part), "noisy moments"
    if terms.window:
        rados = _rados_in_window(curator, terms, terms.window)
    else:
        rados, _, overlap = _summed_rados(curator, terms)
        if terms.mechanism == "noisy-rados":
            rados += noise_part(2 * math.sqrt(max(overlap, 1)) * GRID, rados.shape)
    if not terms.rounds:
        return rados, "rados"
    if terms.tempered:
        rados = tempered(curator.party, rados, sum(terms.rows))
    rounds = tracked(range(terms.rounds), "Boosting", progress)
    return curator.boost(rados, rounds, terms.doubt), "classifier"


def _summed_rados(curator: Curator, terms: Pooling) -> tuple[Shared, Shared, int]:
    """With the owners' total m₊ if there is a window, and their largest overlap."""
    party = curator.party
    total, positives, overlap = party.zeros((terms.count, terms.dimensions)), party.zeros((1,)), 0
    for owner, rows in zip(terms.owners, terms.rows, strict=True):
        answer = curator.clients.ask(owner, m.AskRados(), m.Rados)
        if answer.message.overlap > terms.count:
            raise PeerFault(owner, "claims that an example is in more rados than there are")
        rados = answer.secret(party, "rados", total.shape)
        curator.require_within(rados, (MAX_RADO >> terms.tempered) // len(terms.rows), owner)
        total += rados
        overlap = max(overlap, answer.message.overlap)
        if terms.window:
            stated = answer.secret(party, "positives", (1,))
            curator.require_within(stated, rows, owner)
            positives += stated
    return total, positives, overlap


def _rados_in_window(curator: Curator, terms: Pooling, window: Window) -> Shared:
    """Which candidates pass depends on their masks alone, so showing it tells nothing."""
    low, high = ((bound - sum(terms.rows)) * GRID for bound in (window.low, window.high))
    kept = curator.party.zeros((0, terms.dimensions))
    for _ in range(MAX_CANDIDATES // terms.count):
        candidates, positives, _ = _summed_rados(curator, terms)
        tested = candidates[:, window.column] - positives * GRID
        outside = less_than_zero(curator.party, Shared.stack([tested - low, high - tested]))
        # At most one side is missed, and which one stays secret.
        passed = curator.party.open(outside[0] ^ outside[1], "which rados are kept") == 0
        if len(kept := Shared.concatenate([kept, candidates[passed]])) >= terms.count:
            return kept[: terms.count]
    raise PeerFault(terms.owners[0], "this or another owner sends rados that miss the window")


def _newtons_moments(
    curator: Curator, terms: Pooling, noise_part: Callable[[float, Shape], Shared]
) -> Shared:
    """Those of each step. The owners need each for the next, and no party sees any."""
    steps: list[Shared] = []

    def ask(owner: str) -> Received[m.Moments]:
        last = (
            {"moments": curator.party.release(steps[-1], "noisy moments", owner)} if steps else {}
        )
        return curator.clients.ask(owner, Packet(m.AskStep(len(steps)), last), m.Moments)

    for _ in range(terms.steps):
        steps.append(_noisy_moments(curator, terms, map(ask, terms.owners), GRID**2, noise_part))
    return Shared.stack(steps)


def _noisy_moments(
    curator: Curator,
    terms: Pooling,
    answers: Iterable[Received[m.Moments]],
    unit: int,
    noise_part: Callable[[float, Shape], Shared],
) -> Shared:
    """`unit` stands for 1 in the sums."""
    total = curator.party.zeros(result_shape(terms)[-1:])
    for answer, rows in zip(answers, terms.rows, strict=True):
        moments = answer.secret(curator.party, "moments", total.shape)
        curator.require_within(moments, rows * GRID**2, answer.sender)
        total += moments
    # The pair (s, M/√2) has sensitivity 2, and M holds each off-diagonal entry twice.
    sums, products = total[: terms.dimensions], total[terms.dimensions :]
    diagonal = np.equal(*np.triu_indices(terms.dimensions))
    sums += noise_part(2 * unit, sums.shape)
    products[diagonal] += noise_part(2 * math.sqrt(2) * GRID**2, sums.shape)
    products[~diagonal] += noise_part(2 * GRID**2, (len(products) - len(sums),))
    return Shared.concatenate([sums, products])
