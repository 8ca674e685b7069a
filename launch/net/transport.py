"""Moving frames over a role's open channels, and telling hard work from a stall.

The role's own thread does the I/O whenever it sends or waits. While it computes, a second thread
keeps up the heartbeats, so silence always means a stall.
"""

import math
import select
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from launch.net.blame import Blame
from launch.net.channel import Channel, Frame, FrameError, FrameKind, linger
from launch.net.connect import Absences, Doorkeeper, refusal, role_taken
from launch.net.roster import Roster
from launch.net.simulated import SlowLine
from protocol.errors import LinkLost, PeerFault

_INBOX_FRAMES = 4
_MAX_ROUND = 1 << 31


@dataclass
class _Link:
    channel: Channel
    slow_line: SlowLine | None
    inbox: deque[Frame] = field(default_factory=deque)
    said_goodbye: bool = False

    @property
    def wants_input(self) -> bool:
        return not self.channel.ended and len(self.inbox) < _INBOX_FRAMES


class Transport:
    """One role's channels, by peer. It tells `blame` of every failure that it sees or hears of."""

    def __init__(
        self,
        role: str,
        roster: Roster,
        connected: Mapping[str, Channel],
        blame: Blame,
        absences: Absences | None,
        door: Doorkeeper | None,
    ) -> None:
        """Start the heartbeats. `absences` and `door` get the parties' news until `begin`."""
        self.rounds = 0
        """The longest chain of frames, each awaiting the last, that has reached this role."""
        self.closing = threading.Event()
        self._role, self._roster, self._parties = role, roster, roster.parties
        self._blame, self._absences, self._door = blame, absences, door
        self._tick, self._next_beat = roster.tick, 0.0
        self._lock = threading.Lock()
        self._links: dict[str, _Link] = {}
        for peer, channel in connected.items():
            channel.heard_at = time.monotonic()
            slow_line = SlowLine(roster.distance) if roster.distance else None
            self._links[peer] = _Link(channel, slow_line)
            self._sort(peer, channel.early)
            channel.early.clear()
        self._heart = threading.Thread(target=self._beat_while_busy, daemon=True)
        self._heart.start()

    @property
    def bytes_sent(self) -> int:
        """All that the sockets have taken, TLS included."""
        return sum(link.channel.bytes_sent for link in self._links.values())

    def begin(self) -> None:
        """Every role is here, so ignore any further news of who is missing."""
        with self._lock:
            self._absences = self._door = None

    def transfer(
        self, kind: FrameKind, outgoing: Mapping[str, memoryview], senders: list[str]
    ) -> list[memoryview]:
        """Send a frame to each peer in `outgoing`, and return the next one from each sender.

        Raises:
            PeerFault: a sender left, ran out of time, or sent a frame of another kind.
            DisclosureError: `blame` has settled on a failure meanwhile.
        """
        links = self._links
        with self._lock:
            for peer, payload in outgoing.items():
                links[peer].channel.send(kind, payload, self.rounds + 1)
            self._wait(
                lambda: (
                    [peer for peer in senders if not links[peer].inbox]
                    or [peer for peer in outgoing if links[peer].channel.has_output]
                )
            )
            frames = [links[peer].inbox.popleft() for peer in senders]
        for peer, frame in zip(senders, frames, strict=True):
            if slow_line := links[peer].slow_line:
                slow_line.wait_for_next()
            if frame.kind != kind:
                raise PeerFault(peer, f"sent a {frame.kind.name} frame out of turn")
            self.rounds = min(max(self.rounds, frame.round), _MAX_ROUND)
        return [frame.payload for frame in frames]

    def wait_for_failure(self, peers: list[str]) -> None:
        """Only listen, until some failure or the departure of one of these peers is raised."""
        with self._lock:
            self._wait(lambda: peers)

    def close(self, kind: FrameKind, notice: bytes, absent: str | None) -> None:
        """Send every peer a last frame, and let all but the `absent` one have time to read it."""
        self.closing.set()
        self._heart.join()
        for link in self._links.values():
            link.channel.send(kind, notice)
        listening = [link.channel for peer, link in self._links.items() if peer != absent]
        linger(listening, self._roster.deadline)
        for link in self._links.values():
            link.channel.socket.close()

    # Input and output

    def _wait(self, awaited: Callable[[], list[str]]) -> None:
        started = time.monotonic()
        while peers := awaited():
            self._blame.check()
            for peer in peers:
                if self._links[peer].said_goodbye:
                    raise LinkLost(peer, "left before the matter ended")
            if time.monotonic() - started > (patience := self._patience(peers[0])):
                raise PeerFault(peers[0], f"made no move within {patience:g} s")
            self._pump(self._tick)
            if self._door:
                self._door.review()

    def _patience(self, peer: str) -> float:
        """A party may itself be waiting for a client, and then should be first to say so."""
        if self._role not in self._parties:
            return math.inf
        return self._roster.patience * (2 if peer in self._parties else 1)

    def _pump(self, timeout: float) -> None:
        """Move what can be moved, and note any failure."""
        self._beat_if_due()
        links = self._links.values()
        readable, writable, _ = select.select(
            [link.channel.socket for link in links if link.wants_input],
            [link.channel.socket for link in links if link.channel.has_output],
            [],
            timeout,
        )
        now = time.monotonic()
        for peer, link in self._links.items():
            if link.channel.socket in writable:
                link.channel.write()
            if link.channel.socket in readable:
                self._read(peer, link)
            self._check_pulse(peer, link, now)
        if self._blame.hearsay:
            self._blame.weigh_hearsay(now, self._has_unread_from_a_party())

    def _read(self, peer: str, link: _Link) -> None:
        try:
            self._sort(peer, link.channel.read())
        except (ssl.SSLError, FrameError) as error:
            link.channel.ended = True
            is_pinned = self._roster.subject and peer in self._parties
            refused = refusal(error, peer) if is_pinned else None
            self._blame.note(refused or LinkLost(peer, f"broke the connection: {error}"))
        if link.channel.ended and not (link.said_goodbye or peer in self._blame.hearsay):
            self._blame.note(LinkLost(peer, "died or lost its connection"))

    def _sort(self, peer: str, frames: list[Frame]) -> None:
        link = self._links[peer]
        for frame in frames:
            if frame.kind == FrameKind.ABORT:
                self._blame.hear_abort(peer, frame.payload)
            elif frame.kind == FrameKind.TAKEN and peer in self._parties:
                self._blame.note(role_taken(self._role, peer))
            elif frame.kind == FrameKind.GOODBYE:
                link.said_goodbye = True
            elif frame.kind == FrameKind.WAITING:
                if self._absences and peer in self._parties:
                    self._absences.hear(peer, frame)
            elif frame.kind == FrameKind.STANDING:
                if self._door and peer in self._parties and self._role not in self._parties:
                    self._door.hears(peer, frame.payload)  # news of the other clients
            elif frame.kind != FrameKind.HEARTBEAT:
                link.inbox.append(frame)
                if link.slow_line:
                    link.slow_line.carry(len(frame.payload))

    def _party_links(self) -> list[_Link]:
        return [link for peer, link in self._links.items() if peer in self._parties]

    def _has_unread_from_a_party(self) -> bool:
        open_links = (link for link in self._party_links() if not link.channel.ended)
        return any(link.channel.amid_frame or not link.wants_input for link in open_links)

    # Heartbeats

    def _beat_if_due(self) -> None:
        if time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + self._tick
            for link in self._links.values():
                link.channel.beat()

    def _check_pulse(self, peer: str, link: _Link, now: float) -> None:
        deadline = self._roster.deadline
        if peer in self._blame.hearsay or not link.wants_input:
            link.channel.heard_at = now  # we are not listening, so silence proves nothing
        elif now - link.channel.heard_at > deadline - 2 * self._tick:
            self._blame.note(LinkLost(peer, f"stalled past the {deadline:g} s deadline"))

    def _beat_while_busy(self) -> None:
        while not self.closing.wait(self._tick):
            if self._lock.acquire(blocking=False):
                try:
                    self._pump(0)
                    # A party's notice may be waiting behind a long frame.
                    until = time.monotonic() + self._tick / 2
                    while self._amid_party_frame() and time.monotonic() < until:
                        self._pump(0.01)
                finally:
                    self._lock.release()

    def _amid_party_frame(self) -> bool:
        return any(link.wants_input and link.channel.amid_frame for link in self._party_links())
