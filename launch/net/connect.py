"""Opening a role's channels, and knowing each peer by its pinned certificate."""

import contextlib
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Protocol

from launch.net.channel import Channel, Frame, FrameError, FrameKind, linger
from launch.net.roster import Identity, Member, Roster, tls_context
from protocol.errors import BadInput, LinkLost, PeerFault

_REDIAL_SECONDS = 0.25
_MAX_UNKNOWN = 64
_GRACE_SECONDS = 1


class Doorkeeper(Protocol):
    """It decides, from what the peers say of themselves, with whom a role may go on."""

    def says(self, peer: str) -> bytes:
        """What this role tells that peer of its saved state. It is sent whenever it changes."""

    def hears(self, peer: str, said: memoryview | None) -> None:
        """Take what the peer says, or None when the peer has gone."""

    def admits(self, peer: str) -> bool:
        """Whether this role may go on with the peer, on what it has heard so far."""

    def review(self) -> None:
        """Called often while the role waits. It may raise, to end the wait."""


class Absences:
    """Who has not connected, as far as this role sees and the parties say."""

    def __init__(self, roster: Roster, tell: Callable[[list[str]], None]) -> None:
        self._roles, self._tell = [member.role for member in roster.members], tell
        self._by_witness: dict[str, list[str]] = {}
        self._told: list[str] = []

    def note(self, witness: str, missing: list[str]) -> None:
        """Note whom the witness waits for. If that changes who is missing, `tell` is called."""
        self._by_witness[witness] = missing
        named = {role for roles in self._by_witness.values() for role in roles}
        if (now := [role for role in self._roles if role in named]) != self._told:
            self._told = now
            self._tell(now)

    def hear(self, party: str, frame: Frame) -> None:
        """Note a party's `WAITING` frame."""
        self.note(party, [role for at, role in enumerate(self._roles) if at in frame.payload])

    def announce(self, channel: Channel, missing: list[str]) -> None:
        """Send the `WAITING` frame that names these roles."""
        channel.send(FrameKind.WAITING, bytes(map(self._roles.index, missing)))


def unreached(
    role: str,
    identity: Identity,
    roster: Roster,
    listener: socket.socket | None,
    seconds: float,
    door: Doorkeeper,
) -> tuple[list[str], list[str]]:
    """A test of the links: the peers that shook no hand in that time, and those of another release.

    Nothing is sent but what the `door` says.
    """
    with closing(Handshakes(role, identity, roster, listener, seconds, None, door)) as handshakes:
        missing, end = handshakes.unconnected, time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                handshakes.advance(_REDIAL_SECONDS)
                if not (missing := [peer for peer in missing if peer in handshakes.unconnected]):
                    end = min(end, time.monotonic() + 1)  # a refusal of ours comes just after
                    time.sleep(0.05)
        finally:
            for channel in handshakes.connected.values():
                channel.socket.close()
    return missing, handshakes.of_another_release


class Unpinned(BadInput):
    """Two matter files pin different certificates, or a stranger answers at a peer's address."""


def refusal(error: Exception, peer: str) -> BadInput | None:
    """What a TLS error means, if it means that two matter files pin different certificates."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return Unpinned(
            f"what answers at the address of {peer} does not show the certificate that this "
            f"matter file pins for it ({error.verify_message})"
        )
    if any(sign in str(getattr(error, "reason", "")) for sign in ("UNKNOWN_CA", "CERTIFICATE")):
        return Unpinned(f"{peer} does not accept our certificate; its matter file pins another")
    return None


class Handshakes:
    """Opens a channel to every peer at once, so that a slow one or a stranger holds up no other."""

    def __init__(
        self,
        role: str,
        identity: Identity,
        roster: Roster,
        listener: socket.socket | None,
        wait: float | None,
        absences: Absences | None,
        door: Doorkeeper | None,
    ) -> None:
        """Nothing is dialled or accepted yet.

        Args:
            listener: a party's listening socket.
            wait: for so many seconds, peers may start, die and return in any order. Without it they
                are all there already, and a fault is final.
            absences: it is kept told of who is missing.
            door: a peer that it does not admit counts as missing.
        """
        self._absences, self._door = absences, door
        self._seconds = roster.deadline if wait is None else wait
        self._said: dict[Channel, bytes] = {}
        self._announced: dict[Channel, list[str]] = {}
        self.connected: dict[str, Channel] = {}
        self._faults: dict[str, PeerFault] = {}
        self._role, self._roster, self._patient = role, roster, wait is not None
        answers = roster.answers(role)
        self._acceptor = (
            Acceptor(role, identity, roster, listener) if listener and answers else None
        )
        self._expected = [member.role for member in (*answers, *roster.dials(role))]
        self._contexts = {
            member: tls_context(identity, [member.certificate], server=False)
            for member in roster.dials(role)
        }
        self._dialled: dict[Member, Channel] = {}
        self._dial_at = 0.0

    def complete(self) -> PeerFault | None:
        """Fill `connected`, and return the first fault if any peer failed or did not come.

        The other peers are connected even then, so that they can be told whose fault it was.

        Raises:
            Unpinned: with `wait`, a peer's matter file pins other certificates than ours.
            RoleTaken: with `wait`, another process is connected in this role.
        """
        give_up = time.monotonic() + self._seconds
        try:
            while (missing := self._missing) and (left := give_up - time.monotonic()) > 0:
                self.advance(min(left, self._roster.tick, _REDIAL_SECONDS))
        except BaseException:
            linger(list(self.connected.values()), 0)  # they must hear us
            for channel in self.connected.values():
                channel.socket.close()
            raise
        finally:
            self.close()
        late = [LinkLost(peer, f"did not connect within {self._seconds:g} s") for peer in missing]
        return next(iter([*self._faults.values(), *late]), None)

    @property
    def of_another_release(self) -> list[str]:
        """The connected peers that speak another version of the protocol."""
        return [peer for peer, channel in self.connected.items() if not channel.is_same_release]

    @property
    def unconnected(self) -> list[str]:
        """The peers that have neither connected nor failed."""
        return [peer for peer in self._expected if peer not in {*self.connected, *self._faults}]

    @property
    def _missing(self) -> list[str]:
        """One of another release is let in, to be refused."""
        present = {*self._faults, *self.of_another_release}
        present |= {peer for peer in self.connected if not self._door or self._door.admits(peer)}
        return [peer for peer in self._expected if peer not in present]

    def advance(self, timeout: float) -> None:
        """Dial, accept and read once, waiting at most so many seconds for something to come."""
        if time.monotonic() >= self._dial_at:
            for member in self._contexts.keys() - self._dialled.keys():
                if member.role in self.unconnected:
                    self._dial(member)
            self._dial_at = time.monotonic() + _REDIAL_SECONDS
        readers = [end.socket for end in self._dialled.values()]
        if self._patient:
            readers += [end.socket for end in self.connected.values()]
        if self._acceptor:
            readers += self._acceptor.sockets
        writers = [end.socket for end in self._dialled.values() if end.has_output]
        if self._missing:
            select.select(readers, writers, [], timeout)
        for peer, channel in list(self.connected.items()):
            if self._patient and not self._still_there(peer, channel):
                channel.socket.close()
                del self.connected[peer]
                if self._absences:
                    self._absences.note(peer, [])
                if self._door:
                    self._door.hears(peer, None)
            elif time.monotonic() - channel.beaten_at > self._roster.tick:
                channel.beat()  # it may have started, and be timing our silence
                channel.write()
        for peer, channel in self._acceptor.admit() if self._acceptor else ():
            if peer in self.connected:
                _turn_away(channel)
            else:
                self.connected[peer] = channel
        for member in list(self._dialled):
            self._shake_hands(member)
        if self._door:
            self._converse(self._door)
        if self._absences:
            self._announce(self._absences)

    def close(self) -> None:
        """Drop the handshakes that are not finished."""
        for channel in self._dialled.values():
            channel.socket.close()
        if self._acceptor:
            self._acceptor.close()

    def _converse(self, door: Doorkeeper) -> None:
        for peer, channel in self.connected.items():
            for frame in _take(channel.early, FrameKind.STANDING):
                door.hears(peer, frame.payload)
        for peer, channel in self.connected.items():
            if channel.is_same_release and self._said.get(channel) != (said := door.says(peer)):
                self._said[channel] = said
                channel.send(FrameKind.STANDING, said)
            channel.write()
        door.review()

    def _announce(self, absences: Absences) -> None:
        """Clients have no link to one another, so only a party can tell them."""
        absences.note(self._role, missing := self._missing)
        for channel in self.connected.values() if self._acceptor else ():
            if self._announced.get(channel, []) != missing:
                self._announced[channel] = missing
                absences.announce(channel, missing)

    def _dial(self, member: Member) -> None:
        assert member.address
        try:
            # Short, since no heartbeat goes out meanwhile.
            connection = socket.create_connection(member.address, self._roster.deadline / 8)
            self._dialled[member] = Channel(connection, self._contexts[member])
        except OSError as error:
            self._fail(member, f"cannot be reached ({error})")

    def _shake_hands(self, member: Member) -> None:
        channel, problem = self._dialled[member], "closed the connection during the TLS handshake"
        try:
            channel.early = channel.read()
        except (ssl.SSLError, FrameError) as error:
            if self._patient and (refused := refusal(error, member.role)):
                raise refused from None
            channel.ended, channel.certificate = True, None
            problem = f"failed the TLS handshake ({error})"
        channel.write()
        if channel.certificate == member.der:
            self.connected[member.role] = channel
        elif channel.certificate or channel.ended or self._silent(channel):
            channel.socket.close()
            self._fail(member, problem)
        else:
            return
        del self._dialled[member]

    def _still_there(self, peer: str, channel: Channel) -> bool:
        is_party = peer in self._roster.parties
        try:
            channel.early += channel.read()
        except (ssl.SSLError, FrameError) as error:
            if is_party and (refused := refusal(error, peer)):
                raise refused from None
            return False
        _take(channel.early, FrameKind.HEARTBEAT)
        for frame in _take(channel.early, FrameKind.WAITING):
            if self._absences and is_party:
                self._absences.hear(peer, frame)
        kinds = [frame.kind for frame in channel.early if frame.kind != FrameKind.STANDING]
        if is_party and FrameKind.TAKEN in kinds:
            raise role_taken(self._role, peer)
        only_greets = kinds in ([], [FrameKind.MESSAGE])
        return only_greets and not channel.ended and not self._silent(channel)

    def _silent(self, channel: Channel) -> bool:
        return self._patient and time.monotonic() - channel.heard_at > self._roster.deadline

    def _fail(self, member: Member, reason: str) -> None:
        if not self._patient:
            self._faults[member.role] = LinkLost(member.role, reason)


def _take(frames: list[Frame], kind: FrameKind) -> list[Frame]:
    """Remove the frames of this kind from the list, and return them."""
    taken = [frame for frame in frames if frame.kind == kind]
    frames[:] = [frame for frame in frames if frame.kind != kind]
    return taken


class RoleTaken(LinkLost):
    """Another process is connected in this role. It may be our own, which has died unnoticed."""


def role_taken(role: str, party: str) -> RoleTaken:
    """The error for a party's `TAKEN` frame."""
    return RoleTaken(role, f"another process is already connected to {party} in this role")


class Acceptor:
    """A listener's callers, until each has shown a pinned certificate or been turned away."""

    def __init__(self, role: str, identity: Identity, roster: Roster, listener: socket.socket):
        listener.setblocking(False)
        self._roles = {member.der: member.role for member in roster.answers(role)}
        self._context = tls_context(
            identity, [member.certificate for member in roster.answers(role)], server=True
        )
        self._listener, self._deadline = listener, roster.deadline
        self._callers: dict[Channel, float] = {}

    @property
    def sockets(self) -> list[socket.socket]:
        """The listener's and the callers', to wait on."""
        return [self._listener, *(channel.socket for channel in self._callers)]

    def admit(self) -> list[tuple[str, Channel]]:
        """The callers that have just shown a pinned certificate, each with its role.

        It never blocks. Anyone can call a party's port, so a stranger is dropped and is no fault.
        """
        with contextlib.suppress(OSError):
            self._callers[Channel(self._listener.accept()[0], self._context)] = time.monotonic()
        admitted = []
        for channel, since in list(self._callers.items()):
            try:
                channel.early = channel.read()
            except (ssl.SSLError, FrameError):
                channel.ended, channel.certificate = True, None
            channel.write()
            if peer := self._roles.get(channel.certificate or b""):
                admitted.append((peer, channel))
            elif channel.certificate or channel.ended or self._overstays(since):
                channel.socket.close()
            else:
                continue
            del self._callers[channel]
        return admitted

    def close(self) -> None:
        """Drop the callers that are not admitted yet. The listener stays open."""
        for channel in self._callers:
            channel.socket.close()

    def _overstays(self, since: float) -> bool:
        return len(self._callers) > _MAX_UNKNOWN or time.monotonic() - since > self._deadline


def _turn_away(channel: Channel) -> None:
    channel.send(FrameKind.TAKEN)
    with contextlib.suppress(OSError):
        channel.socket.shutdown(socket.SHUT_WR)
    channel.receive_raw()
    channel.socket.close()


def turn_all_away(acceptor: Acceptor, closing: threading.Event) -> None:
    """Turn every caller away while a matter runs."""
    while not closing.is_set():
        if select.select(acceptor.sockets, [], [], 0.2)[0]:
            # The caller may be a peer who has seen this connection fail a moment before we do.
            if len(acceptor.sockets) == 1 and closing.wait(_GRACE_SECONDS):
                break
            for _, channel in acceptor.admit():
                _turn_away(channel)
    acceptor.close()
