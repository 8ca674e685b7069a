"""A party's listening port. Anyone can call it, so nothing that happens here is a fault."""

import contextlib
import select
import socket
import ssl
import threading
import time

from launch.net.channel import Channel
from launch.net.frames import Frame, FrameError, Kind
from launch.net.identity import Identity, tls_context
from launch.net.roster import Roster

_MAX_UNKNOWN = 64
_GRACE_SECONDS = 1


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
        return [self._listener, *(channel.socket for channel in self._callers)]

    def admit(self) -> list[tuple[str, Channel, list[Frame]]]:
        """Never blocks."""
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
        for channel in self._callers:
            channel.socket.close()

    def _overstays(self, since: float) -> bool:
        return len(self._callers) > _MAX_UNKNOWN or time.monotonic() - since > self._deadline


def turn_away(channel: Channel) -> None:
    """Tell a caller that its role is taken."""
    channel.queue(Frame(Kind.TAKEN, 0, memoryview(b"")))
    channel.write()
    with contextlib.suppress(OSError):
        channel.socket.shutdown(socket.SHUT_WR)
    channel.receive_raw()
    channel.socket.close()


def guard(acceptor: Acceptor, closing: threading.Event) -> None:
    """Turn every caller away while a matter runs."""
    while not closing.is_set():
        if select.select(acceptor.sockets, [], [], 0.2)[0]:
            # The caller may be a peer who has seen this connection fail a moment before we do.
            if len(acceptor.sockets) == 1 and closing.wait(_GRACE_SECONDS):
                break
            for _, channel, _ in acceptor.admit():
                turn_away(channel)
    acceptor.close()
