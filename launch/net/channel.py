"""One connection: typed, size-capped frames over TLS, on a socket that never blocks."""

import contextlib
import enum
import select
import socket
import ssl
import struct
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from protocol.limits import MAX_MESSAGE_BYTES


class FrameKind(enum.IntEnum):
    """The first byte of a frame."""

    MESSAGE = 1
    """Between a party and a client."""
    SHARES = 2
    """Between parties."""
    HEARTBEAT = 3
    ABORT = 4
    GOODBYE = 5
    TAKEN = 6
    """A party to a caller whose role is connected already."""
    WAITING = 7
    """From a party: whom it waits for, as a byte for the place of each in the roster."""
    STANDING = 8
    """What a role says of its saved state, as soon as hands are shaken and when it has news."""


_MAX_BYTES = {
    FrameKind.MESSAGE: MAX_MESSAGE_BYTES,
    FrameKind.SHARES: MAX_MESSAGE_BYTES,
    FrameKind.HEARTBEAT: 0,
    FrameKind.ABORT: 4096,
    FrameKind.GOODBYE: 0,
    FrameKind.TAKEN: 0,
    FrameKind.WAITING: 64,
    FrameKind.STANDING: 1 << 20,
}
_HEADER = struct.Struct("<BII")


@dataclass(frozen=True)
class Frame:
    """One unit of what a connection carries."""

    kind: FrameKind
    round: int
    """The length of the longest chain of frames, each awaiting the last, that ends in this one."""
    payload: memoryview

    def header(self) -> bytes:
        """The bytes that go before the payload. Raises `FrameError` if that is too large."""
        _check_size(self.kind, len(self.payload))
        return _HEADER.pack(self.kind, self.round, len(self.payload))


class FrameError(ValueError):
    """A frame is of no known kind, or too large for its kind."""


class FrameReader:
    """Read into `space`, then call `filled`. Nothing is allocated before its size is checked."""

    def __init__(self) -> None:
        self._header = memoryview(bytearray(_HEADER.size))
        self._frame: Frame | None = None
        self.space = self._header

    @property
    def amid_frame(self) -> bool:
        """Whether a header has come, and not yet all of its payload."""
        return self._frame is not None

    def filled(self, count: int) -> Frame | None:
        """Note that `count` bytes were read. Gives the frame that they complete, if any.

        Raises `FrameError` on a bad header.
        """
        self.space = self.space[count:]
        if not self.space and self._frame is None:
            kind, round_, size = _HEADER.unpack(self._header)
            if kind not in _MAX_BYTES:
                raise FrameError(f"a frame of unknown kind {kind}")
            _check_size(FrameKind(kind), size)
            self._frame = Frame(FrameKind(kind), round_, np.empty(size, np.uint8).data)
            self.space = self._frame.payload
        if self.space:
            return None
        frame, self._frame, self.space = self._frame, None, self._header
        return frame


def _check_size(kind: FrameKind, size: int) -> None:
    if size > _MAX_BYTES[kind]:
        raise FrameError(f"a frame of {size:,} bytes, past the limit of {_MAX_BYTES[kind]:,}")


_BURST = 1 << 18
_LINGER_SECONDS = 2


class Channel:
    """A TLS connection to one peer. TLS runs in memory, so every byte sent is counted."""

    def __init__(self, connection: socket.socket, context: ssl.SSLContext) -> None:
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self.certificate: bytes | None = None
        """The peer's, in DER, once the handshake is done."""
        self.early: list[Frame] = []
        """What came while the roles were still connecting, and is not yet dealt with."""
        self.ended = False
        self.heard_at = self.beaten_at = time.monotonic()
        self.bytes_sent = 0
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=server)
        self._reader = FrameReader()
        self._scratch = memoryview(bytearray(_BURST))
        self._plain = deque[memoryview]()
        self._encrypted = memoryview(b"")
        self._shake_hands()

    @property
    def has_output(self) -> bool:
        """Whether `write` has anything to send."""
        return bool(self._encrypted or self._outgoing.pending or (self._plain and self.certificate))

    @property
    def amid_frame(self) -> bool:
        """Whether the rest of a frame is still to come."""
        return self._reader.amid_frame and not self.ended

    @property
    def is_same_release(self) -> bool:
        """Whether the handshake showed that the peer speaks our version of the protocol."""
        return self._tls.selected_alpn_protocol() is not None

    def queue(self, frame: Frame) -> None:
        """Queue a frame. Its payload is not copied, and must not change while `has_output`."""
        self._plain.extend(part for part in (memoryview(frame.header()), frame.payload) if part)

    def send(self, kind: FrameKind, payload: bytes | memoryview = b"", round_: int = 0) -> None:
        """Queue a frame, and `write`."""
        self.queue(Frame(kind, round_, memoryview(payload)))
        self.write()

    def beat(self) -> None:
        """Queue a sign of life, unless other output will serve as one."""
        self.beaten_at = time.monotonic()
        if not self.has_output and not self.ended:
            self.queue(Frame(FrameKind.HEARTBEAT, 0, memoryview(b"")))

    def write(self) -> None:
        """Send as much as the socket takes."""
        try:
            while self.has_output:
                if not self._encrypted:
                    self._encrypt_burst()
                sent = self.socket.send(self._encrypted)
                self.bytes_sent += sent
                self._encrypted = self._encrypted[sent:]
        except BlockingIOError:
            pass
        except OSError:
            # The peer is gone. What it sent last may say why, so reading has the last word.
            self._plain.clear()
            self._outgoing.read()
            self._encrypted = memoryview(b"")

    def read(self) -> list[Frame]:
        """The frames that have come. Raises `SSLError` or `FrameError` on a broken stream."""
        if not (count := self.receive_raw()):
            return []
        self._incoming.write(self._scratch[:count])
        self._shake_hands()
        frames = []
        with contextlib.suppress(ssl.SSLWantReadError):
            while self.certificate and not self.ended:
                space = self._reader.space
                filled: int = self._tls.read(len(space), space)  # type: ignore[assignment]
                self.heard_at = time.monotonic()
                self.ended = not filled
                if frame := self._reader.filled(filled):
                    frames.append(frame)
        return frames

    def receive_raw(self) -> int:
        """Take one burst off the socket, and tell its size. Only `read` goes on to decrypt it."""
        try:
            count = self.socket.recv_into(self._scratch)
        except BlockingIOError:
            return 0
        except OSError:
            count = 0
        self.ended |= not count
        return count

    def _shake_hands(self) -> None:
        if not self.certificate:
            with contextlib.suppress(ssl.SSLWantReadError):
                self._tls.do_handshake()
                self.certificate = self._tls.getpeercert(binary_form=True)

    def _encrypt_burst(self) -> None:
        while self._plain and self.certificate and self._outgoing.pending < _BURST:
            part = self._plain.popleft()
            if rest := part[self._tls.write(part[:_BURST]) :]:
                self._plain.appendleft(rest)
        self._encrypted = memoryview(self._outgoing.read())


def linger(channels: list[Channel], at_most: float) -> None:
    """Send what is queued, and wait for the peers to close, for about `at_most` seconds.

    Closing a socket with unread input resets it, which could cut off our last frame.
    """
    started = moved_at = time.monotonic()
    while waiting := [end for end in channels if not end.ended]:
        now = time.monotonic()
        if now - moved_at > _LINGER_SECONDS or now - started > max(at_most, _LINGER_SECONDS):
            return
        for channel in waiting:
            sent = channel.bytes_sent
            channel.write()
            if channel.bytes_sent > sent:
                moved_at = time.monotonic()
            with contextlib.suppress(OSError):
                if not channel.has_output:
                    channel.socket.shutdown(socket.SHUT_WR)
            channel.receive_raw()
        writers = [end.socket for end in waiting if end.has_output]
        select.select([end.socket for end in waiting], writers, [], 0.02)
