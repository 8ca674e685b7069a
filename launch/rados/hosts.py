"""The roles of a study among separate organisations.

A restart plays the study again. Each owner repeats her saved answers, and the parties add the
same noise, so nobody gets a second look at the data. Any backup that holds a role's seed gives the
same answers and noise too.
"""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from launch.files import flush
from launch.hosts import status
from launch.hosts.attendant import Attendant
from launch.hosts.keys import identify
from launch.hosts.readiness import require_ready
from launch.local.pooling_parts import curator_on
from launch.matter.state import State
from launch.net.network import Network
from launch.rados.ledger import Ledger
from launch.rados.ledger_copies import OwnersCopies, PartysCopies
from launch.rados.stored import Model, RadoSet
from launch.rados.study import Study
from mpc.engines.active import noise as seeded
from mpc.ring import Ring, Shape
from plaintext_ref.rados.noise import discrete_gaussian
from protocol.errors import BadInput
from protocol.messaging.conversation import serve
from protocol.messaging.journal import decode, encode
from protocol.messaging.memory import derived_key
from protocol.messaging.messages import Done, Farewell, Message
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.rados.clients import Owner
from protocol.rados.pooling import pooled, result_shape
from protocol.rados.terms import RECEIVER, AskMoments, AskRados, AskStep

_RESULT, _EDGES, _NOISE = "result", "edges", "noise"


class Delivery(Message, frozen=True):
    """Secret, for the receiver alone: `result`. Nobody leaves until all have had this."""


class _Client:
    def __init__(self, host: Attendant, answer: Callable[[Received], Packet | None]) -> None:
        self._host, self._answer = host, answer

    def serve(self, network: Network, asked: object) -> None:
        serve(self, network, network.roster.parties, asked, self._host.state)

    def handle(self, received: Received) -> Packet | None:
        if isinstance(received.message, Farewell):
            return None
        answer = self._answer(received)
        if not isinstance(received.message, Delivery):
            return answer
        self._host.state.keep(status.VERDICT, b"pooled")
        return Packet(Done())


class _Seeded:
    """A party's memory and noise, where each draw follows from its seed."""

    def __init__(self, state: State) -> None:
        self._state, self._draws, self.get = state, count(1), state.get

    def keep(self, name: str, value: bytes) -> bytes:
        is_key = name.startswith(("key of draw ", "coin of draw "))
        return self._state.keep(name, derived_key(self._state, name) if is_key else value)

    def draw(self, scale: float, shape: Shape) -> Ring:
        key = derived_key(self._state, f"noise {next(self._draws)}")
        return seeded.discrete_gaussian(key, scale, shape)


@contextlib.contextmanager
def joining(
    path: Path, home: Path, expected: str, tell: Callable[[str], None], listen: str | None = None
) -> Iterator[tuple[Study, Attendant]]:
    """One key serves many studies. Each has a folder of its own within `home`."""
    role, identity = identify(home, study := Study.load(path))
    if role.split()[0] != expected:
        raise BadInput(f"the study file gives this key to {role}, not to the {expected}")
    try:
        (folder := home / f"study-{study.digest[:32]}").mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{home}: cannot be written: {error.strerror}") from None
    flush(home)
    with (state := State(folder)).occupied() as ours:
        if not ours:
            raise BadInput(f"{home}: another process is already running as {role}")
        joined, outer = status.JOINED + study.digest, State(home)
        if role != RECEIVER and outer.get(joined) and not state.get(status.MATTER):
            raise BadInput(
                f"{folder}: what {role} saved of this study is gone, and new noise would give a "
                "second look at the data. Restore the folder, or agree on a new study"
            )
        if not status.verdict(state):
            require_ready(study, path, role, home, bool(state.get(status.BEGUN)), tell)
        state.put(status.MATTER, study.digest.encode())
        state.put(status.ROLE, role.encode())
        outer.put(joined, role.encode())
        yield study, Attendant(study, role, identity, state, tell, listen)


def curate(study: Study, host: Attendant, progress: Progress) -> None:
    terms = study.design.plan.terms

    def play(network: Network, checked: Progress, _: object) -> None:
        curator = curator_on(network, memory := _Seeded(host.state))
        result = pooled(curator, terms, memory.draw, checked)
        host.state.keep(status.VERDICT, b"pooled")
        curator.clients.ask(RECEIVER, Packet(Delivery(), {_RESULT: result}), Done)
        for owner in terms.owners:
            curator.clients.ask(owner, Delivery(), Done)
        for client in (RECEIVER, *terms.owners):
            curator.clients.tell(client, Farewell())

    replace(host, lodging=PartysCopies(study, host.state.path.parent.parent)).stay(play, progress)


def contribute(
    study: Study, host: Attendant, edges: Ring, ledger: Ledger, progress: Progress
) -> None:
    terms, state = study.design.plan.terms, host.state
    if len(edges) != (agreed := terms.rows[terms.owners.index(host.role)]):
        raise BadInput(f"the table has {len(edges):,} examples, and the study file says {agreed:,}")
    digest = hashlib.sha256(edges.tobytes()).digest()
    if state.get(_EDGES) not in (None, digest):
        raise BadInput("the table differs from the one that this study began with; restore it")
    copies = OwnersCopies(study, host, ledger, len(edges))

    def noise(scale: float, shape: Shape) -> Ring:
        saved = state.get(_NOISE) or state.keep(_NOISE, encode(discrete_gaussian(scale, shape)))
        return decode(saved, np.ndarray)

    if not state.get(status.ENDED):
        Owner(edges, terms, noise, progress)  # any noise is saved before the seed is

    def play(network: Network, checked: Progress, _: object) -> None:
        def answer(received: Received) -> Packet | None:
            if isinstance(received.message, Delivery):
                return None
            fresh, name = owner.handle(received), f"answer {next(numbers)}"
            kept = decode(state.keep(name, encode(fresh.secrets)), dict[str, np.ndarray])
            return Packet(fresh.message, kept)

        ledger.charge(study, len(edges))
        state.keep(_EDGES, digest)
        masks, numbers = derived_key(state, "masks"), count(1)
        owner = Owner(edges, terms, noise, checked, lambda: masks)
        _Client(host, answer).serve(network, AskRados | AskMoments | AskStep | Delivery | Farewell)

    replace(host, lodging=copies).stay(play, progress)


def receive(study: Study, host: Attendant, progress: Progress) -> Model | RadoSet:
    """From what he has saved, so a second call needs nobody else and gives the same."""
    plan, state = study.design.plan, host.state

    def save(received: Received) -> None:
        state.keep(_RESULT, encode(received.array(_RESULT, result_shape(plan.terms))))

    host.stay(lambda network, *_: _Client(host, save).serve(network, Delivery | Farewell), progress)
    if not (saved := state.get(_RESULT)):
        raise BadInput("this study was ended here, and its result has been deleted")
    make = plan.model if plan.rounds else plan.rados
    return make(decode(saved, np.ndarray), None, int(study.digest[:8], 16))
