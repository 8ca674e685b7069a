"""Both ends of the exchange between Trent and a client.

Trent is one process or several parties. Either way a client sees a single Trent: it sends each
party the same public message, and takes a message only once every party has sent it alike.
"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import count
from typing import Any, Protocol, TypeVar, overload

import msgspec

from mpc.party import Party
from mpc.peers import Contradiction
from mpc.ring import fresh_key
from mpc.sharing import Share, Sharing
from protocol.errors import PeerFault, Refused
from protocol.messaging.journal import Journal
from protocol.messaging.memory import (
    Escrow,
    Memory,
    Store,
    Transient,
    derived_key,
    escrow_held_for,
    hold_escrow,
)
from protocol.messaging.messages import Done, Final, FromTrent, Message, Reached
from protocol.messaging.wire import Bytes, Packet, Received, content_digest, pack, unpack

M = TypeVar("M", bound=Message)

_HANDLED = "messages handled"
_PASSED, _ITSELF = "passed to ", "this client"
_CHANGED = (
    "its answer differs from the one that it gave before a restart, which stands. It must come "
    "back with the files and options of that run, or with its latest state.sqlite"
)
_TWO_FACED = "told the parties different things"


class Links(Protocol):
    """Private, authenticated, ordered links to the other roles."""

    @property
    def sharing(self) -> Sharing:
        """How clients split their secrets for these parties."""

    def send(self, role: str, data: Bytes) -> None:
        """Send one message to the role."""

    def receive(self, role: str) -> Bytes:
        """Wait for the role's next message. Raises `PeerFault` if a role has failed."""

    def sign(self, data: bytes) -> bytes:
        """This role's signature of the data."""

    def is_signed_by(self, role: str, data: bytes, signature: bytes) -> bool:
        """Whether this is that role's signature of the data."""


class Client(Protocol):
    """A role that only answers Trent."""

    def handle(self, received: Received[Any]) -> Packet | None:
        """Take one message from Trent, and answer it if it has an answer."""


class Clients:
    """Trent's end: one party asks and tells the clients, and journals their answers."""

    def __init__(self, links: Links, party: Party, memory: Memory | None = None) -> None:
        self._memory = Transient() if memory is None else memory
        self.links, self._party = links, party
        self.journal = Journal()
        self._store: Store | None = None
        # Signatures cover it, so that a party cannot frame a client with one from before a restart.
        self._nonce = b""
        if links.sharing.digests:
            own = fresh_key()
            play = next(n for n in count(1) if self._memory.keep(f"play {n}", own) == own)
            heard = party.gather(own + play.to_bytes(8))
            self._nonce = hashlib.sha256(b"".join(heard)).digest()
            party.play = max(int.from_bytes(said[-4:]) for said in heard)

    def resume(self, store: Store, roles: Sequence[str]) -> None:
        """Agree with the clients and the other parties where to go on from, and return any escrow.

        A role that lies can only have steps repeated, or stop the matter.
        """
        self.journal, self._store = Journal(store), store
        heard = {role: unpack(self.links.receive(role), role, 0, Reached) for role in roles}
        own = self.journal.last_checkpoint(
            {role: said.message.step for role, said in heard.items()}
        )
        steps = self.journal.resume(min(map(int.from_bytes, self._party.gather(own.to_bytes(8)))))
        for role in roles:
            packet = Packet(Reached(steps[role]), escrow=escrow_held_for(store, role))
            self.links.send(role, pack(packet, 0)[0])

    def tell(self, role: str, packet: Packet | Message) -> None:
        """Send the role its next message, unless it got that before a restart."""
        self.journal.steps[role] += 1
        if not self.journal.is_recalling:
            packet = packet if isinstance(packet, Packet) else Packet(packet)
            step = self.journal.steps[role]
            _note_passed(self._memory, role, step)
            self.links.send(role, pack(packet, step, vouch=lambda _: self._nonce)[0])

    @overload
    def ask(self, role: str, packet: Packet | Message, answer: type[M]) -> Received[M]: ...

    @overload
    def ask(self, role: str, packet: Packet | Message, answer: Any) -> Received[Any]: ...

    def ask(self, role: str, packet: Packet | Message, answer: Any) -> Received[Any]:
        """`tell`, and then `hear`."""
        self.tell(role, packet)
        return self.hear(role, answer)

    def hear(self, role: str, answer: Any) -> Received[Any]:
        """The role's answer to what it was last told. `answer` is the type or union allowed.

        1. Read it, and check that it is the same as any answer from before a restart.
        2. Check with the other parties, in one round, that the role told them all the same.
        3. Keep its `commitment`, so that the role can never change that.

        A `Done` says nothing, and is only read.

        Raises:
            PeerFault: the answer is malformed, or the parties got different ones.
            Refused: it differs from the one that the role gave before a restart.
            Contradiction: with active security, a party misreported it.
        """
        live: list[Received[Any]] = []

        def listen() -> tuple[bytes, Mapping[str, Sequence[Share]]]:
            live.append(self._heard(role, answer))
            return live[0].public, live[0].shares

        kind = tuple[bytes, dict[str, list[Share]]]
        public, shares = self.journal.once(f"answer of {role}", kind, listen)
        if live:
            return live[0]
        message = msgspec.msgpack.decode(public, type=answer)
        return Received(role, message, public, shares, (), is_recalled=True)

    def _heard(self, role: str, answer: Any) -> Received[Any]:
        step = self.journal.steps[role]
        received = unpack(self.links.receive(role), role, step, answer)
        if answer is Done:
            return received
        fixed = {f"answer {step} of {role}": received.commitment}
        self._require_unchanged(role, fixed)
        # This round also proves that every party holds its share before any coin is tossed.
        if self._nonce:
            self._compare_signed(role, step, received)
        else:
            fixed[f"all shares of answer {step} of {role}"] = self._compare(role, step, received)
            self._require_unchanged(role, fixed)
        # Not sooner, or a party with an early backup would keep what the others have refused.
        with self._store.transaction() if self._store is not None else nullcontext():
            for name, value in fixed.items():
                self._memory.keep(name, value)
            if self._store is not None:
                hold_escrow(self._store, role, received.escrow)
        return received

    def _require_unchanged(self, role: str, fixed: Mapping[str, bytes]) -> None:
        if any(self._memory.get(name) not in (None, value) for name, value in fixed.items()):
            raise Refused(role, _CHANGED)

    def _compare(self, role: str, step: int, received: Received[Any]) -> bytes:
        """Gives a digest of every party's shares, so that one party can remember for all.

        Each part is keyed, or the others could test a guess at the secret against it.
        """
        public = hashlib.sha256(received.public).digest()
        tag = derived_key(self._memory, f"answer {step} of {role}", received.commitment)
        heard = self._party.announce(public + tag)
        if not all(said.startswith(public) for said in heard):
            raise PeerFault(role, _TWO_FACED)
        return hashlib.sha256(b"".join(heard)).digest()

    def _compare_signed(self, role: str, step: int, received: Received[Any]) -> None:
        """A party that says it heard something else must show the client's signature of that."""

        def signed(digest: bytes, signature: bytes) -> bool:
            return self.links.is_signed_by(role, _signed(self._nonce, step, digest), signature)

        own = content_digest(received.public, received.shares, self.links.sharing)
        if not signed(own, received.voucher):
            raise PeerFault(role, "did not sign an answer")
        for rank, said in enumerate(self._party.announce(own + received.voucher)):
            digest, signature = said[: len(own)], said[len(own) :]
            if said != own + received.voucher and not signed(digest, signature):
                raise Contradiction([rank], f"what {role} said")
            if digest != own:
                raise PeerFault(role, _TWO_FACED)


def serve(
    client: Client,
    links: Links,
    parties: Sequence[str],
    asked: Any = FromTrent,
    memory: Memory | None = None,
    store: Store | None = None,
) -> None:
    """A client's end: answer messages of the `asked` kinds, until the final one.

    With a `memory`, the client sends the same shares again after a restart. With a `store` it
    resumes, and must save there whatever a later message may rely on. Raises `PeerFault` if a party
    sends something illegal, or the parties' messages differ.
    """

    def vouch(digest: bytes) -> bytes:
        return received.voucher and links.sign(_signed(received.voucher, step, digest))

    step, escrow = 0, None
    if store is not None:
        for party in parties:
            links.send(party, pack(Packet(Reached(int(store.get(_HANDLED) or 0))), 0)[0])
        parts = [unpack(links.receive(sender), sender, 0, Reached) for sender in parties]
        step = _merged(parts).message.step
        escrow = Escrow(store, [part.escrow for part in parts])
    while True:
        step += 1
        parts = [unpack(links.receive(sender), sender, step, asked) for sender in parties]
        received = replace(_merged(parts), sharing=links.sharing)
        if memory is not None:
            _note_passed(memory, _ITSELF, step)
        answer = client.handle(received)
        if store is not None:
            store.put(_HANDLED, b"%d" % step)
        if answer:
            if escrow and not isinstance(answer.message, Done):
                answer = replace(answer, escrow=escrow.unsent())
            sent = pack(answer, step, len(parties), memory, links.sharing, vouch)
            for party, data in zip(parties, sent, strict=True):
                links.send(party, data)
        if isinstance(received.message, Final):
            return


def _note_passed(memory: Memory, client: str, step: int) -> None:
    """A party notes a message before it sends it, so it is never behind a client by its own act."""
    memory.keep(f"{_PASSED}{client}: {step:012}", b"")


def furthest(store: Store, client: str = _ITSELF) -> int:
    """The highest step that a party has ever sent this client, or that a client has been sent."""
    return max(map(int, store.names(f"{_PASSED}{client}: ")), default=0)


def _signed(nonce: bytes, step: int, digest: bytes) -> bytes:
    """The same key signs TLS handshakes, so nothing signed here may pass for anything else."""
    return b"minimal-disclosure answer 1\0" + nonce + step.to_bytes(8) + digest


def _merged(parts: Sequence[Received[M]]) -> Received[M]:
    said = [(part.public, part.voucher, sorted(part.shares)) for part in parts]
    odd = min(range(len(parts)), key=lambda at: (said.count(said[at]), -at))
    if said.count(said[odd]) < len(parts):
        other = next(part for part, words in zip(parts, said, strict=True) if words != said[odd])
        raise PeerFault(parts[odd].sender, f"its message differs from that of {other.sender}")
    shares = {name: [part.shares[name][0] for part in parts] for name in parts[0].shares}
    return replace(parts[0], shares=shares)


def out_of_turn(received: Received[Any]) -> PeerFault:
    """The fault of a sender whose message does not fit the client's state."""
    return PeerFault(received.sender, f"sent {type(received.message).__name__} out of turn")
