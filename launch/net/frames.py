"""Typed, size-capped frames on a byte stream. No sockets."""

import enum
import struct
from dataclasses import dataclass

import numpy as np

from protocol.limits import MAX_MESSAGE_BYTES


class Kind(enum.IntEnum):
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
    Kind.MESSAGE: MAX_MESSAGE_BYTES,
    Kind.SHARES: MAX_MESSAGE_BYTES,
    Kind.HEARTBEAT: 0,
    Kind.ABORT: 4096,
    Kind.GOODBYE: 0,
    Kind.TAKEN: 0,
    Kind.WAITING: 64,
    Kind.STANDING: 1 << 20,
}
_HEADER = struct.Struct("<BII")


@dataclass(frozen=True)
class Frame:
    kind: Kind
    round: int
    """The length of the longest chain of frames, each awaiting the last, that ends in this one."""
    payload: memoryview

    def header(self) -> bytes:
        _check_size(self.kind, len(self.payload))
        return _HEADER.pack(self.kind, self.round, len(self.payload))


class FrameError(ValueError):
    pass


class FrameReader:
    """Read into `space`, then call `filled`. Nothing is allocated before its size is checked."""

    def __init__(self) -> None:
        self._header = memoryview(bytearray(_HEADER.size))
        self._frame: Frame | None = None
        self.space = self._header

    @property
    def amid_frame(self) -> bool:
        return self._frame is not None

    def filled(self, count: int) -> Frame | None:
        self.space = self.space[count:]
        if not self.space and self._frame is None:
            kind, round_, size = _HEADER.unpack(self._header)
            if kind not in _MAX_BYTES:
                raise FrameError(f"a frame of unknown kind {kind}")
            _check_size(Kind(kind), size)
            self._frame = Frame(Kind(kind), round_, np.empty(size, np.uint8).data)
            self.space = self._frame.payload
        if self.space:
            return None
        frame, self._frame, self.space = self._frame, None, self._header
        return frame


def _check_size(kind: Kind, size: int) -> None:
    if size > _MAX_BYTES[kind]:
        raise FrameError(f"a frame of {size:,} bytes, past the limit of {_MAX_BYTES[kind]:,}")
