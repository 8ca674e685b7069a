"""What a role sees of the network: messages by role, shares by rank, and one cause of failure."""

import contextlib
import socket
import threading
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from launch.net.blame import Blame, abort_notice, suspects_of
from launch.net.channel import FrameKind
from launch.net.connect import Absences, Acceptor, Doorkeeper, Handshakes, turn_all_away
from launch.net.roster import Identity, Roster
from launch.net.simulated import with_a_bit_flipped
from launch.net.transport import Transport
from mpc.party import Party
from mpc.peers import Contradiction, PartyFault, Tally
from mpc.ring import Ring
from mpc.sharing import Sharing
from protocol.errors import DisclosureError, PeerFault, Refused
from protocol.messaging.record import signature_holds
from protocol.messaging.wire import Bytes

WRONG_SIZE = "sent shares of the wrong size"


class Network:
    """`Links` for every role, and `Peers` for a party.

    Use it as a context manager: leaving it says goodbye, or tells the other roles why this one
    stops. Whatever sends or waits raises a `DisclosureError` once any peer has failed.
    """

    def __init__(
        self,
        role: str,
        identity: Identity,
        roster: Roster,
        listener: socket.socket | None = None,
        wait: float | None = None,
        on_missing: Callable[[list[str]], None] | None = None,
        door: Doorkeeper | None = None,
    ) -> None:
        """Connect to every peer of this role.

        Args:
            listener: a party's listening socket.
            wait, door: as for `Handshakes`.
            on_missing: while it waits, it is called with the roles that have not come.

        Raises:
            LinkLost: a peer did not connect.
            Refused: a peer runs another release, or has another matter file.
        """
        self.identity, self.roster = identity, roster
        self.count = len(roster.parties)
        self.rank = roster.parties.index(role) if role in roster.parties else -1
        self.messages = 0
        """How many this party has sent to other parties since its engine was set up."""
        self.preprocessing = Tally()
        self._role, self._parties = role, roster.parties
        self._is_set_up = False
        self._blame = Blame(roster)
        self._guard: threading.Thread | None = None

        absences = Absences(roster, on_missing) if on_missing else None
        handshakes = Handshakes(role, identity, roster, listener, wait, absences, door)
        fault, connected = handshakes.complete(), handshakes.connected
        self._transport = Transport(role, roster, connected, self._blame, absences, door)
        if listener and wait is not None and not fault:
            guarded = Acceptor(role, identity, roster, listener), self._transport.closing
            self._guard = threading.Thread(target=turn_all_away, args=guarded)
            self._guard.start()
        try:
            if fault:
                raise fault
            if others := handshakes.of_another_release:
                raise Refused(others[0], "it runs another release, and all need the same")
            if roster.subject:
                self._compare_subjects(list(connected))
            self._transport.begin()
        except BaseException as error:
            self._close(error)
            raise

    @property
    def rounds(self) -> int:
        """The longest chain of messages, each awaiting the last, that has reached this role."""
        return self._transport.rounds

    @property
    def bytes_sent(self) -> int:
        """All that this role has put on the wire, TLS and heartbeats included."""
        return self._transport.bytes_sent

    @property
    def sharing(self) -> Sharing:
        """How clients split their secrets for this committee."""
        return self.roster.engine.sharing

    def sign(self, data: bytes) -> bytes:
        """This role's Ed25519 signature of the data."""
        return self.identity.key.sign(data)

    def is_signed_by(self, role: str, data: bytes, signature: bytes) -> bool:
        """Whether the signature is of this data, by the key that the roster pins for the role."""
        member = next(member for member in self.roster.members if member.role == role)
        return signature_holds(member.public_key, signature, data)

    def send(self, role: str, data: Bytes) -> None:
        """Send one message, and wait until the socket has taken all of it."""
        self._transport.transfer(FrameKind.MESSAGE, {role: memoryview(data)}, [])

    def receive(self, role: str) -> Bytes:
        """Wait for the role's next message."""
        return self._transport.transfer(FrameKind.MESSAGE, {}, [role])[0]

    def exchange(
        self, outgoing: Mapping[int, Ring], incoming: Mapping[int, int]
    ) -> dict[int, Ring]:
        """One round among the parties, as `Peers.exchange`. Raises `PeerFault` on a wrong size."""
        payloads = {}
        for rank, words in outgoing.items():
            data = np.ascontiguousarray(words).view(np.uint8)
            if self._is_set_up and len(data):
                self.messages += 1
                if self.roster.deviation == (self.rank + 1, self.messages):
                    data = with_a_bit_flipped(data)
            payloads[self._parties[rank]] = data.data
        senders = [self._parties[rank] for rank in incoming]
        heard = self._transport.transfer(FrameKind.SHARES, payloads, senders)
        for (rank, count), payload in zip(incoming.items(), heard, strict=True):
            if len(payload) != 8 * count:
                raise PeerFault(self._parties[rank], WRONG_SIZE)
        return {
            rank: np.frombuffer(data, np.int64) for rank, data in zip(incoming, heard, strict=True)
        }

    def party(self) -> Party:
        """Set up the roster's engine with the other parties. Raises `PeerFault` if one fails."""
        try:
            party = self.roster.engine.load()(self, self.roster.colluders, self.preprocessing)
        except PartyFault as fault:
            raise PeerFault(self._parties[fault.rank], str(fault)) from None
        self._is_set_up = True
        return party

    def check(self) -> None:
        """Raise if a peer has failed. Long computations call this now and then."""
        self._blame.check()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Contradiction):
            fault = self._report_of_own_deviation() or suspects_of(error, self._parties)
            self._close(fault)
            raise fault from None
        self._close(error)

    def _close(self, error: BaseException | None) -> None:
        self._transport.closing.set()
        if self._guard:
            self._guard.join()
        if error is None:
            self._transport.close(FrameKind.GOODBYE, b"", None)
            return
        # A refused peer is listening, and must hear why.
        is_absent = isinstance(error, PeerFault) and not isinstance(error, Refused)
        absent = getattr(error, "role", None) if is_absent else None
        self._transport.close(FrameKind.ABORT, abort_notice(error, self._role), absent)

    def _report_of_own_deviation(self) -> DisclosureError | None:
        """A cheater would not report what came of its own cheating, so wait for the others to."""
        if not self.roster.deviation or self.roster.deviation[0] != self.rank + 1:
            return None
        with contextlib.suppress(DisclosureError):
            self._transport.wait_for_failure(self._parties[: self.rank] or self._parties[1:])
        return self._blame.failure

    def _compare_subjects(self, peers: list[str]) -> None:
        settings = self.roster.settings
        ours = "\n".join([self.roster.subject, *map(": ".join, settings.items())]).encode()
        outgoing = dict.fromkeys(peers, memoryview(ours))
        heard = self._transport.transfer(FrameKind.MESSAGE, outgoing, peers)
        said = {peer: bytes(data[: 1 << 16]) for peer, data in zip(peers, heard, strict=True)}
        if not (others := [peer for peer in peers if said[peer] != ours]):
            return
        reason = "it has a different matter file from the others"
        theirs = said[others[0]].decode(errors="replace").split("\n")
        if names := [name for name in settings if f"{name}: {settings[name]}" not in theirs]:
            reason += f"; they differ in {', '.join(names[:4])}"
        # Whoever agrees with nobody is the odd one.
        raise Refused(self._role if others == peers else others[0], reason)
