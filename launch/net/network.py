"""A role's links to all the others, with deadlines.

The role's own thread does the I/O whenever it sends or waits. While it computes, a second
thread keeps up the heartbeats, so silence always means a stall and never mere hard work.
"""

import contextlib
import math
import select
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from launch.net.abort import abort_notice, as_hearsay, corroborated, is_hearsay, read_abort
from launch.net.acceptor import Acceptor, guard
from launch.net.channel import Channel, linger
from launch.net.connect import (
    Absences,
    Doorkeeper,
    connect,
    of_another_release,
    refusal,
    role_taken,
)
from launch.net.frames import Frame, FrameError, Kind
from launch.net.identity import Identity
from launch.net.roster import Roster
from mpc.party import Party
from mpc.peers import Contradiction, PartyFault, Tally
from mpc.ring import Ring
from mpc.sharing import Sharing
from protocol.errors import DisclosureError, LinkLost, PeerFault, Refused
from protocol.messaging.record import holds
from protocol.messaging.wire import Bytes

_INBOX_FRAMES = 4
_HEARSAY_SECONDS = 3
"""How long a party waits for the source of a client's hearsay, before it takes the client's."""
_MAX_ROUND = 1 << 31


@dataclass
class _Link:
    channel: Channel
    inbox: deque[Frame] = field(default_factory=deque)
    left: bool = False
    hearsay: DisclosureError | None = None
    """Why the peer stopped, if it knew that only at second hand."""
    hearsay_at: float = math.inf
    busy_until: float = 0
    """With a simulated distance: when the last frame that came would have left its sender."""
    due: deque[float] = field(default_factory=deque)

    @property
    def wants_input(self) -> bool:
        return not self.channel.ended and len(self.inbox) < _INBOX_FRAMES


class Network:
    """`Links` for every role, and `Peers` for a party. Leaving it tells the others why."""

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
        """`wait` and `door` are as for `connect`. Meanwhile `on_missing` is told who is missing."""
        self._door = door
        self._absences = on_missing and Absences(roster, on_missing)
        self.identity, self.roster = identity, roster
        self.rounds = 0
        self.messages = 0
        """How many this party has sent to other parties since the set-up."""
        self._set_up = False
        self._accusations: dict[str, DisclosureError] = {}
        self.preprocessing = Tally()
        self.count = len(roster.parties)
        self.rank = roster.parties.index(role) if role in roster.parties else -1
        self._role, self._roster, self._parties = role, roster, roster.parties
        self._failure: DisclosureError | None = None
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._tick = roster.tick
        self._next_beat = self._backlog_at = 0.0
        self._links: dict[str, _Link] = {}
        connected, fault = connect(role, identity, roster, listener, wait, self._absences, door)
        for peer, (channel, frames) in connected.items():
            channel.heard_at = time.monotonic()
            self._links[peer] = _Link(channel)
            self._sort(peer, frames)
        self._heart = threading.Thread(target=self._beat_while_busy, daemon=True)
        self._heart.start()
        self._threads = [self._heart]
        if listener and wait is not None and not fault:
            acceptor = Acceptor(role, identity, roster, listener)
            self._threads.append(threading.Thread(target=guard, args=(acceptor, self._closing)))
            self._threads[-1].start()
        try:
            if fault:
                raise fault
            for peer in of_another_release(connected):
                raise Refused(peer, "it runs another release, and all need the same")
            if roster.subject:
                self._compare_subjects()
            with self._lock:
                self._absences = self._door = None
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise

    @property
    def bytes_sent(self) -> int:
        return sum(link.channel.bytes_sent for link in self._links.values())

    @property
    def sharing(self) -> Sharing:
        return self.roster.engine.sharing

    def sign(self, data: bytes) -> bytes:
        return self.identity.key.sign(data)

    def is_signed_by(self, role: str, data: bytes, signature: bytes) -> bool:
        member = next(member for member in self.roster.members if member.role == role)
        return holds(member.public_key, signature, data)

    def send(self, role: str, data: Bytes) -> None:
        self._transfer(Kind.MESSAGE, {role: memoryview(data)}, [])

    def receive(self, role: str) -> Bytes:
        return self._transfer(Kind.MESSAGE, {}, [role])[0]

    def exchange(
        self, outgoing: Mapping[int, Ring], incoming: Mapping[int, int]
    ) -> dict[int, Ring]:
        payloads = {}
        for rank, words in outgoing.items():
            data = np.ascontiguousarray(words).view(np.uint8)
            self.messages += self._set_up and len(data) > 0
            if self.roster.deviation == (self.rank + 1, self.messages) and len(data):
                data = data.copy()
                data[len(data) // 16 * 8] ^= 1
            payloads[self._parties[rank]] = data.data
        heard = self._transfer(Kind.SHARES, payloads, [self._parties[rank] for rank in incoming])
        for (rank, count), payload in zip(incoming.items(), heard, strict=True):
            if len(payload) != 8 * count:
                raise PeerFault(self._parties[rank], "sent shares of the wrong size")
        return {
            rank: np.frombuffer(data, np.int64) for rank, data in zip(incoming, heard, strict=True)
        }

    def party(self) -> Party:
        """The computation among this role and the other parties."""
        try:
            party = self.roster.engine.load()(self, self._roster.colluders, self.preprocessing)
        except PartyFault as fault:
            raise PeerFault(self._parties[fault.rank], str(fault)) from None
        self._set_up = True
        return party

    def check(self) -> None:
        """Raise if a peer has failed. Long computations call this now and then."""
        if self._failure:
            raise self._failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Contradiction):
            fault = self._blame(error)
            self.__exit__(type(fault), fault, None)
            raise fault from None
        self._closing.set()
        for thread in self._threads:
            thread.join()
        notice = memoryview(abort_notice(error, self._role) if error else b"")
        for link in self._links.values():
            link.channel.queue(Frame(Kind.ABORT if error else Kind.GOODBYE, 0, notice))
            link.channel.write()
        # A refused peer is listening, and must hear why.
        absent = isinstance(error, PeerFault) and not isinstance(error, Refused)
        culprit = getattr(error, "role", None) if absent else None
        channels = [link.channel for peer, link in self._links.items() if peer != culprit]
        linger(channels, self._roster.deadline)
        for link in self._links.values():
            link.channel.socket.close()

    def _blame(self, found: Contradiction) -> DisclosureError:
        if self.roster.deviation and self.roster.deviation[0] == self.rank + 1:
            # A cheater would not report what came of its own cheating. The others will.
            with contextlib.suppress(DisclosureError), self._lock:
                self._wait(lambda: self._parties[: self.rank] or self._parties[1:])
            if self._failure:
                return self._failure
        suspects = " or ".join(self._parties[rank] for rank in found.ranks)
        if len(found.ranks) == 1:
            return PeerFault(suspects, f"it deviated, and gave a false account of {found.about}")
        return PeerFault(
            suspects,
            f"they contradict each other about {found.about}, so one has deviated, and the record "
            "cannot tell which",
        )

    def _compare_subjects(self) -> None:
        settings, peers = self._roster.settings, list(self._links)
        ours = "\n".join([self._roster.subject, *map(": ".join, settings.items())]).encode()
        heard = self._transfer(Kind.MESSAGE, dict.fromkeys(peers, memoryview(ours)), peers)
        said = {peer: bytes(one[: 1 << 16]) for peer, one in zip(peers, heard, strict=True)}
        if others := [peer for peer in peers if said[peer] != ours]:
            theirs = said[others[0]].decode(errors="replace").split("\n")
            names = [name for name in settings if f"{name}: {settings[name]}" not in theirs]
            where = f"; they differ in {', '.join(names[:4])}" * bool(names)
            # Whoever agrees with nobody is the odd one.
            odd = self._role if others == peers else others[0]
            raise Refused(odd, f"it has a different matter file from the others{where}")

    def _transfer(
        self, kind: Kind, outgoing: Mapping[str, memoryview], senders: list[str]
    ) -> list[memoryview]:
        with self._lock:
            for peer, payload in outgoing.items():
                self._links[peer].channel.queue(Frame(kind, self.rounds + 1, payload))
                self._links[peer].channel.write()
            self._wait(
                lambda: (
                    [peer for peer in senders if not self._links[peer].inbox]
                    or [peer for peer in outgoing if self._links[peer].channel.has_output]
                )
            )
            frames = [self._links[peer].inbox.popleft() for peer in senders]
            due = [self._links[peer].due.popleft() for peer in senders if self._roster.distance]
        if due:
            time.sleep(max(0, max(due) - time.monotonic()))
        for peer, frame in zip(senders, frames, strict=True):
            if frame.kind != kind:
                raise PeerFault(peer, f"sent a {frame.kind.name} frame out of turn")
            self.rounds = min(max(self.rounds, frame.round), _MAX_ROUND)
        return [frame.payload for frame in frames]

    def _wait(self, awaited: Callable[[], list[str]]) -> None:
        started = time.monotonic()
        while peers := awaited():
            self.check()
            for peer in peers:
                if self._links[peer].left:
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

    def _beat_while_busy(self) -> None:
        while not self._closing.wait(self._tick):
            if self._lock.acquire(blocking=False):
                try:
                    self._pump(0)
                    # A party's notice may be waiting behind a long frame.
                    until = time.monotonic() + self._tick / 2
                    while self._amid_party_frame() and time.monotonic() < until:
                        self._pump(0.01)
                finally:
                    self._lock.release()

    def _pump(self, timeout: float) -> None:
        """Move what can be moved, and note the first failure."""
        if time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + self._tick
            for link in self._links.values():
                link.channel.beat()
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
            if link.hearsay or not link.wants_input:
                link.channel.heard_at = now  # we are not listening, so silence proves nothing
            elif now - link.channel.heard_at > self._roster.deadline - 2 * self._tick:
                self._fail(LinkLost(peer, f"stalled past the {self._roster.deadline:g} s deadline"))
        self._weigh_hearsay(now)

    def _party_links(self) -> list[_Link]:
        return [link for peer, link in self._links.items() if peer in self._parties]

    def _amid_party_frame(self) -> bool:
        return any(link.wants_input and link.channel.amid_frame for link in self._party_links())

    def _weigh_hearsay(self, now: float) -> None:
        """Take a client's word once no party's can still be on its way."""
        if not (messengers := [link for link in self._links.values() if link.hearsay]):
            return
        open_links = (link for link in self._party_links() if not link.channel.ended)
        if any(one.channel.amid_frame or not one.wants_input for one in open_links):
            self._backlog_at = now
        first = min(messengers, key=lambda link: link.hearsay_at)
        quiet = now - max(first.hearsay_at, self._backlog_at)
        if quiet > _HEARSAY_SECONDS or now - first.hearsay_at > self._roster.deadline:
            self._failure = self._failure or first.hearsay

    def _read(self, peer: str, link: _Link) -> None:
        try:
            self._sort(peer, link.channel.read())
        except (ssl.SSLError, FrameError) as error:
            link.channel.ended = True
            refused = (
                refusal(error, peer) if self._roster.subject and peer in self._parties else None
            )
            self._fail(refused or LinkLost(peer, f"broke the connection: {error}"))
        if link.channel.ended and not (link.left or link.hearsay):
            self._fail(LinkLost(peer, "died or lost its connection"))

    def _sort(self, peer: str, frames: list[Frame]) -> None:
        link = self._links[peer]
        for frame in frames:
            if frame.kind == Kind.ABORT:
                self._hear_abort(peer, frame.payload)
            elif frame.kind == Kind.TAKEN and peer in self._parties:
                self._fail(role_taken(self._role, peer))
            elif frame.kind == Kind.GOODBYE:
                link.left = True
            elif frame.kind == Kind.WAITING:
                if self._absences and peer in self._parties:
                    self._absences.hear(peer, frame)
            elif frame.kind == Kind.STANDING:
                if self._door and peer in self._parties and self._role not in self._parties:
                    self._door.hears(peer, frame.payload)  # news of the other clients
            elif frame.kind != Kind.HEARTBEAT:
                link.inbox.append(frame)
                if distance := self._roster.distance:
                    sending = 8 * len(frame.payload) / distance.bits_a_second
                    link.busy_until = max(link.busy_until, time.monotonic()) + sending
                    link.due.append(link.busy_until + distance.delay)

    def _hear_abort(self, peer: str, notice: memoryview) -> None:
        link, roles = self._links[peer], [member.role for member in self._roster.members]
        failure = read_abort(notice, peer, roles, self._parties)
        doubted = self.roster.security == "active" and peer in self._parties
        if doubted and isinstance(failure, LinkLost):
            self._fail(as_hearsay(failure, peer))
        elif doubted:
            self._accusations.setdefault(peer, failure)
            self._failure = self._failure or corroborated(self._accusations, self._parties)
            if not link.hearsay:
                link.hearsay, link.hearsay_at = as_hearsay(failure, peer), time.monotonic()
        elif is_hearsay(notice, peer, self._parties) and not link.hearsay:
            # It can overtake the first-hand word, and would then be blamed on the messenger.
            link.hearsay, link.hearsay_at = failure, time.monotonic()
        else:
            self._fail(failure)

    def _fail(self, failure: DisclosureError) -> None:
        self._failure = self._failure or failure
