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

Connected = dict[str, tuple[Channel, list[Frame]]]
"""By role: the channel, and the frames that have come on it so far."""


class Doorkeeper(Protocol):
    """It decides, from what the peers say of themselves, with whom a role may go on."""

    def says(self, peer: str) -> bytes:
        """What this role tells that peer of its saved state. It is sent whenever it changes."""
        ...

    def hears(self, peer: str, said: memoryview | None) -> None:
        """Take what the peer says, or None when the peer has gone."""
        ...

    def admits(self, peer: str) -> bool:
        """Whether this role may go on with the peer, on what it has heard so far."""
        ...

    def review(self) -> None:
        """Called often while the role waits. It may raise, to end the wait."""
        ...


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

    def frame(self, missing: list[str]) -> Frame:
        """The `WAITING` frame that names these roles."""
        return Frame(FrameKind.WAITING, 0, memoryview(bytes(map(self._roles.index, missing))))


def connect(
    role: str,
    identity: Identity,
    roster: Roster,
    listener: socket.socket | None,
    wait: float | None = None,
    absences: Absences | None = None,
    door: Doorkeeper | None = None,
) -> tuple[Connected, PeerFault | None]:
    """Open a channel to every peer at once, so that a slow one or a stranger holds up no other.

    Args:
        listener: a party's listening socket.
        wait: for so many seconds, peers may start, die and return in any order. Without it they are
            all there already, and a fault is final.
        absences: it is kept told of who is missing.
        door: a peer that it does not admit counts as missing.

    Returns:
        The channels, and the first fault if any peer failed or did not come. The other peers are
            connected even then, so that they can be told whose fault it was.

    Raises:
        Unpinned: with `wait`, a peer's matter file pins other certificates than ours.
        RoleTaken: with `wait`, another process is connected in this role.
    """
    handshakes = _Handshakes(role, identity, roster, listener, wait is not None, absences, door)
    give_up = time.monotonic() + (seconds := roster.deadline if wait is None else wait)
    try:
        while (missing := handshakes.missing) and (left := give_up - time.monotonic()) > 0:
            handshakes.advance(min(left, roster.tick, _REDIAL_SECONDS))
    except BaseException:
        linger([channel for channel, _ in handshakes.connected.values()], 0)  # they must hear us
        for channel, _ in handshakes.connected.values():
            channel.socket.close()
        raise
    finally:
        handshakes.close()
    late = [LinkLost(peer, f"did not connect within {seconds:g} s") for peer in missing]
    return handshakes.connected, next(iter([*handshakes.faults.values(), *late]), None)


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
    with closing(_Handshakes(role, identity, roster, listener, True, None, door)) as handshakes:
        missing, end = handshakes.unconnected, time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                handshakes.advance(_REDIAL_SECONDS)
                if not (missing := [peer for peer in missing if peer in handshakes.unconnected]):
                    end = min(end, time.monotonic() + 1)  # a refusal of ours comes just after
                    time.sleep(0.05)
        finally:
            for channel, _ in handshakes.connected.values():
                channel.socket.close()
    return missing, of_another_release(handshakes.connected)


def of_another_release(connected: Connected) -> list[str]:
    """The connected peers that speak another version of the protocol."""
    return [peer for peer, (channel, _) in connected.items() if not channel.is_same_release]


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


class _Handshakes:
    def __init__(
        self,
        role: str,
        identity: Identity,
        roster: Roster,
        listener: socket.socket | None,
        patient: bool,
        absences: Absences | None,
        door: Doorkeeper | None,
    ) -> None:
        self._absences, self._door = absences, door
        self._said: dict[Channel, bytes] = {}
        self._announced: dict[Channel, list[str]] = {}
        self.connected: Connected = {}
        self.faults: dict[str, PeerFault] = {}
        self._role, self._roster, self._patient = role, roster, patient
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

    @property
    def unconnected(self) -> list[str]:
        return [peer for peer in self._expected if peer not in {*self.connected, *self.faults}]

    @property
    def missing(self) -> list[str]:
        """One of another release is let in, to be refused."""
        present = {*self.faults, *of_another_release(self.connected)}
        present |= {peer for peer in self.connected if not self._door or self._door.admits(peer)}
        return [peer for peer in self._expected if peer not in present]

    def advance(self, timeout: float) -> None:
        if time.monotonic() >= self._dial_at:
            for member in self._contexts.keys() - self._dialled.keys():
                if member.role in self.unconnected:
                    self._dial(member)
            self._dial_at = time.monotonic() + _REDIAL_SECONDS
        watched = [
            *self._dialled.values(),
            *(end for end, _ in self.connected.values() if self._patient),
        ]
        readers = [end.socket for end in watched] + (
            self._acceptor.sockets if self._acceptor else []
        )
        writers = [end.socket for end in self._dialled.values() if end.has_output]
        if self.missing:
            select.select(readers, writers, [], timeout)
        for peer, (channel, frames) in list(self.connected.items()):
            if self._patient and not self._still_there(peer, channel, frames):
                channel.socket.close()
                del self.connected[peer]
                if self._absences:
                    self._absences.note(peer, [])
                if self._door:
                    self._door.hears(peer, None)
            elif time.monotonic() - channel.beaten_at > self._roster.tick:
                channel.beat()  # it may have started, and be timing our silence
                channel.write()
        for peer, channel, frames in self._acceptor.admit() if self._acceptor else ():
            if peer in self.connected:
                turn_away(channel)
            else:
                self.connected[peer] = channel, frames
        for member in list(self._dialled):
            self._shake_hands(member)
        if self._door:
            self._converse(self._door)
        if self._absences:
            self._announce(self._absences)

    def close(self) -> None:
        for channel in self._dialled.values():
            channel.socket.close()
        if self._acceptor:
            self._acceptor.close()

    def _converse(self, door: Doorkeeper) -> None:
        for peer, (_, frames) in self.connected.items():
            for frame in frames:
                if frame.kind == FrameKind.STANDING:
                    door.hears(peer, frame.payload)
            frames[:] = [frame for frame in frames if frame.kind != FrameKind.STANDING]
        for peer, (channel, _) in self.connected.items():
            if channel.is_same_release and self._said.get(channel) != (said := door.says(peer)):
                self._said[channel] = said
                channel.queue(Frame(FrameKind.STANDING, 0, memoryview(said)))
            channel.write()
        door.review()

    def _announce(self, absences: Absences) -> None:
        """Clients have no link to one another, so only a party can tell them."""
        absences.note(self._role, missing := self.missing)
        for channel, _ in self.connected.values() if self._acceptor else ():
            if self._announced.get(channel, []) != missing:
                self._announced[channel] = missing
                channel.queue(absences.frame(missing))
                channel.write()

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
            frames = channel.read()
        except (ssl.SSLError, FrameError) as error:
            if self._patient and (refused := refusal(error, member.role)):
                raise refused from None
            channel.ended, channel.certificate = True, None
            problem = f"failed the TLS handshake ({error})"
        channel.write()
        if channel.certificate == member.der:
            self.connected[member.role] = channel, frames
        elif channel.certificate or channel.ended or self._silent(channel):
            channel.socket.close()
            self._fail(member, problem)
        else:
            return
        del self._dialled[member]

    def _still_there(self, peer: str, channel: Channel, frames: list[Frame]) -> bool:
        try:
            frames += channel.read()
        except (ssl.SSLError, FrameError) as error:
            if peer in self._roster.parties and (refused := refusal(error, peer)):
                raise refused from None
            return False
        for frame in frames if self._absences and peer in self._roster.parties else ():
            if frame.kind == FrameKind.WAITING and self._absences:
                self._absences.hear(peer, frame)
        frames[:] = [
            frame for frame in frames if frame.kind not in (FrameKind.HEARTBEAT, FrameKind.WAITING)
        ]
        if peer in self._roster.parties and any(frame.kind == FrameKind.TAKEN for frame in frames):
            raise role_taken(self._role, peer)
        greets = [frame.kind for frame in frames if frame.kind != FrameKind.STANDING] in (
            [],
            [FrameKind.MESSAGE],
        )
        return greets and not channel.ended and not self._silent(channel)

    def _silent(self, channel: Channel) -> bool:
        return self._patient and time.monotonic() - channel.heard_at > self._roster.deadline

    def _fail(self, member: Member, reason: str) -> None:
        if not self._patient:
            self.faults[member.role] = LinkLost(member.role, reason)


class RoleTaken(LinkLost):
    """Another process is connected in this role. It may be our own, which has died unnoticed."""


def role_taken(role: str, party: str) -> RoleTaken:
    """The error for a party's `TAKEN` frame."""
    return RoleTaken(role, f"another process is already connected to {party} in this role")


class Acceptor:
    """A listener's callers, until each has shown a pinned certificate or been turned away."""

    def __init__(self, role: str, identity: Identity, roster: Roster, listener: socket.socket):
        listener.setblocking(False)
        self.roles = {member.der: member.role for member in roster.answers(role)}
        self._context = tls_context(
            identity, [member.certificate for member in roster.answers(role)], server=True
        )
        self._listener, self._deadline = listener, roster.deadline
        self._callers: dict[Channel, float] = {}

    @property
    def sockets(self) -> list[socket.socket]:
        """The listener's and the callers', to wait on."""
        return [self._listener, *(channel.socket for channel in self._callers)]

    def admit(self) -> list[tuple[str, Channel, list[Frame]]]:
        """The callers that have just shown a pinned certificate: role, channel, and frames so far.

        It never blocks. Anyone can call a party's port, so a stranger is dropped and is no fault.
        """
        with contextlib.suppress(OSError):
            self._callers[Channel(self._listener.accept()[0], self._context)] = time.monotonic()
        admitted = []
        for channel, since in list(self._callers.items()):
            frames = []
            try:
                frames = channel.read()
            except (ssl.SSLError, FrameError):
                channel.ended, channel.certificate = True, None
            channel.write()
            if peer := self.roles.get(channel.certificate or b""):
                admitted.append((peer, channel, frames))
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


def turn_away(channel: Channel) -> None:
    """Tell a caller that its role is taken."""
    channel.queue(Frame(FrameKind.TAKEN, 0, memoryview(b"")))
    channel.write()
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
            for _, channel, _ in acceptor.admit():
                turn_away(channel)
    acceptor.close()
