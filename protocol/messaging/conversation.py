"""Both ends of the exchange between Trent and a client.

Trent is one process or several parties. Either way a client sees a single Trent: it sends each
party the same public message, and takes a message only once every party has sent it alike.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar, overload

from mpc.sharing import ADDITIVE, Sharing
from protocol.errors import PeerFault, Refused
from protocol.messaging.memory import Memory, Transient
from protocol.messaging.messages import Done, Final, FromTrent, Message
from protocol.messaging.wire import Bytes, Packet, Received, pack, unpack

M = TypeVar("M", bound=Message)


class Links(Protocol):
    """Private, authenticated, ordered links to the other roles."""

    def send(self, role: str, data: Bytes) -> None: ...

    def receive(self, role: str) -> Bytes: ...


class Client(Protocol):
    def handle(self, received: Received[Any]) -> Packet | None:
        """Take one message from Trent, and answer it if it has an answer."""
        ...


class Clients:
    """Trent's end. `agree` tells whether all parties hold the same bytes."""

    def __init__(
        self, links: Links, agree: Callable[[bytes], bool], memory: Memory | None = None
    ) -> None:
        self._memory = Transient() if memory is None else memory
        self._links = links
        self._agree = agree
        self._steps = Counter[str]()

    def tell(self, role: str, packet: Packet | Message) -> None:
        self._steps[role] += 1
        packet = packet if isinstance(packet, Packet) else Packet(packet)
        self._links.send(role, pack(packet, self._steps[role])[0])

    @overload
    def ask(self, role: str, packet: Packet | Message, answer: type[M]) -> Received[M]: ...

    @overload
    def ask(self, role: str, packet: Packet | Message, answer: Any) -> Received[Any]: ...

    def ask(self, role: str, packet: Packet | Message, answer: Any) -> Received[Any]:
        self.tell(role, packet)
        return self.hear(role, answer)

    def hear(self, role: str, answer: Any) -> Received[Any]:
        """The answer to what the role was last told."""
        step = self._steps[role]
        received = unpack(self._links.receive(role), role, step, answer)
        if answer is Done:
            return received
        commitment = received.commitment
        if self._memory.keep(f"answer {step} of {role}", commitment) != commitment:
            raise Refused(role, "it changed an answer that it gave before a restart")
        # This round also proves that every party holds its share before any coin is tossed.
        if not self._agree(received.public):
            raise PeerFault(role, "told the parties different things")
        return received


def serve(
    client: Client,
    links: Links,
    parties: Sequence[str],
    asked: Any = FromTrent,
    memory: Memory | None = None,
    sharing: Sharing = ADDITIVE,
) -> None:
    """A client's end: answer messages of the `asked` kinds, until the final one."""
    step = 0
    while True:
        step += 1
        received = _merged(
            [unpack(links.receive(one), one, step, asked) for one in parties], sharing
        )
        if answer := client.handle(received):
            for party, data in zip(
                parties, pack(answer, step, len(parties), memory, sharing), strict=True
            ):
                links.send(party, data)
        if isinstance(received.message, Final):
            return


def _merged(parts: Sequence[Received[M]], sharing: Sharing) -> Received[M]:
    first = parts[0]
    for part in parts[1:]:
        if part.public != first.public or part.shares.keys() != first.shares.keys():
            raise PeerFault(part.sender, f"its message differs from that of {first.sender}")
    shares = {name: [part.shares[name][0] for part in parts] for name in first.shares}
    return replace(first, shares=shares, sharing=sharing)


def out_of_turn(received: Received[Any]) -> PeerFault:
    return PeerFault(received.sender, f"sent {type(received.message).__name__} out of turn")
